"""Packets to a sink, and packets from a source."""

from collections.abc import Iterable, Iterator

import numpy as np

from neuralphy.ofdm import Packet, Receiver, Transmitter
from neuralphy.radio.recorder import Recorder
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


def receive(
    receiver: Receiver, chunks: Iterable[Chunk], recorder: Recorder | None = None
) -> Iterator[list[Packet]]:
    """The packets of each chunk, often none. `recorder` gets the samples, and a mark a packet."""

    def marked(packets: list[Packet]) -> list[Packet]:
        if recorder:
            for packet in packets:
                recorder.mark(packet.start, packet.length, f"frame {packet.number}", _note(packet))
        return packets

    for chunk in chunks:
        if recorder:
            recorder.write(chunk)
        if chunk.time:
            receiver.set_time(*chunk.time)
        idle = not len(chunk.samples)
        yield marked(receiver.finish_early() if idle else receiver.process(chunk.samples))
    yield marked(receiver.flush())


def why_nothing_came(receiver: Receiver, source: str) -> str:
    if receiver.counters.foreign:
        return f"the frames from {source} were sent with {receiver.objection}; see --modem"
    if found := receiver.counters.found:
        return f"{found:,} signals from {source} looked like frames, but none could be read"
    return f"no frame was found in the samples from {source}"


def _note(packet: Packet) -> str:
    return (
        f"{len(packet.payload)} bytes, SNR {packet.snr_db:.1f} dB, EVM {packet.evm:.1%}, "
        f"offset {packet.carrier_offset:.3g} cycles a sample"
    )
