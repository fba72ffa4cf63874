"""Packets to a sink, and packets from a source."""

from collections.abc import Iterable, Iterator

import numpy as np

from neuralphy.link import Packet, Receiver, Transmitter
from neuralphy.radio.stream import Chunk, Sink

GUARD = 400
"""Zeros at each end of a burst, in which a radio's amplifier and filters settle."""

GAP = 80
"""Zeros between frames."""


def send(transmitter: Transmitter, payloads: Iterable[bytes], sink: Sink) -> None:
    """Send packets as one burst."""
    guard, gap = np.zeros(GUARD, np.complex64), np.zeros(GAP, np.complex64)
    pieces = [piece for frame in transmitter.bursts(payloads) for piece in (gap, frame)]
    sink(np.concatenate([guard, *pieces[1:], guard]))


def feed(receiver: Receiver, chunk: Chunk) -> list[Packet]:
    """The packets whose frames end in a chunk."""
    if chunk.time:
        receiver.set_time(*chunk.time)
    return receiver.process(chunk.samples) if chunk.count else receiver.finish_early()


def receive(receiver: Receiver, chunks: Iterable[Chunk]) -> Iterator[list[Packet]]:
    """The packets of each chunk, often none, and then those of the stream's end."""
    for chunk in chunks:
        yield feed(receiver, chunk)
    yield receiver.flush()


def why_nothing_came(receiver: Receiver, source: str) -> str:
    if receiver.counters.foreign:
        why = receiver.notices[-1] if receiver.notices else "they are of another kind"
        return f"no frame from {source} could be read: {why}"
    if found := receiver.counters.found:
        if found == 1:
            return f"one signal from {source} looked like a frame, but it could not be read"
        return f"{found:,} signals from {source} looked like frames, but none could be read"
    return f"no frame was found in the samples from {source}"
