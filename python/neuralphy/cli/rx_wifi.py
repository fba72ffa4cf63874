"""What `neuralphy rx --waveform wifi` makes of other stations' frames: a list, and a pcap."""

import io
import math
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from neuralphy import signals, wifi
from neuralphy.cli.listening import Result
from neuralphy.errors import InputError
from neuralphy.files import check_writable
from neuralphy.link import Frame
from neuralphy.radio.pipes import pipe_writer
from neuralphy.radio.stream import Source


def is_capture(path: Path | None) -> bool:
    """Whether an output is for every frame, as a pcap. None is standard output."""
    if path and path.suffix.lower() == ".pcapng":
        raise InputError(f"a capture is written as pcap, so name it {path.with_suffix('.pcap')}")
    return path is None or path.suffix.lower() in (".pcap", ".cap")


class FrameList(Result):
    """A line for each frame that passes its FCS. A quiet channel does not end it."""

    timeout = math.inf

    def __init__(self, source: Source) -> None:
        self._bandwidth = source.rate or wifi.SAMPLE_RATE

    def take_frames(self, frames: list[Frame]) -> None:
        delivered = [frame for frame in frames if frame.status == "delivered"]
        if not delivered:
            return
        self._keep(delivered)
        self.heard += len(delivered)
        if sys.stderr.isatty():
            click.echo("\r\x1b[K", nl=False, err=True)  # The line of figures makes way.
        with signals.allowed():
            click.echo("\n".join(map(self._line, delivered)))

    def _keep(self, frames: list[Frame]) -> None:
        pass

    def _line(self, frame: Frame) -> str:
        rate = wifi.rate_of(frame.mode) * self._bandwidth / wifi.SAMPLE_RATE
        return (
            f"{sum(frame.time or (0, 0)):11.6f} s {rate:4g} Mb/s {frame.snr_db:5.1f} dB "
            f"{len(frame.payload):5} bytes  {wifi.summary(frame.payload)}"
        )


class Capture(FrameList):
    """The list, and a pcap in a file, or on standard output if `path` is None.

    The file is written in place and always ends on a whole record. With no frame it is removed.
    """

    def __init__(self, path: Path | None, source: Source, force: bool, files: ExitStack) -> None:
        super().__init__(source)
        self._path = path and check_writable(path, force)
        self._file: Any = files.enter_context(
            _WholeRecords(self._path) if self._path else pipe_writer(None)
        )
        self._writer = wifi.PcapWriter(self._file, source.frequency, self._bandwidth)
        self._written = 0

    def conclude(self) -> None:
        if self._written:
            where = self._path or "standard output"
            click.echo(f"Wrote {self._written:,} frames to {where}", err=True)
        elif self._path:
            self._path.unlink()

    def _keep(self, frames: list[Frame]) -> None:
        for frame in frames:
            self._writer.write(frame)
            self._written += 1


class _WholeRecords(io.FileIO):
    """A file that takes each write whole or, on a full disk, not at all."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w")

    def write(self, data: Any) -> int:
        start, left = self.tell(), memoryview(data)
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.truncate(start)
            raise InputError(f"the capture {self.name} stops early: {error.strerror}") from None
        return len(data)
