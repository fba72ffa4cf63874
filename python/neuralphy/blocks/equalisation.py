"""Equalising OFDM frames with the estimate that their first symbol is tagged with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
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


@dataclass
class _Frame:
    equaliser: Equaliser
    offset: int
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
        self._frame: _Frame | None = None
        self._outboxes = Outbox(), Outbox()
        self.set_modem(modem)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def set_modem(self, modem: ModelLike) -> None:
        """The points that were sent, from the next frame on. Safe while running."""
        self.modem = plane_modem(modem)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outboxes[0].size else self._needed()]

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outboxes[0].size:
            self.consume_each(self._take(inputs[0], wants_noise=len(outputs) > 1))
        counts = [outbox.drain(out) for outbox, out in zip(self._outboxes, outputs, strict=False)]
        return counts[0]

    def _needed(self) -> int:
        frame = self._frame
        return min(frame.length - frame.done, stretch(self._layout)) if frame else 1

    def _take(self, symbols: Array, wants_noise: bool) -> int:
        """Equalise whole stretches, so that the result is the same however the input arrives."""
        read, taken = self.nitems_read(0), 0
        while taken < len(symbols):
            frame = self._frame = self._frame or self._begin(read + taken)
            count = self._needed()
            if taken + count > len(symbols):
                break
            self._outboxes[0].add(self._equalise(frame, symbols[taken : taken + count]))
            if wants_noise:
                self._outboxes[1].add(frame.equaliser.noise.repeat(count, axis=0))
            if not frame.done:
                self._tag(frame, read + taken)
            frame.done, taken = frame.done + count, taken + count
            if frame.done == frame.length:
                self._frame = None
        for tag in self.get_tags_in_range(0, read, read + taken):
            if tag.key is not TAPS and tag.key is not self._length_key:
                self.gateway.add_item_tag(0, tag)
        return taken

    def _begin(self, place: int) -> _Frame:
        tags: dict[str, Any] = {
            str(t.key): t.value for t in self.get_tags_in_range(0, place, place + 1)
        }
        for key in [TAPS] if self._fixed else [TAPS, self._length_key]:
            if str(key) not in tags:
                raise InputError(f"the frame at item {place} has no {key} tag")
        length = self._fixed or pmt.to_python(tags[str(self._length_key)])
        taps = np.array(pmt.c32vector_elements(tags[str(TAPS)]), ndmin=2)
        # The stock estimator gives no noise power, but leaves the noise in its taps.
        noise = tags.get(str(NOISE))
        n0 = self._least_squares.noise(taps) if noise is None else pmt.to_double(noise)
        return _Frame(
            Equaliser(self._layout, self.modem, taps, n0, self._skipped),
            pmt.to_long(tags.get(str(CARRIER_OFFSET), pmt.from_long(0))),
            integer("a frame's length", length, 1, 1 << 62),
        )

    def _equalise(self, frame: _Frame, symbols: Array) -> Array:
        if frame.offset:
            turns = self._offset_turn(frame, frame.done + np.arange(1, len(symbols) + 1))
            symbols = np.roll(symbols, -frame.offset, axis=1) * turns.conj()[:, None]
        return frame.equaliser.process(symbols[None])[0]

    def _offset_turn(self, frame: _Frame, symbols: Array | int) -> Array:
        """A whole-carrier offset turns the phase during each prefix."""
        return np.exp(
            2j * np.pi * frame.offset * self._layout.cp_len / self._layout.fft_len * symbols
        )

    def _tag(self, frame: _Frame, place: int) -> None:
        if self._length_key is not None:
            self.add_item_tag(0, place, self._length_key, pmt.from_long(frame.length))
        if self._propagate:
            taps = frame.equaliser.channel[0] * self._offset_turn(frame, frame.length)
            self.add_item_tag(0, place, TAPS, taps_value(taps))
