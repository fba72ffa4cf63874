"""Equalising OFDM frames with the estimate that their first symbol is tagged with."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.blocks.base import Block
from neuralphy.blocks.estimation import BUFFER_SAMPLES, CARRIER_OFFSET, NOISE, TAPS, taps_value
from neuralphy.blocks.outbox import Outbox
from neuralphy.errors import InputError, integer
from neuralphy.models import ModelLike
from neuralphy.ofdm.equaliser import Equaliser, plane_modem, stretch
from neuralphy.ofdm.estimators import LeastSquares
from neuralphy.ofdm.grid import Grid
from neuralphy.ofdm.layout import (
    OCCUPIED_CARRIERS,
    PILOT_CARRIERS,
    PILOT_SYMBOLS,
    CarrierSets,
    Layout,
    PilotSets,
)

_Tags: TypeAlias = dict[tuple[int, Any], Any]  # Values by offset and key; keys are interned.
_BATCH_ITEMS = 1024
_ZERO = pmt.from_long(0)


@dataclass
class _Batch:
    """Frames of one length that follow each other, or a single frame that is still arriving."""

    equaliser: Equaliser
    offsets: Array
    length: int
    done: int = 0


class equaliser(Block):
    """Takes the place of `digital.ofdm_frame_equalizer_vcvc`, but keeps the channel estimate.

    Tagged frames of OFDM symbols come in, and go out equalised, not decided, with the carrier
    offset removed. A second output gives the noise power of each carrier, for soft demapping.

    A frame is `fixed_frame_len` symbols long, or else as its length tag says. `symbols_skipped`
    is how many lie between it and the sync words. With `propagate_channel_state`, as for a header,
    the estimate is passed on, turned to the phase of the frame's last symbol.
    """

    def __init__(
        self,
        modem: ModelLike,
        fft_len: int = 64,
        cp_len: int = 16,
        occupied_carriers: CarrierSets = OCCUPIED_CARRIERS,
        pilot_carriers: CarrierSets = PILOT_CARRIERS,
        pilot_symbols: PilotSets = PILOT_SYMBOLS,
        symbols_skipped: int = 0,
        length_tag_key: str = "frame_len",
        propagate_channel_state: bool = False,
        fixed_frame_len: int = 0,
    ) -> None:
        layout = Layout(
            fft_len, cp_len, occupied_carriers, pilot_carriers, pilot_symbols, None, None
        )
        size, items = layout.fft_len, BUFFER_SAMPLES // layout.fft_len
        outputs = gr.py_io_signature(1, 2, [(np.complex64, size), (np.float32, size)])
        super().__init__(
            "neuralphy_equaliser",
            [(np.complex64, size)],
            outputs,
            input_items=items,
            output_items=items,
        )
        self._layout, self._propagate = layout, propagate_channel_state
        self._skipped = integer("symbols_skipped", symbols_skipped, 0, 1 << 30)
        self._fixed = integer("fixed_frame_len", fixed_frame_len, 0, 1 << 30)
        if not (length_tag_key or self._fixed):
            raise InputError("give a length_tag_key or a fixed_frame_len")
        self._length_key = pmt.intern(length_tag_key) if length_tag_key else None
        self._least_squares = LeastSquares(Grid(size, layout.carriers[layout.used]))
        self._batch: _Batch | None = None
        self._outboxes = Outbox(), Outbox()
        self.set_modem(modem)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def set_modem(self, modem: ModelLike) -> None:
        """The points that were sent, from the next frame on. Safe while running."""
        self.modem = plane_modem(modem)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outboxes[0].size else self._needed()]

    @one_thread()
    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outboxes[0].size:
            self.consume_each(self._take(inputs[0], wants_noise=len(outputs) > 1))
        counts = [outbox.drain(out) for outbox, out in zip(self._outboxes, outputs, strict=False)]
        return counts[0]

    def _needed(self) -> int:
        batch = self._batch
        return min(batch.length - batch.done, stretch(self._layout)) if batch else 1

    def _take(self, symbols: Array, wants_noise: bool) -> int:
        """Equalise whole stretches, so that the result is the same however the input arrives."""
        read, taken = self.nitems_read(0), 0
        tags = self.get_tags_in_range(0, read, read + len(symbols))
        found = {(tag.offset, tag.key): tag.value for tag in tags}
        while taken < len(symbols):
            place, available = read + taken, len(symbols) - taken
            batch = self._batch = self._batch or self._begin(found, place, available)
            frames, count = len(batch.offsets), batch.length - batch.done
            if count > available:
                count = available - available % stretch(self._layout)
            if not count:
                break
            rows = symbols[taken : taken + frames * count].reshape(frames, count, -1)
            self._outboxes[0].add(self._equalise(batch, rows, place).reshape(frames * count, -1))
            if wants_noise:
                self._outboxes[1].add(batch.equaliser.noise.repeat(count, axis=0))
            batch.done, taken = batch.done + count, taken + frames * count
            if batch.done == batch.length:
                self._batch = None
        for tag in tags:
            if tag.offset < read + taken and tag.key not in (TAPS, self._length_key):
                self.gateway.add_item_tag(0, tag)
        return taken

    def _begin(self, found: _Tags, place: int, available: int) -> _Batch:
        length = self._length_at(found, place)
        starts = [place]
        for start in range(
            place + length, place + min(available, _BATCH_ITEMS) - length + 1, length
        ):
            if self._length_at(found, start) != length:
                break
            starts.append(start)
        taps = np.array([pmt.c32vector_elements(_required(found, s, TAPS)) for s in starts])
        noise = [found.get((start, NOISE)) for start in starts]
        # The stock estimator gives no noise power, but leaves the noise in its taps.
        is_told = all(value is not None for value in noise)
        n0 = list(map(pmt.to_double, noise)) if is_told else self._least_squares.noise(taps)
        offsets = [pmt.to_long(found.get((start, CARRIER_OFFSET), _ZERO)) for start in starts]
        equaliser = Equaliser(self._layout, self.modem, taps, n0, self._skipped)
        return _Batch(equaliser, np.array(offsets), length)

    def _length_at(self, found: _Tags, place: int) -> int:
        length = self._fixed or pmt.to_python(_required(found, place, self._length_key))
        return integer("a frame's length", length, 1, 1 << 62)

    def _equalise(self, batch: _Batch, rows: Array, place: int) -> Array:
        """`rows` is (frames, symbols, fft_len), and starts at item `place`."""
        # A whole-carrier offset moves the symbol, and turns its phase during each prefix.
        size = self._layout.fft_len
        turn = 2j * np.pi * batch.offsets[:, None] * self._layout.cp_len / size
        if batch.offsets.any():
            columns = (np.arange(size) + batch.offsets[:, None, None]) % size
            times = batch.done + np.arange(1, rows.shape[1] + 1)
            rows = np.take_along_axis(rows, columns, axis=2) * np.exp(-turn * times)[:, :, None]
        first, rest = np.split(rows, [stretch(self._layout)], axis=1)
        first = batch.equaliser.process(first)
        if not batch.done:
            self._tag(batch, place, batch.equaliser.channel * np.exp(turn * batch.length))
        return np.hstack([first, batch.equaliser.process(rest)])

    def _tag(self, batch: _Batch, place: int, channels: Array) -> None:
        for frame, taps in enumerate(channels):
            start = place + frame * batch.length
            if self._length_key is not None:
                self.add_item_tag(0, start, self._length_key, pmt.from_long(batch.length))
            if self._propagate:
                self.add_item_tag(0, start, TAPS, taps_value(taps))


def _required(found: _Tags, place: int, key: Any) -> Any:
    if (place, key) not in found:
        raise InputError(f"the frame at item {place} has no {key} tag")
    return found[place, key]
