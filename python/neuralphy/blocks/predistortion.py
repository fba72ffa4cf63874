"""A predistorter as a block."""

import time

import numpy as np
import pmt

from neuralphy.arrays import Array
from neuralphy.models import ModelLike, resolve
from neuralphy.single_carrier.predistortion import Predistorter
from neuralphy.stock.runtime import Block

_BUFFER_ITEMS = 1 << 16
_PATIENCE_SECONDS, _POLL_SECONDS = 0.25, 0.001
_END_OF_BURST = pmt.intern("tx_eob")


class predistorter(Block):
    """Complex samples through a model from `train.predistorter`, so that an amplifier is linear.

    The output is the model's `process` of the whole stream, with no delay, so tags stay on their
    samples. It looks ahead by the model's `memory`, and so holds that many samples back. They
    leave at a `tx_eob` tag, after which the next burst starts from silence, or once the input has
    stopped for a quarter of a second.
    """

    def __init__(self, model: ModelLike) -> None:
        super().__init__(
            "neuralphy_predistorter",
            [np.complex64],
            [np.complex64],
            input_items=_BUFFER_ITEMS,
            output_items=_BUFFER_ITEMS,
        )
        self.set_model(model)
        self.begin_stream()

    def set_model(self, model: ModelLike) -> None:
        """Change the model. Safe while running."""
        self.model: Predistorter = resolve(model, "predistorter")

    def begin_stream(self) -> None:
        self._past = np.zeros(0, np.complex64)
        self._arrived, self._deadline = -1, 0.0

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        model, samples = self.model, inputs[0]
        end = self._burst_end(len(samples))
        if end or self._input_has_stopped(len(samples)):
            samples = samples[:end]
            ready = len(samples)
        else:
            ready = len(samples) - model.memory
        count = min(ready, len(outputs[0]))
        if count <= 0:
            time.sleep(_POLL_SECONDS)
            return 0
        known, first = np.append(self._past, samples[: count + model.memory]), len(self._past)
        outputs[0][:count] = model.process(known)[first : first + count]
        # Whole periods are forgotten, so that a periodic filter keeps its phase.
        forgotten = max(first + count - model.memory, 0) // model.period * model.period
        self._past = known[:0] if count == end else known[forgotten : first + count]
        self.consume(0, count)
        return count

    def _burst_end(self, count: int) -> int | None:
        """How many of the next `count` samples belong to this burst, if it ends among them."""
        first = self.nitems_read(0)
        tags = self.get_tags_in_range(0, first, first + count, _END_OF_BURST)
        return min((tag.offset - first + 1 for tag in tags), default=None)

    def _input_has_stopped(self, count: int) -> bool:
        """Whether nothing has followed the `count` waiting samples for some time.

        A Python block cannot ask if its input has ended, and is stopped if it demands more.
        """
        arrived = self.nitems_read(0) + count
        if arrived != self._arrived:
            self._arrived, self._deadline = arrived, time.monotonic() + _PATIENCE_SECONDS
        return time.monotonic() > self._deadline
