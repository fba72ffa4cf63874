"""Samples in a stream of bytes: where they lie, and reading them in flat memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from neuralphy.radio.datatypes import Datatype
from neuralphy.radio.stream import Chunk, Time

Read: TypeAlias = Callable[[int], bytes | None]
"""Gives up to so many bytes: b"" at the end, and None if a pipe has none for now."""

_SAMPLES = 1 << 18  # The receiver is quicker with many frames at once.


@dataclass(frozen=True)
class Segment:
    """`skip` bytes that are not samples, and then `size` bytes that are, or all the rest."""

    skip: int = 0
    size: int | None = None
    time: Time | None = (0, 0.0)
    """Given at the start, and wherever samples were lost before the segment."""
    frequency: float | None = None


@dataclass(frozen=True)
class Stored:
    """What a recording's metadata or header says of its samples."""

    datatype: Datatype
    channels: int = 1
    rate: float | None = None
    segments: list[Segment] = field(default_factory=lambda: [Segment()])

    def chunks(self, read: Read) -> Iterator[Chunk]:
        """Part of a sample, which a killed recorder leaves at the end, is dropped."""
        stride = self.datatype.size * self.channels
        for segment in self.segments:
            for _ in _pieces(read, segment.skip, _SAMPLES):
                pass
            time, frequency, rest = segment.time, segment.frequency, b""
            for data in _pieces(read, segment.size, _SAMPLES * stride):
                data = rest + data
                whole = len(data) - len(data) % stride
                rest = data[whole:]
                samples = self.datatype.decode(memoryview(data)[:whole], self.channels)
                yield Chunk(samples, time, frequency) if whole else Chunk(samples)
                if whole:
                    time = frequency = None


def _pieces(read: Read, size: int | None, most: int) -> Iterator[bytes]:
    while size is None or size > 0:
        data = read(most if size is None else min(most, size))
        if data == b"":
            return
        yield data or b""
        if size and data:
            size -= len(data)
