"""The demo's flowgraph: bytes through a mapper, GNU Radio's noise and a demapper."""

import io
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gnuradio import analog, blocks, gr

from neuralphy.arrays import Array
from neuralphy.blocks.base import WORK_DONE, Block, SyncBlock
from neuralphy.blocks.mapping import demapper, mapper
from neuralphy.blocks.running import run_to_end
from neuralphy.modem import Modem

_BUFFER_ITEMS = 1 << 18
# `repack_bits_bb` holds back the last few items of a stream, so that many zeros follow the file.
_PADDING = 32


@dataclass(frozen=True)
class Transfer:
    size: int
    symbols: int
    symbol_errors: int
    seconds: float


def send(
    source: io.BufferedIOBase,
    copy: io.BufferedIOBase | None,
    modem: Modem,
    snr_db: float,
    seed: int,
    on_bytes_sent: Callable[[int], None],
) -> Transfer:
    """Send all of `source`, and write what arrives to `copy`."""
    bits = modem.bits_per_symbol
    reader = _Reader(source)
    writer, counter = _Writer(copy, reader), _ErrorCounter(reader, bits)
    sender, receiver = mapper(modem), demapper(modem)
    to_labels = blocks.repack_bits_bb(8, bits, "", False, gr.GR_MSB_FIRST)
    to_bytes = blocks.repack_bits_bb(bits, 8, "", False, gr.GR_MSB_FIRST)
    # To GNU Radio a seed of zero means the clock.
    noise = analog.noise_source_c(
        analog.GR_GAUSSIAN, math.sqrt(modem.n0_at(snr_db)), 1 + seed % (2**31 - 1)
    )
    channel = blocks.add_cc()

    flowgraph = gr.top_block()
    flowgraph.connect(reader, to_labels, sender, channel, receiver, to_bytes, writer)
    flowgraph.connect(noise, (channel, 1))
    flowgraph.connect(to_labels, (counter, 0))
    flowgraph.connect(receiver, (counter, 1))
    start = time.perf_counter()
    ours = [reader, sender, receiver, counter, writer]
    run_to_end(flowgraph, ours, lambda: on_bytes_sent(writer.size))
    if writer.size != reader.size:
        raise OSError(f"the flowgraph ended after {writer.size:,} of {reader.size:,} bytes")
    seconds = time.perf_counter() - start
    return Transfer(reader.size, counter.symbols, counter.errors, seconds)


class _Reader(Block):
    """A file's bytes, then padding. Unlike `file_source`, it takes an empty file."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        super().__init__("read_file", None, [np.uint8], output_items=_BUFFER_ITEMS)
        self._file = file
        self._padding = _PADDING
        self.size = 0

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if self._padding == _PADDING and (count := self._file.readinto1(outputs[0].data)):
            self.size += count
            return count
        count = min(self._padding, len(outputs[0]))
        outputs[0][:count] = 0
        self._padding -= count
        return count or WORK_DONE


class _Writer(SyncBlock):
    def __init__(self, file: io.BufferedIOBase | None, reader: _Reader) -> None:
        super().__init__("write_file", [np.uint8], None, input_items=_BUFFER_ITEMS)
        self._file = file
        self._reader = reader
        self.size = 0

    def work(self, inputs: list[Array], outputs: list[Array]) -> int:
        unpadded = inputs[0][: self._reader.size - self.size]
        if self._file:
            self._file.write(unpadded.data)
        self.size += len(unpadded)
        return len(inputs[0])


class _ErrorCounter(SyncBlock):
    def __init__(self, reader: _Reader, bits: int) -> None:
        super().__init__("count_errors", [np.uint8, np.uint8], None)
        self._reader = reader
        self._bits = bits
        self.symbols = self.errors = 0

    def work(self, inputs: list[Array], outputs: list[Array]) -> int:
        unpadded = -(-8 * self._reader.size // self._bits) - self.symbols
        sent, decided = (labels[:unpadded] for labels in inputs)
        self.symbols += len(sent)
        self.errors += int(np.count_nonzero(sent != decided))
        return len(inputs[0])
