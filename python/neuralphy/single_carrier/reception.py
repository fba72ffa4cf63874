"""The header of a batch of frames, and what it shares with the payload."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.link.maths import TINY, energy
from neuralphy.link.waveform import Reception
from neuralphy.single_carrier.channel import PRECURSORS, TAPS, Channel, least_squares, pruned
from neuralphy.single_carrier.equaliser import equalise
from neuralphy.single_carrier.estimation import mixed
from neuralphy.single_carrier.layout import Layout
from neuralphy.single_carrier.matched_filter import Timing

RESPONSE_BINS = 64
"""`Frame.channel` has this many, which span the symbol rate."""

_TO_RESPONSE = np.exp(
    -2j * np.pi * np.outer(np.arange(TAPS) - PRECURSORS, fft.fftshift(fft.fftfreq(RESPONSE_BINS)))
).astype(np.complex64)


class Burst(Reception):
    """`y` (frames, antennas, n) is the matched filter's output from `PRECURSORS` before the frame.

    Every array attribute has a row for each frame.
    """

    channel: Channel

    def __init__(
        self, y: Array, timing: Timing, lengths: Array, rate: int, stages: frozenset[str]
    ) -> None:
        self._y, self._lengths, self._rate, self._stages = y, lengths, rate, stages
        self._offset = self._removed_offset = timing.offset
        self._removed_dc, self._period = timing.dc, rate * (1 + timing.clock)

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        responses = self.channel.taps[rows] @ _TO_RESPONSE
        return {
            "length": self._lengths[rows].tolist(),
            "snr_db": (10 * np.log10(self.channel.snr[rows] / self._rate + TINY)).tolist(),
            "carrier_offset": self._offset[rows].tolist(),
            "channel": responses[:, 0] if responses.shape[1] == 1 else responses,
        }

    def _tone(self, count: int) -> Array:
        """How the receiver's DC appears in `y`."""
        step = -self._removed_offset * self._period
        return phasors(step[:, None] * np.arange(-PRECURSORS, count - PRECURSORS))

    def _fit_head(self, known: Array, used: Array) -> None:
        """Estimate the channel on the first symbols, and take what is left of DC out of `y`."""
        count = known.shape[1]
        fit = least_squares(self._y[..., :count], known, used, self._tone(count))
        self.channel = pruned(replace(fit, dc=fit.dc + self._removed_dc), self._stages)
        if (remaining := self.channel.dc - self._removed_dc).any():
            self._y = self._y - remaining[..., None] * self._tone(self._y.shape[-1])[:, None]


class Header(Burst):
    """Equalised on the chirps alone. `present` says which frames have both."""

    present: Array

    def read(self, layout: Layout) -> None:
        known = np.concatenate([layout.preamble, np.zeros(PRECURSORS, np.complex64)])[None]
        self._fit_head(known, np.roll(known != 0, PRECURSORS))
        self.symbols = np.ascontiguousarray(equalise(self._y, self.channel)[:, layout.header])
        snr = energy(mixed(self.channel.whitener, self.channel.taps), 2)
        self.noise = np.repeat(1 / (snr[:, None] + np.float32(1e-9)), layout.header_length, axis=1)
