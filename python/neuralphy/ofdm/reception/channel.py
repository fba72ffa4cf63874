"""Measuring the channel, the noise and interference on cells whose content is known."""

from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array
from neuralphy.ofdm.estimators import EstimatorLike, estimator_for
from neuralphy.ofdm.framing.base import Framing
from neuralphy.ofdm.grid import Grid
from neuralphy.ofdm.reception.maths import TINY, energy, power

_QUIETEST = 1e-9  # Against frames of unit power: the rounding of float32.
_SIGNIFICANT = 6  # Noise alone passes this many times an estimate's variance once in 400.
_MISFIT = 1.5


@dataclass(slots=True)
class Sounding:
    """The least-squares fit of received = response · sent, with one response for each carrier."""

    ls: Array
    weights: Array
    """The energy that was sent on each carrier: (frames, fft_len), or (1, fft_len)."""
    residuals: Array
    errors: Array
    """The energy of the residuals on each carrier."""
    n0: Array

    def carrier_noise(self, symbols: Array | int) -> Array:
        """`n0`, or more on a carrier that is noisier than chance allows over so many symbols."""
        counts, n0 = np.reshape(symbols, (-1, 1)).astype(np.float32), self.n0[:, None]
        each = self.errors / counts
        return np.where(each > n0 * (1 + 4 / np.sqrt(counts)), each, n0)


def sound(received: Array, sent: Array, used: Array, symbols: Array | int) -> Sounding:
    """Fit cells (frames, symbols, fft_len). The noise is measured on the columns `used`."""
    weights = np.einsum("fsk->fk", power(sent))
    ls = np.einsum("fsk->fk", received * sent.conj()) * (1 / (weights + TINY))
    residuals = received - ls[:, None, :] * sent
    spent = np.count_nonzero(weights[:, used], axis=1)
    errors = np.einsum("fsk->fk", power(residuals))
    n0 = errors[:, used].sum(axis=1) / np.maximum(symbols * len(used) - spent, 1)
    return Sounding(ls, weights, residuals, errors, np.maximum(n0, _QUIETEST).astype(np.float32))


def fit_interference(sounding: Sounding, sent: Array, shape: Array) -> tuple[Array, Array]:
    """How much of the cells `shape` was added to each frame, and 1 / variance at unit noise."""
    along = np.einsum("fsk->fk", shape * sent.conj())
    # The part of `shape` that looks like another response tells nothing.
    whole = energy(shape)
    evidence = whole - (power(along) / (sounding.weights + TINY)).sum(axis=1)
    evidence = np.maximum(evidence, 1e-3 * whole) + TINY
    return np.einsum("fsk,fsk->f", sounding.residuals, shape.conj()) / evidence, evidence


def is_significant(amounts: Array, evidence: Array, n0: Array) -> Array:
    return power(amounts) * evidence > _SIGNIFICANT * n0


def equalise(received: Array, channel: Array, n0: Array, columns: Array) -> tuple[Array, Array]:
    """Cells (frames, n) from the given columns, divided by the channel, and the noise of each."""
    weights = 1 / (power(channel) + 1e-12)
    symbols = received * (channel.conj() * weights).take(columns, axis=1)
    return symbols, (n0 * weights).take(columns, axis=1)


class Smoother:
    """A channel estimator, on the carriers that the sync words and the frame have in common."""

    def __init__(self, framing: Framing, estimator: EstimatorLike) -> None:
        layout = framing.layout
        self.sounded = layout.used[framing.preamble[:, layout.used].any(axis=0)]
        grid = Grid(layout.fft_len, layout.carriers[self.sounded], layout.carriers[layout.used])
        self.estimator = estimator_for(estimator, grid, layout.cp_len)

    def noise(self, weights: Array, n0: Array) -> Array:
        """The mean noise power of a least-squares response."""
        return n0 * np.mean(1 / weights[:, self.sounded], axis=1)

    def response(self, ls: Array, weights: Array, n0: Array) -> Array:
        noise = self.noise(weights, n0)
        smooth = self.estimator.estimate(ls, noise)
        # A channel unlike those that the estimator knows leaves more than noise. That is kept.
        left = (ls - smooth)[:, self.sounded]
        kept = 1 - _MISFIT * noise * len(self.sounded) / (energy(left) + TINY)
        smooth[:, self.sounded] += left * np.maximum(kept, 0).astype(np.float32)[:, None]
        return smooth
