"""The payload of a batch of frames: equalised, tracked, and refined by the decoder's output."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.codec import Mode
from neuralphy.link.maths import TINY, energy, power
from neuralphy.single_carrier.adaptive import Adapted
from neuralphy.single_carrier.channel import PRECURSORS, TAPS, Channel, least_squares, pruned
from neuralphy.single_carrier.equaliser import equalise
from neuralphy.single_carrier.estimation import mixed
from neuralphy.single_carrier.layout import Layout
from neuralphy.single_carrier.reception import Burst
from neuralphy.single_carrier.tracker import cell_sums, interpolated, track

_FINE_CELL = 7  # Soft symbols are summed in cells of this many, and pilots one to a cell.
_PHASE_ERROR = 0.05  # What the chirps may leave of the carrier offset, in turns between them.
_MOST_FITTED = 1 << 13  # More symbols would not improve the channel estimate.
_LEAST_INFORMATION = 0.3
_LEAST_NOISE = 1e-6
# An amplifier gives the known symbols another gain than the payload. The squared difference grows
# with its distortion, so it is taken as this share of the noise.
_GAIN_MISMATCH = 0.02
_LEVEL_SPREAD = 0.02  # How far the first pass may have missed the amplitude.
_SPUR_EVIDENCE = 9.0
# Decisions can follow a channel whose head has less noise than this, and whose pilots have more.
_MOST_NOISE, _MOVED = 0.2, 1.3
_MOST_DISTANCES = 1 << 23  # From each symbol to each point. This bounds the work on a failed frame.


class Payload(Burst):
    """Equalised on the head and the pilots, and then on the decoder's soft symbols too.

    The equaliser's output z, times `_correction`, is the symbols plus `_spurs` plus noise whose
    power is n0 times `_scales`.
    """

    def read(self, layout: Layout, mode: Mode, header: Array, cells: Array) -> None:
        self._layout, self._width, self._cells = layout, int(cells.max()), cells.astype("f4")
        self._mode = mode
        within = np.arange(self._width) < cells[:, None]
        self._is_data = layout.placed(within.astype(np.float32))
        self._known = known = layout.frames(header, np.zeros(within.shape, np.complex64), cells)
        self._is_known = power(known)
        head = known[:, : layout.head_length]
        self._fit_head(head, np.ones(head.shape, bool))
        z = equalise(self._y, self.channel)

        at_head = energy(z[:, : head.shape[1]] - head) / head.shape[1] + _LEAST_NOISE
        self._follow(z * known.conj(), self._is_known, at_head, layout.pilot_period)
        z *= self._correction
        self._spurs = self._fit_spurs(z - np.complex64(mode.points.mean()), 1 + at_head)
        z -= self._spurs

        n0 = self._known_noise(power(z - known) / self._scales)
        at_data = n0 * _dot(self._scales, self._is_data) / self._cells
        self._has_moved = (at_head < _MOST_NOISE) & (at_data > _MOVED * at_head)
        level = _dot(power(z), self._is_data) / self._cells - at_data
        factor = _gain_correction(level, mode, self._cells, n0, self._is_known.sum(axis=1))[:, None]
        self._correction *= factor
        self._publish(z * factor, n0)

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        columns = super().describe(rows, mean, variance, in_full)
        if in_full:
            channel = self.channel[rows]
            noise = np.einsum("fii->f", channel.noise).real
            level = (energy(channel.taps, 2) + noise + TINY) / channel.dc.shape[1]
            cells = self._y[rows, :, PRECURSORS:] / np.sqrt(level).astype("f4")[:, None, None]
            lengths = self._layout.length(self._cells[rows].astype(int))
            columns["cells"] = [y[:, :n] for y, n in zip(cells, lengths, strict=True)]
            columns["known"] = [s[:n] for s, n in zip(self._known[rows], lengths, strict=True)]
            columns["places"] = [np.flatnonzero(is_data) for is_data in self._is_data[rows]]
            columns["cell_n0"] = (noise / channel.dc.shape[1] / level).tolist()
        return columns

    def refined(self, rows: Array, mean: Array, variance: Array) -> "Payload":
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray | Channel):
                setattr(other, name, value[rows])
        other._refine(mean, variance)
        return other

    def alternative(self, number: int, rows: Array) -> tuple[Array, Adapted] | None:
        """Frames whose pilots show that the channel has left the head's, read by decisions."""
        rows = rows[self._has_moved[rows]]
        work = max(self._mode.points.size, 64) * self._width
        if "decisions" not in self._stages or not len(rows) or work > _MOST_DISTANCES:
            return None
        # Antennas fade apart, and the phase of their stale sum then says nothing about any of them.
        y = (self._y if self._y.shape[1] > 1 else self._derotated())[rows]
        channel = self.channel[rows]
        inputs = equalise(y, channel), mixed(channel.whitener, y)
        frame = self._known[rows], self._is_data[rows], self._mode.points.ravel()
        return rows, Adapted(self, rows, self._layout, *inputs, *frame)

    def _derotated(self) -> Array:
        """`y` without the tracked phase."""
        phases = self._correction / np.abs(self._correction)
        return self._y * np.pad(phases, ((0, 0), (PRECURSORS, TAPS - PRECURSORS)), "edge")[:, None]

    def _refine(self, mean: Array, variance: Array) -> None:
        """One Newton step on the likelihood: for the channel, the carrier and the spurs.

        A soft symbol leans toward what was received. So its `error` is only the share
        `information` of the noise, and plain expectation maximisation would move only that share
        of the way. The rest of the noise should be the variance, but that comes from bits that are
        taken as independent, and is often too large.
        """
        layout, is_data, cells = self._layout, self._is_data, self._cells
        doubt = variance.sum(axis=1) / cells
        error = _dot(power(self.symbols - mean), layout.payload(is_data, self._width)) / cells
        unexplained = (self._n0 - error).clip(0, doubt)
        information = np.maximum(error / (error + unexplained + TINY), _LEAST_INFORMATION)[:, None]
        sent = self._known + layout.placed(mean)

        amplitudes = 1 / np.abs(self._correction)
        expected = (sent + self._spurs) * amplitudes
        y = self._refit(expected, unexplained[:, None], information)
        z = equalise(y, self.channel, expected, doubt[:, None]) / amplitudes

        residual = z - self._spurs - sent
        scores = residual * sent.conj()
        # The mean score is the error of the level, plus an unknown part of the variance.
        excess = _dot(scores.real, is_data) / cells
        trust = 1 / (1 + (doubt / _LEVEL_SPREAD) ** 2)
        scores -= (excess - trust * (excess - unexplained))[:, None] * is_data
        weights = power(sent) * (self._is_known + is_data * information)
        gains, noise = 1 / self._correction, error + unexplained + _LEAST_NOISE
        self._follow(gains * (weights + scores), weights, noise, _FINE_CELL)
        self._spurs = self._fit_spurs(
            self._spurs + residual / information, noise / information[:, 0]
        )

        z = z * gains * self._correction - self._spurs
        errors = power(z - sent) / self._scales
        error = _dot(errors, is_data) / cells + _LEAST_NOISE
        self._publish(z, self._known_noise(errors).clip(error, error + doubt))

    def _known_noise(self, errors: Array) -> Array:
        """The mean of squared errors at the known symbols; or at the pilots, if clearly more.

        An amplifier distorts the pilots like the payload around them, but hardly the chirps.
        """
        pilots = np.s_[:, self._layout.head_length :]
        count = self._is_known[pilots].sum(axis=1)
        at_pilots = _dot(errors[pilots], self._is_known[pilots]) / (count + 1.5 * np.sqrt(count))
        at_all = _dot(errors, self._is_known) / (count + self._layout.head_length)
        return np.maximum(at_all, at_pilots) + _LEAST_NOISE

    def _refit(self, expected: Array, doubt: Array, information: Array) -> Array:
        """Estimate the channel again, and return `y` without the tracked phase."""
        y = self._derotated()
        old, first = self.channel, np.s_[..., : min(expected.shape[1], _MOST_FITTED)]
        used, no_tone = (self._is_data + self._is_known)[first] > 0, np.zeros_like(expected[first])
        fit = least_squares(y[first], expected[first], used, no_tone, doubt[..., None])

        # The gain that all taps share is the tracker's to measure.
        before, after = mixed(old.whitener, old.taps), mixed(old.whitener, fit.taps)
        gain = np.sum(after * before.conj(), axis=(1, 2)) / (energy(before, 2) + TINY)
        taps = old.taps + (fit.taps - gain[:, None, None] * old.taps) / information[..., None]
        fit = pruned(replace(fit, taps=taps, precision=fit.precision * information), self._stages)
        self.channel = replace(fit, dc=old.dc)
        return y

    def _follow(self, sums: Array, weights: Array, n0: Array, width: int) -> None:
        """Set the correction of each symbol's gain, and the scale of its noise."""
        layout, count = self._layout, sums.shape[1]
        lead = (width // 2 + 1 - layout.head_length) % width  # Pilots lie at the centres.
        sums, weights = (cell_sums(values, width, lead) for values in (sums, weights))
        gains = np.ones_like(sums)
        if "phase" in self._stages:
            gains, offset = track(sums, weights, n0, _PHASE_ERROR * width / layout.header.stop)
            self._offset = self._removed_offset + offset / (width * self._rate)
        self._correction = interpolated(1 / gains, width, lead, count)
        self._scales = np.repeat(1 / power(gains), width, axis=1)[:, lead : lead + count]

    def _fit_spurs(self, errors: Array, noise: Array) -> Array:
        """The part of the payload's `errors` that is DC: the transmitter's, or the receiver's.

        The first turns with the carrier, so it is a constant here. The second is the tone. At a
        small offset the head cannot tell them apart, so DC that it found is checked again here.
        """
        shapes = np.ones((len(errors), 1, errors.shape[1]), np.complex64)
        if self.channel.dc.any():
            found = self.channel.dc.any(axis=1, keepdims=True)
            tone = self._tone(errors.shape[1]) * self._correction * found
            shapes = np.concatenate([shapes, tone[:, None]], axis=1)
        adjoint = shapes.conj() * self._is_data[:, None]
        sums = adjoint @ errors[..., None]
        ridge = np.float32(1e-3) * self._cells[:, None, None] * np.eye(shapes.shape[1], dtype="f4")
        fit = np.linalg.solve(adjoint @ shapes.swapaxes(1, 2) + ridge, sums)
        real = (sums.conj() * fit).real.sum(axis=(1, 2)) > _SPUR_EVIDENCE * noise
        if "dc" not in self._stages or not real.any():
            return np.zeros((len(errors), 1), np.complex64)
        return (fit * real[:, None, None] * shapes).sum(axis=1)

    def _publish(self, z: Array, n0: Array) -> None:
        self._n0 = n0
        self.symbols = self._layout.payload(z, self._width)
        self.noise = self._layout.payload(self._scales * n0[:, None], self._width)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("fn,fn->f", a, b)


def _gain_correction(level: Array, mode: Mode, cells: Array, n0: Array, known: Array) -> Array:
    """What brings a payload of power `level` nearer to 1, as far as that is the better measure."""
    by_pilots = n0 * (0.5 / known + _GAIN_MISMATCH)
    by_power = ((power(mode.points).var() + 2 * n0 + n0**2) / cells + n0**2 / known) / 4
    error = (np.sqrt(level.clip(0)) - 1) * by_pilots / (by_pilots + by_power)
    limit = np.minimum(3 * np.sqrt(by_pilots), 0.5)
    return 1 / (1 + error.clip(-limit, limit))
