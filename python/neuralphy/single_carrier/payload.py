"""A batch of frames at one value a symbol: equalised, tracked, and refined by the decoder."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.link.codec import Mode
from neuralphy.link.maths import TINY, energy, power
from neuralphy.link.waveform import Reception
from neuralphy.single_carrier.channel import PRECURSORS, TAPS, Channel, LeastSquares, allowed_terms
from neuralphy.single_carrier.equaliser import equalise
from neuralphy.single_carrier.estimation import mixed
from neuralphy.single_carrier.layout import Layout
from neuralphy.single_carrier.matched_filter import Timing
from neuralphy.single_carrier.tracker import cell_sums, interpolated, track

RESPONSE_BINS = 64

_FINE_CELL = 7  # Soft symbols are summed in cells of this many, and pilots one to a cell.
_MOST_FITTED = 1 << 13  # More symbols would not improve the channel estimate.
_LEAST_INFORMATION = 0.3
_LEAST_NOISE = 1e-6
# An amplifier gives the known symbols another gain than the payload. The squared difference grows
# with its distortion, so it is taken as this share of the noise.
_GAIN_MISMATCH = 0.02
_LEAK_EVIDENCE = 9.0


class Measured(Reception):
    """What the header's and the payload's receptions share. `y` is the matched filter's output.

    Every array attribute has a row for each frame.
    """

    channel: Channel

    def __init__(
        self, y: Array, timing: Timing, lengths: Array, rate: int, stages: frozenset[str]
    ) -> None:
        self._y, self._rate, self._stages = y, rate, stages
        self._lengths, self._removed_dc = lengths, timing.dc
        self.offset = self._removed_offset = timing.offset
        self._period = rate * (1 + timing.clock)

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        channel = self.channel[rows]
        taps = np.pad(channel.taps, ((0, 0), (0, 0), (0, RESPONSE_BINS - TAPS)))
        responses = fft.fftshift(fft.fft(np.roll(taps, -PRECURSORS, -1)), -1)
        return {
            "length": self._lengths[rows].tolist(),
            "snr_db": (10 * np.log10(channel.snr / self._rate + TINY)).tolist(),
            "carrier_offset": self.offset[rows].tolist(),
            "channel": responses[:, 0] if responses.shape[1] == 1 else responses,
        }

    def _tone(self, count: int) -> Array:
        """How DC appears in `y`."""
        step = -self._removed_offset * self._period
        return phasors(step[:, None] * np.arange(-PRECURSORS, count - PRECURSORS))

    def _fit_head(self, known: Array, used: Array) -> Array:
        """Estimate the channel on the first symbols, and return `y` without its DC."""
        count = known.shape[1]
        fit = LeastSquares(self._y[..., :count], known, self._tone(count), used)
        fit.terms[..., TAPS] += self._removed_dc
        self.channel = fit.channel(allowed_terms(self._stages))
        remaining = self.channel.dc - self._removed_dc
        if not remaining.any():
            return self._y
        return self._y - remaining[..., None] * self._tone(self._y.shape[-1])[:, None]


class Header(Measured):
    """Equalised on the chirps alone. `present` says which frames have both."""

    present: Array

    def read(self, layout: Layout) -> None:
        known = np.tile(np.pad(layout.preamble, (0, PRECURSORS)), (len(self._y), 1))
        y = self._fit_head(known, np.roll(known != 0, PRECURSORS, axis=1))
        self.symbols = np.ascontiguousarray(equalise(y, self.channel)[:, layout.header])
        self.noise = np.ones(self.symbols.shape, np.float32)
        self.noise /= energy(mixed(self.channel.whitener, self.channel.taps), 2)[:, None] + 1e-9


class Payload(Measured):
    """Equalised on the head and the pilots, and then on the decoder's soft symbols too."""

    def read(self, layout: Layout, mode: Mode, header: Array, cells: Array) -> None:
        self._layout, self._width = layout, int(cells.max())
        within = np.arange(self._width) < cells[:, None]
        self._is_data, self._cells = layout.placed(within), cells.astype(np.float32)
        self._known = layout.frames(header, np.zeros(within.shape, np.complex64), cells)
        head = self._known[:, : layout.head_length]
        z = equalise(self._fit_head(head, np.ones(head.shape, bool)), self.channel)

        is_known = self._known != 0
        count = np.count_nonzero(is_known, axis=1).astype(np.float32)
        n0 = energy(z[:, : head.shape[1]] - head) / head.shape[1] + _LEAST_NOISE
        self._follow(z * self._known.conj(), is_known.astype("f4"), n0, layout.pilot_period)
        z *= self._correction
        n0 = _weighted_mean(power(z - self._known) / self._scales, is_known, count) + _LEAST_NOISE

        data = z * self._is_data
        leak = data.sum(axis=1) / self._cells - np.complex64(mode.points.mean())
        self._remove_leak(z, leak, (1 + n0) / self._cells)
        level = energy(data) / self._cells - power(self._leak)
        level -= n0 * _weighted_mean(self._scales, self._is_data, self._cells)
        factor = _gain_correction(level, mode, self._cells, n0, count)[:, None]
        self._correction *= factor
        self._publish(z * factor, n0)

    def refined(self, rows: Array, mean: Array, variance: Array) -> "Payload":
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray | Channel):
                setattr(other, name, value[rows])
        other._refine(mean, variance)
        return other

    def _refine(self, mean: Array, variance: Array) -> None:
        """One Newton step on the likelihood, for the channel and then for the carrier.

        A soft symbol leans toward what was received, so plain expectation maximisation moves only
        the share `information` of the way. That share is 1 - variance/n0.
        """
        layout, is_data = self._layout, self._is_data
        doubt = variance.sum(axis=1) / self._cells
        error = energy((self.symbols - mean) * layout.payload(is_data, self._width)) / self._cells
        information = np.maximum(error / (error + doubt + TINY), _LEAST_INFORMATION)
        sent, variance = self._known + layout.placed(mean), layout.placed(variance)
        is_known = self._known != 0

        amplitudes = 1 / np.abs(self._correction)
        y = self._refit(sent * amplitudes, is_data | is_known, doubt, information[:, None])
        z = equalise(y, self.channel, sent * amplitudes, doubt[:, None]) / amplitudes

        residual = z - self._leak[:, None] - sent
        n0 = _weighted_mean(power(residual) / self._scales, is_data, self._cells) + doubt
        n0 += _LEAST_NOISE
        weights = power(sent) * (is_known + is_data * information[:, None])
        gains = 1 / self._correction
        self._follow(gains * (weights + residual * sent.conj() - variance), weights, n0, _FINE_CELL)
        z *= gains * self._correction

        leak = self._leak + (residual * is_data).sum(axis=1) / (self._cells * information)
        self._remove_leak(z, leak, n0 / (self._cells * information))
        self._publish(z, n0)

    def _refit(self, sent: Array, used: Array, doubt: Array, information: Array) -> Array:
        """Estimate the channel again, and return `y` without its DC and the tracked phase."""
        old, count = self.channel, min(sent.shape[1], _MOST_FITTED)
        phases = self._correction / np.abs(self._correction)
        phases = np.pad(phases, ((0, 0), (PRECURSORS, TAPS - PRECURSORS)), "edge")
        y, tone = self._y * phases[:, None], self._tone(phases.shape[1]) * phases
        first = np.s_[..., :count]
        fit = LeastSquares(y[first], sent[first], tone[first], used[first], doubt[:, None, None])
        fit.terms[..., TAPS] += self._removed_dc

        # The common gain is the tracker's to measure.
        before, after = (mixed(old.whitener, terms[..., :TAPS]) for terms in (old.terms, fit.terms))
        gain = np.sum(after * before.conj(), axis=(1, 2)) / (energy(before, 2) + TINY)
        fit.terms[..., :TAPS] -= (gain - 1)[:, None, None] * old.taps
        fit.terms = old.terms + (fit.terms - old.terms) / information[..., None]
        self.channel = fit.channel(allowed_terms(self._stages), information)
        return y - (self.channel.dc - self._removed_dc)[..., None] * tone[:, None]

    def _follow(self, sums: Array, weights: Array, n0: Array, width: int) -> None:
        """Set the correction of each symbol's gain, and the scale of its noise."""
        layout, count = self._layout, sums.shape[1]
        lead = (width // 2 + 1 - layout.head_length) % width  # Pilots lie at the centres.
        sums, weights = (cell_sums(values, width, lead) for values in (sums, weights))
        gains = np.ones_like(sums)
        if "phase" in self._stages:
            gains, offset = track(sums, weights, n0, 0.05 * width / layout.header.stop)
            self.offset = self._removed_offset + offset / (width * self._rate)
        self._correction = interpolated(1 / gains, width, lead, count)
        self._scales = np.repeat(1 / power(gains), width, axis=1)[:, lead : lead + count]

    def _remove_leak(self, z: Array, leak: Array, noise: Array) -> None:
        """The transmitter's DC turns with the carrier, so it arrives as a constant."""
        self._leak = leak * ((power(leak) > _LEAK_EVIDENCE * noise) & ("dc" in self._stages))
        if self._leak.any():
            z -= self._leak[:, None]

    def _publish(self, z: Array, n0: Array) -> None:
        self.symbols = self._layout.payload(z, self._width)
        self.noise = self._layout.payload(self._scales * n0[:, None], self._width)


def _weighted_mean(values: Array, weights: Array, total: Array) -> Array:
    return np.einsum("fn,fn->f", values, weights.astype(np.float32)) / total


def _gain_correction(level: Array, mode: Mode, cells: Array, n0: Array, known: Array) -> Array:
    """What brings a payload of power `level` nearer to 1, as far as that is the better measure."""
    by_pilots = n0 * (0.5 / known + _GAIN_MISMATCH)
    by_power = ((power(mode.points).var() + 2 * n0 + n0**2) / cells + n0**2 / known) / 4
    error = (np.sqrt(level.clip(0)) - 1) * by_pilots / (by_pilots + by_power)
    limit = np.minimum(3 * np.sqrt(by_pilots), 0.5)
    return 1 / (1 + error.clip(-limit, limit))
