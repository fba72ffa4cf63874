"""The `inference` block's work on streams and vectors."""

import time
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blocks.symbol_block import LENGTH_KEYS
from neuralphy.errors import InputError, integer
from neuralphy.models.inference import Inference
from neuralphy.models.ports import Port
from neuralphy.models.windows import Windows
from neuralphy.stock.runtime import WORK_CALLED_PRODUCE, WORK_DONE, Block

_BUFFER_BYTES = 1 << 24
_CALL_SECONDS = 0.05  # A call cannot be stopped, and what waits in a buffer is late.
_PAUSES = 1e-4, 5e-3
_END_OF_BURST = pmt.intern("tx_eob")
_LENGTH_KEYS = [pmt.intern(key) for key in LENGTH_KEYS]


class StreamRunner(Block):
    """Cuts each input into rows, and writes each output's rows end to end.

    If `has_tail`, the stream may end within a row, and `watchers` must hold a sink on each input.
    """

    def __init__(self, model: Inference, flat: bool, step: int, overlap_save: bool) -> None:
        def items(port: Port) -> int:
            return port.size if flat else 1

        longest = max(map(items, model.inputs))
        step = integer("step", step, 0, longest) or longest
        lead = (longest - step) // 2 if overlap_save else 0
        self._model = model
        self._windows = [
            Windows(longest, step, lead) if items(x) == longest else Windows(items(x), items(x))
            for x in model.inputs
        ]
        self._main = max(self._windows, key=lambda windows: windows.length)
        self._kept = [
            slice(lead, lead + step) if overlap_save and items(x) == longest else slice(None)
            for x in model.outputs
        ]
        if overlap_save and (longest - step) % 2:
            raise InputError(f"overlap_save needs an even overlap, not {longest} - {step}")
        if overlap_save and not any(part.stop for part in self._kept):
            raise InputError(f"overlap_save needs an output as long as the window, {longest}")
        self._given = [
            step if part.stop else items(x)
            for x, part in zip(model.outputs, self._kept, strict=True)
        ]
        # Padding in mid-stream would upset the state.
        self._group = (model.has_state and model.fixed_rows) or 1
        self.has_tail = longest * self._group > 1
        self.watchers: list[Any] = []

        ports = model.inputs + model.outputs
        self._most = max(model.batch, int(model.rate * _CALL_SECONDS))
        fitting = _BUFFER_BYTES // max(x.size * x.dtype.itemsize for x in ports)
        rows = max(4 * model.batch, min(4 * self._most, fitting))
        in_sig, out_sig = (
            [x.dtype if flat or x.size == 1 else (x.dtype, x.size) for x in side]
            for side in (model.inputs, model.outputs)
        )
        super().__init__(
            "neuralphy_inference",
            in_sig,
            out_sig,
            input_items=rows * longest,
            output_items=rows * max(self._given),
        )
        self.set_output_multiple(self._group * max(self._given))
        # Tags that stay where they are can be left to the scheduler, which is far quicker.
        self._moves_tags = longest > 1 or max(self._given) > 1
        self.set_tag_propagation_policy(gr.TPP_DONT if self._moves_tags else gr.TPP_ALL_TO_ALL)
        self.begin_stream()

    def begin_stream(self) -> None:
        self._model.reset()
        for windows in self._windows:
            windows.reset()
        self._ended = [False] * len(self._windows)
        self._pause = _PAUSES[0]

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        count = self._count(inputs, len(outputs[0]))
        if not count:
            return self._wait(inputs)
        self._pause = _PAUSES[0]
        written = [
            out[: count * given].reshape(count, -1)
            for out, given in zip(outputs, self._given, strict=True)
        ]
        whole = [
            np.empty((count, port.size), port.dtype) if part.stop else rows
            for port, part, rows in zip(self._model.outputs, self._kept, written, strict=True)
        ]
        sides = list(enumerate(zip(self._windows, inputs, strict=True)))
        with np.errstate(all="ignore"):
            self._model.process(
                [windows.rows(items, count) for _, (windows, items) in sides], whole
            )
        for part, rows, found in zip(self._kept, written, whole, strict=True):
            if part.stop:
                rows[:] = found[:, part]
        # An output that follows the input item for item ends where the input does.
        unmatched = self._main.reach(count) - len(inputs[self._windows.index(self._main)])
        for port, (windows, items) in sides:
            if self._moves_tags:
                self._carry_tags(port, windows, min(len(items), windows.reach(count)))
            self.consume(port, windows.advance(count, len(items)))
        for port, given in enumerate(self._given):
            follows = given > 1 and self._follows(self._main, given)
            self.produce(port, count * given - (max(0, unmatched) if follows else 0))
        return WORK_CALLED_PRODUCE

    def _count(self, inputs: list[Array], room: int) -> int:
        """The rows to run now."""
        counts = list(map(Windows.count, self._windows, map(len, inputs), self._ended))
        count, batch = min(counts), self._model.batch
        is_last = any(ended and n == count for ended, n in zip(self._ended, counts, strict=True))
        most = min(room // max(self._given), self._most)
        if count <= most and is_last:
            return count
        count = min(count, most)
        return count - count % (batch if count > batch else self._group)

    def _wait(self, inputs: list[Array]) -> int:
        """Poll for the rest of a row. To ask the scheduler for it would drop a stream's tail."""
        for windows, items, ended in zip(self._windows, inputs, self._ended, strict=True):
            if ended and not windows.count(len(items), ended):
                return WORK_DONE
        time.sleep(self._pause)
        self._pause = min(2 * self._pause, _PAUSES[1])
        # The next call is the first that is sure to see all the items of a stream that has ended.
        self._ended = [watcher.detail().done() for watcher in self.watchers] or self._ended
        return 0

    @staticmethod
    def _follows(windows: Windows, given: int) -> bool:
        return given == windows.step and windows.length == given + 2 * windows.lead

    def _carry_tags(self, port: int, windows: Windows, reach: int) -> None:
        read = self.nitems_read(port)
        for tag in self.get_tags_in_range(port, read + windows.covered, read + reach):
            index, key = tag.offset - read, tag.key
            for output, given in enumerate(self._given):
                value, place = tag.value, index - windows.reach(0)
                if not self._follows(windows, given):
                    place = windows.row_of(index) * given + (given - 1) * (key is _END_OF_BURST)
                    if key in _LENGTH_KEYS and pmt.is_integer(value):
                        value = pmt.from_long(pmt.to_long(value) // windows.step * given)
                self.add_item_tag(
                    output, self.nitems_written(output) + place, key, value, tag.srcid
                )
