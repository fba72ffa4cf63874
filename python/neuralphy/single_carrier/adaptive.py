"""A decision-directed equaliser, for frames whose echoes or antenna gains change as they pass.

Its inputs are the fixed equaliser's output and a few taps of each antenna. Its weights are the
least-squares fit to soft decisions, with a memory of some tens of symbols. They are first carried
forward from the head, and then fitted again on both sides of each segment.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from neuralphy.arrays import Array
from neuralphy.link.maths import power
from neuralphy.link.waveform import Reception
from neuralphy.single_carrier.channel import PRECURSORS
from neuralphy.single_carrier.layout import Layout

_SEGMENT = 16  # Symbols.
_FORGETTING = 0.6  # From one segment to the next.
_REACH = 4  # The taps either side of the main one, shared between the antennas.
_LOADING = 1e-4
_LEAST_ERROR, _MOST_ERROR = 1e-5, 0.9


class Adapted(Reception):
    """Some `rows` of a `fixed` reception, equalised again.

    `equalised` (frames, n) is its output, from the whitened `y` (frames, antennas, n + TAPS).
    `known` holds the head and the pilots, and `points` is the alphabet of the other symbols.
    """

    def __init__(
        self,
        fixed: Reception,
        rows: Array,
        layout: Layout,
        equalised: Array,
        y: Array,
        known: Array,
        is_data: Array,
        points: Array,
    ) -> None:
        self._fixed, self._rows, self._layout = fixed, rows, layout
        self._known, self._is_data = known, is_data
        frames, count = equalised.shape
        reach = _REACH // y.shape[1]
        taps = sliding_window_view(y[..., PRECURSORS - reach :], count, -1)[:, :, : 2 * reach + 1]
        inputs = np.concatenate([equalised[:, None], taps.reshape(frames, -1, count)], axis=1)
        self._inputs = _segments(inputs * (is_data + power(known))[:, None]).swapaxes(1, 2)
        self._grams = self._inputs.conj() @ self._inputs.swapaxes(2, 3)
        self._fit(*self._decided(points))

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        return self._fixed.describe(self._rows[rows], mean, variance, in_full)

    def refined(self, rows: Array, mean: Array, variance: Array) -> "Adapted":
        other = copy.copy(self)
        vars(other).update({k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)})
        sent, doubt = other._known + self._layout.placed(mean), self._layout.placed(variance)
        other._fit(_segments(sent), _segments(doubt))
        return other

    def _decided(self, points: Array) -> tuple[Array, Array]:
        """The soft symbols (frames, segments, symbols) of a pass from the head to the end."""
        mean, is_data = _segments(self._known), _segments(self._is_data)
        variance = np.zeros(mean.shape, np.float32)
        gram, sums = np.zeros_like(self._grams[:, 0]), np.zeros_like(self._grams[:, 0, :, :1])
        weights, error = sums.copy(), np.zeros((len(mean), 1), np.float32)
        for index, inputs in enumerate(self._inputs.swapaxes(0, 1)):
            z = (weights * inputs).sum(axis=1)
            # A part of a chirp covers only a part of the band, so none of the head is forgotten.
            in_head = (index + 1) * _SEGMENT <= self._layout.head_length
            kept = 1 if in_head else _FORGETTING
            if not in_head:
                gain = 1 - error.clip(_LEAST_ERROR, _MOST_ERROR)
                distances = power(z[..., None] - gain[..., None] * points)
                chances = special.softmax(-distances / (gain * (1 - gain))[..., None], axis=-1)
                soft = chances @ points
                mean[:, index] += soft * is_data[:, index]
                variance[:, index] = (chances @ power(points) - power(soft)) * is_data[:, index]
            gram = kept * gram + self._grams[:, index]
            sums = kept * sums + inputs.conj() @ mean[:, index, :, None]
            weights = _solved(gram, sums)
            latest = np.mean(power(z - mean[:, index]) + variance[:, index], axis=1, keepdims=True)
            error = latest if in_head else kept * error + (1 - kept) * latest
        return mean, variance

    def _fit(self, mean: Array, variance: Array) -> None:
        """Equalise each segment with the weights that fit its neighbours on both sides."""
        sums = self._inputs.conj() @ mean[..., None]
        z = (_solved(_neighbours(self._grams), _neighbours(sums)) * self._inputs).sum(axis=2)
        used = _segments(self._is_data + power(self._known)).sum(axis=2)
        errors = (power(z - mean) + variance).sum(axis=2)
        error = (_neighbours(errors) + errors) / (_neighbours(used) + used + 1e-9)
        error = error.clip(_LEAST_ERROR, _MOST_ERROR)[..., None]
        # The output of a least-squares equaliser is short by its own mean squared error.
        unbiased = z / (1 - error), np.broadcast_to(error / (1 - error), z.shape)
        count, width = self._known.shape[1], self._fixed.symbols.shape[1]
        self.symbols, self.noise = (
            self._layout.payload(values.reshape(len(z), -1)[:, :count], width)
            for values in unbiased
        )


def _segments(values: Array) -> Array:
    """(..., n) to (..., segments, symbols), filled up with zeros."""
    padding = [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % _SEGMENT)]
    return np.pad(values, padding).reshape(*values.shape[:-1], -1, _SEGMENT)


def _neighbours(values: Array) -> Array:
    """The fading sum of the other segments, on axis 1. A fit to itself would flatter a segment."""
    before, after = np.zeros((2, *values.shape), np.result_type(values, np.float32))
    for at in range(1, values.shape[1]):
        before[:, at] = _FORGETTING * (before[:, at - 1] + values[:, at - 1])
        after[:, -1 - at] = _FORGETTING * (after[:, -at] + values[:, -at])
    return before + after


def _solved(gram: Array, sums: Array) -> Array:
    diagonal = np.einsum("...ii->...i", gram).real * _LOADING + 1e-9
    return np.linalg.solve(gram + diagonal[..., None] * np.eye(gram.shape[-1], dtype="f4"), sums)
