"""Channel responses to a few bits and back."""

from typing import Any

import numpy as np
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.blocks.estimation import BUFFER_SAMPLES
from neuralphy.compression import Compressor
from neuralphy.errors import InputError
from neuralphy.models import ModelLike, resolve
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block


class FeedbackBlock(Block):
    """Turns each group of input items into a group of output items, one response's worth.

    A tag moves to the first output item of its response.
    """

    def __init__(self, name: str, model: ModelLike, fft_len: int, compresses: bool) -> None:
        self.model: Compressor = resolve(model, "compressor")
        if fft_len != self.model.grid.fft_len:
            raise InputError(
                f"{self.model.name} is for FFT size {self.model.grid.fft_len}, not {fft_len}. "
                f"Train the right one with: neuralphy train compressor --fft-len {fft_len}"
            )
        sides: list[tuple[Any, int]] = [((np.complex64, fft_len), 1), (np.uint8, self.model.bits)]
        (in_type, self._taken), (out_type, self._given) = sides if compresses else sides[::-1]
        responses = BUFFER_SAMPLES // fft_len
        super().__init__(
            name,
            [in_type],
            [out_type],
            input_items=responses * self._taken,
            output_items=responses * self._given,
        )
        self._outbox = Outbox(self)
        self.declare_rate(self._given, self._taken)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def convert(self, items: Array) -> Array:
        """The output items for the input items of whole responses."""
        raise NotImplementedError

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outbox.size else self._taken]

    @one_thread()
    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            read, count = self.nitems_read(0), len(inputs[0]) // self._taken * self._taken
            self._outbox.add(self.convert(inputs[0][:count]))
            written = self.nitems_written(0)
            for tag in self.get_tags_in_range(0, read, read + count):
                tag.offset = written + (tag.offset - read) // self._taken * self._given
                self.gateway.add_item_tag(0, tag)
            self.consume_each(count)
        return self._outbox.drain(outputs[0])


class csi_compressor(FeedbackBlock):
    """Channel responses in, as vectors in centred order; `model.bits` bits each out, one a byte."""

    def __init__(self, model: ModelLike, fft_len: int = 64) -> None:
        super().__init__("neuralphy_csi_compressor", model, fft_len, compresses=True)

    def convert(self, items: Array) -> Array:
        return self.model.compress(items).reshape(-1)


class csi_recoverer(FeedbackBlock):
    """The bits of `csi_compressor` in, one a byte; channel responses of about unit power out."""

    def __init__(self, model: ModelLike, fft_len: int = 64) -> None:
        super().__init__("neuralphy_csi_recoverer", model, fft_len, compresses=False)

    def convert(self, items: Array) -> Array:
        return self.model.recover(items.reshape(-1, self.model.bits))
