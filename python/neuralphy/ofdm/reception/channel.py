"""Measuring the channel and the noise on cells whose content is known, or believed."""

from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, energy, power
from neuralphy.ofdm.estimators import EstimatorLike, estimator_for
from neuralphy.ofdm.frame_map import Preamble
from neuralphy.ofdm.grid import Grid
from neuralphy.ofdm.layout import Layout

_QUIETEST = 1e-9  # Against frames of unit power: the rounding of float32.
_MISFIT = 1.5
_PARTS = 4
_NOISIER = 1.6  # A preamble's measure of the noise is seldom this much too low.


@dataclass(slots=True)
class Fit:
    """The least-squares fit of received = response · sent, with one response for each carrier."""

    ls: Array
    """(frames, antennas, fft_len)."""
    weights: Array
    """The energy that was sent on each carrier: (frames or 1, 1, fft_len)."""
    residuals: Array
    errors: Array
    """The energy of the residuals on each carrier."""
    counts: Array
    """The cells on each carrier."""
    freedom: Array
    """How many more cells there are than responses: (frames or 1, 1)."""
    n0: Array
    """(frames, antennas)."""

    def carrier_noise(self) -> Array:
        """`n0`, or more on a carrier that is noisier than chance allows, shaped like `ls`."""
        freedom, n0 = np.maximum(self.counts - np.float32(1), 1), self.n0[..., None]
        each = self.errors / freedom
        return np.where(each > n0 * (1 + 4 / np.sqrt(freedom)), each, n0)


def least_squares(
    cells: Array, mean: Array, counts: Array | int, used: Array, variance: Array | None = None
) -> Fit:
    """Fit cells (frames, antennas, symbols, fft_len) to their mean (frames or 1, symbols, fft_len).

    h = Σ y conj(mean) / Σ (|mean|² + variance), which is one step of expectation-maximisation.
    The noise is measured on the columns `used`. Each has `counts` cells, which is a number, or one
    for each frame, or for each carrier of each frame; its other cells must be zero.
    """
    weights = over_symbols(power(mean))[:, None]
    doubt = None if variance is None else over_symbols(variance)[:, None]
    if doubt is not None:
        weights += doubt
    mean = mean[:, None]
    ls = over_symbols(cells * mean.conj()) * (1 / (weights + np.float32(TINY)))
    residuals = ls[:, :, None] * mean
    np.subtract(cells, residuals, out=residuals)
    errors = over_symbols(power(residuals))
    if doubt is not None:
        errors += power(ls) * doubt
    counts = np.asarray(counts, np.float32)
    counts = counts.reshape(len(counts) if counts.ndim else 1, 1, -1)
    freedom = np.maximum(counts - (weights > 0), 0)[..., used].sum(axis=2)
    n0 = errors[..., used].sum(axis=2) / np.maximum(freedom, 1)
    n0 = np.maximum(n0, np.float32(_QUIETEST))
    return Fit(ls, weights, residuals, errors, counts, freedom, n0)


def over_symbols(values: Array) -> Array:
    """The sum over the last axis but one, several times quicker than `sum`."""
    parts = np.ascontiguousarray(values).view(values.real.dtype)
    return (np.ones(parts.shape[-2], parts.dtype) @ parts).view(values.dtype)


def change(fit: Fit, sent: Array, symbols: Array, n0: Array) -> Array:
    """The share of each frame's power by which its channel strays from `fit`, or 0 if by chance.

    A slow change makes the quarters of a frame differ (an F-test). A fast one makes the whole
    frame seem noisier than its preamble, where the noise was `n0`.
    """
    quarters = np.arange(sent.shape[1]) * _PARTS // symbols[:, None, None]
    members = (quarters == np.arange(_PARTS)[:, None]).astype(np.float32)
    products = np.multiply(fit.residuals, sent[:, None].conj(), dtype=np.complex64)
    sums = (members[:, None] @ products.view(np.float32)).view(np.complex64)
    weights = (members @ power(sent))[:, None]
    between = np.einsum("fapk->fa", power(sums) / (weights + np.float32(TINY)))
    spent = np.count_nonzero(weights, axis=(2, 3)) - np.count_nonzero(fit.weights, axis=2) + 1e-3
    within = (fit.n0 * fit.freedom - between) / np.maximum(fit.freedom - spent, 1)

    chance = 1 / spent + 1 / np.maximum(fit.freedom - spent, 1e-3)
    slow = between > spent * within * (1 + 3 * np.sqrt(chance) + 3 * chance)
    excess = np.maximum((fit.n0 - within) * slow, (fit.n0 - n0) * (fit.n0 > _NOISIER * n0))
    signal = energy(fit.ls) / np.count_nonzero(fit.weights, axis=2) + fit.n0
    return (excess / signal).max(axis=1)


def preamble_grid(layout: Layout, preamble: Preamble) -> Grid:
    """The frame's carriers. Its pilots are those that the preamble has too."""
    sounded = layout.used[preamble.words[:, layout.used].any(axis=0)]
    return Grid(layout.fft_len, layout.carriers[sounded], layout.carriers[layout.used])


class ChannelEstimator:
    """The estimator of still channels, on the `preamble_grid`."""

    def __init__(self, layout: Layout, preamble: Preamble, estimator: EstimatorLike) -> None:
        grid = preamble_grid(layout, preamble)
        self.sounded = grid.pilot_index
        self.estimator = estimator_for(estimator, grid, layout.cp_len)
        self.is_imported = self.estimator.kind == "estimator.imported"
        """A user's own network counts as it stands: nothing of ours corrects or replaces it."""

    def noise(self, weights: Array, n0: Array) -> Array:
        """The mean noise power of a least-squares response: (frames, antennas)."""
        return n0 * np.mean(1 / weights[..., self.sounded], axis=-1)

    def response(self, fit: Fit) -> Array:
        """The estimate, shaped like `fit.ls`."""
        ls, noise = fit.ls.reshape(-1, fit.ls.shape[2]), self.noise(fit.weights, fit.n0).ravel()
        smooth = self.estimator.estimate(ls, noise)
        if self.is_imported:
            return smooth.reshape(fit.ls.shape)
        # A channel unlike those that the estimator knows leaves more than noise. That is kept.
        left = (ls - smooth)[:, self.sounded]
        kept = 1 - _MISFIT * noise * len(self.sounded) / (energy(left) + TINY)
        smooth[:, self.sounded] += left * np.maximum(kept, 0).astype(np.float32)[:, None]
        return smooth.reshape(fit.ls.shape)
