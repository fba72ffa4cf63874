"""The echoes, the DC and the noise of each antenna, from symbols that are known or nearly so.

The model is y[k] = Σ h[l]·s[k - l] + dc·tone[k] + n[k], with the strongest path at l = PRECURSORS.
The tone is what removing the carrier offset has made of the receiver's DC. The noise is white in
time, but an interferer correlates it across the antennas.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, energy, power
from neuralphy.single_carrier.estimation import covariance, mixed, noise_threshold, whitener

TAPS = 32
PRECURSORS = 8

_BEST_SNR = 1e5  # The pulse's own intersymbol interference is about this far down.
# The chance that noise passes for a path; and for the skirt of a path between two symbols.
_FALSE_PATH, _FALSE_SKIRT = 1e-3, 0.2
_IDENTITY = np.eye(TAPS + 1, dtype=np.float32)


@dataclass(slots=True)
class Channel:
    """Each field has a row for each frame."""

    terms: Array
    """(frames, antennas, TAPS + 1): the taps, and then the DC."""
    noise: Array
    """The covariance (frames, antennas, antennas)."""
    whitener: Array

    @property
    def taps(self) -> Array:
        return self.terms[..., :TAPS]

    @property
    def dc(self) -> Array:
        return self.terms[..., TAPS]

    @property
    def snr(self) -> Array:
        """Es/N0, averaged over the antennas."""
        return energy(self.taps, 2) / (np.einsum("fii->f", self.noise).real + TINY)

    def __getitem__(self, rows: Array) -> "Channel":
        return Channel(self.terms[rows], self.noise[rows], self.whitener[rows])


class LeastSquares:
    """The fit of all terms to y (frames, antennas, n), at the places that are `used` (frames, n).

    `symbols` (frames, n) are what was sent. If they are soft, `variance` (frames, 1, 1) is their
    mean variance, and this is the M step of expectation maximisation.
    """

    def __init__(
        self, y: Array, symbols: Array, tone: Array, used: Array, variance: Array | float = 0.0
    ) -> None:
        terms = np.empty((len(y), TAPS + 1, y.shape[-1]), np.complex64)
        padded = np.pad(symbols, ((0, 0), (TAPS - 1, 0)))
        terms[:, :TAPS], terms[:, TAPS] = sliding_window_view(padded, y.shape[-1], 1)[:, ::-1], tone
        if not used.all():
            terms *= used[:, None]
            y = y * used[:, None]
        count = used.sum(axis=1, dtype=np.float32)[:, None, None]
        adjoint = terms.conj().swapaxes(1, 2)
        self._inverse = np.linalg.inv(terms @ adjoint + count * (variance + 1e-6) * _IDENTITY)
        self.terms = (y @ adjoint) @ self._inverse

        noise = covariance(y - self.terms @ terms) * (y.shape[-1] / (count - TAPS - 1))
        paths = covariance(self.terms[..., :TAPS]) * TAPS
        self.noise = noise + paths * (variance + np.eye(y.shape[1]) / _BEST_SNR)

    def channel(self, allowed: Array, information: Array | float = 1.0) -> Channel:
        """The fit of only those terms that are `allowed` (TAPS + 1,) and stand out from the noise.

        Each term that is kept adds its own error, so white noise gives a channel of one tap.
        `information` (frames, 1) is what a soft symbol tells, over what a known one does.
        """
        white, inverse = whitener(self.noise), self._inverse
        scores = power(mixed(white, self.terms)).sum(axis=1) / np.einsum("fii->fi", inverse).real
        kept = _significant(scores * information, white.shape[1]) & allowed
        kept[:, PRECURSORS] = True
        # Least squares under the constraint that the other terms are zero.
        held = np.where(~kept[:, :, None] & ~kept[:, None], inverse, _IDENTITY * kept[:, None])
        multipliers = np.linalg.solve(
            held.swapaxes(1, 2), (self.terms * ~kept[:, None]).swapaxes(1, 2)
        )
        terms = (self.terms - multipliers.swapaxes(1, 2) @ inverse) * kept[:, None]
        return Channel(terms, self.noise, white)


def allowed_terms(stages: frozenset[str]) -> Array:
    return np.array(["equaliser" in stages] * TAPS + ["dc" in stages])


def _significant(scores: Array, antennas: int) -> Array:
    kept = scores > noise_threshold(antennas, _FALSE_PATH)
    echoes = kept[:, :TAPS]
    echoes[:, PRECURSORS] = False
    skirts = np.roll(echoes, 1, axis=1) | np.roll(echoes, -1, axis=1)
    echoes |= skirts & (scores[:, :TAPS] > noise_threshold(antennas, _FALSE_SKIRT))
    return kept
