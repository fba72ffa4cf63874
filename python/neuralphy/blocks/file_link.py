"""The demo's flowgraph: a file through the single-carrier link and a simulated channel."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blocks.impairment import channel
from neuralphy.blocks.single_carrier import single_carrier_rx, single_carrier_tx
from neuralphy.channels import ChannelLike
from neuralphy.link import Packet
from neuralphy.modem import Modem
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import WORK_DONE, Block, run_to_end

PACKET_BYTES = 1500

_NUMBER_BYTES = 4
_DATA_BYTES = PACKET_BYTES - _NUMBER_BYTES
_LENGTH = pmt.intern("packet_length")


@dataclass(frozen=True)
class Transfer:
    size: int
    packets: int
    lost: int
    seconds: float


def send(
    source: io.BufferedIOBase,
    copy: io.BufferedIOBase | None,
    modem: Modem,
    code: str,
    stages: ChannelLike,
    seed: int,
    on_bytes_sent: Callable[[int], None],
) -> Transfer:
    """Send all of `source`, and write what arrives to `copy`, with zeros for the packets lost."""
    reader, receiver, arrived = _Reader(source), single_carrier_rx(modem, code), 0

    def write(packets: list[Packet]) -> None:
        nonlocal arrived
        arrived += len(packets)
        if copy:
            for packet in packets:
                copy.seek(int.from_bytes(packet.payload[:_NUMBER_BYTES], "big") * _DATA_BYTES)
                copy.write(packet.payload[_NUMBER_BYTES:])

    receiver.observers.append(write)
    chain = [reader, single_carrier_tx(modem, code), channel(stages, seed), receiver]
    flowgraph = gr.top_block()
    flowgraph.connect(*chain)
    start = time.perf_counter()
    run_to_end(flowgraph, chain, lambda: on_bytes_sent(reader.size))
    if copy:
        copy.truncate(reader.size)
    return Transfer(
        reader.size, reader.packets, reader.packets - arrived, time.perf_counter() - start
    )


class _Reader(Block):
    """A file as a tagged stream of packets, each of which begins with its number."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        super().__init__("read_file", None, [np.uint8])
        self._file, self._outbox = file, Outbox(self)
        self.size = self.packets = 0

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        while self._outbox.size < len(outputs[0]) and (data := self._file.read(_DATA_BYTES)):
            # The last packet is filled up, because a short code block would need more SNR.
            payload = self.packets.to_bytes(_NUMBER_BYTES, "big") + data.ljust(_DATA_BYTES, b"\0")
            packet = np.frombuffer(payload, np.uint8)
            self._outbox.add(packet, [(0, _LENGTH, pmt.from_long(len(packet)))])
            self.size, self.packets = self.size + len(data), self.packets + 1
        return self._outbox.drain(outputs[0]) or WORK_DONE
