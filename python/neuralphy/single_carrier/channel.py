"""The echoes, the DC and the noise of each antenna, from symbols that are known or nearly so.

The model is y[k] = Σ h[l]·s[k - l] + dc·tone[k] + n[k], with the strongest path at l = PRECURSORS.
The tone is what removing the carrier offset has made of the receiver's DC. The noise is white in
time, but an interferer correlates it across the antennas.
"""

from dataclasses import dataclass, replace

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.history import windows
from neuralphy.link.maths import TINY, energy, power
from neuralphy.link.whitening import covariance, whitener
from neuralphy.single_carrier.estimation import mixed, noise_threshold

TAPS = 32
PRECURSORS = 8

_BEST_SNR = 1e5  # The pulse's own intersymbol interference is about this far down.
# The chance that noise passes for a term; and for the skirt of an echo between two symbols.
_FALSE_TERM, _FALSE_SKIRT = 1e-3, 0.2


@dataclass(slots=True)
class Channel:
    """Each field has a row for each frame."""

    taps: Array
    """(frames, antennas, TAPS)."""
    dc: Array
    """(frames, antennas)."""
    noise: Array
    """The covariance (frames, antennas, antennas)."""
    whitener: Array
    precision: Array
    """(frames, TAPS + 1): the noise power over the squared error of each tap, and of the DC."""

    @property
    def snr(self) -> Array:
        """Es/N0, averaged over the antennas."""
        return energy(self.taps, 2) / (np.einsum("fii->f", self.noise).real + TINY)

    def __getitem__(self, rows: Array) -> "Channel":
        return Channel(*(getattr(self, name)[rows] for name in self.__slots__))


def least_squares(
    y: Array, symbols: Array, used: Array, tone: Array, variance: Array | float = 0.0
) -> Channel:
    """The fit to y (frames, antennas, n), at the places that are `used`.

    `symbols`, `used` and `tone` are (frames, n); the first two may be one row for all. For soft
    symbols, `variance` (frames, 1, 1) is their mean variance, which makes this a step of EM.
    """
    groups, count = symbols.shape
    padded = np.zeros((groups, TAPS - 1 + count), np.complex64)
    padded[:, TAPS - 1 :] = symbols
    starts = padded.shape[1] * np.arange(groups)[:, None] + np.arange(TAPS)[::-1]
    delayed = windows(padded, count)[starts]
    # The tone is fitted like one more antenna. What is left of it then explains the rest of y.
    targets = np.concatenate([y, tone[:, None]], axis=1)
    if not used.all():
        delayed *= used[:, None]
        targets *= used[:, None]
    rows = used.sum(axis=1, dtype=np.float32)[:, None, None]
    conjugate = delayed.conj()
    gram = conjugate @ delayed.swapaxes(1, 2) + rows * variance * np.eye(TAPS, dtype=np.float32)
    fits = np.linalg.solve(gram, conjugate @ targets.reshape(groups, -1, count).swapaxes(1, 2))
    fits = np.ascontiguousarray(fits.swapaxes(1, 2))
    residuals = targets - (fits @ delayed).reshape(targets.shape)
    fits = fits.reshape(len(y), -1, TAPS)

    left = energy(residuals[:, -1:])
    dc = (residuals[:, :-1] @ residuals[:, -1, :, None].conj()) / (left[..., None] + TINY)
    taps = fits[:, :-1] - dc * fits[:, -1:]
    noise = covariance(residuals[:, :-1] - dc * residuals[:, -1:]) * (count / (rows - TAPS - 1))
    noise += covariance(taps) * TAPS * (variance + np.eye(y.shape[1]) / _BEST_SNR)
    precision = np.empty((len(y), TAPS + 1), np.float32)
    precision[:, :TAPS] = np.einsum("fii->fi", gram).real * (1 - TAPS / rows[:, 0])
    precision[:, TAPS:] = left
    return Channel(taps, dc[..., 0], noise, whitener(noise), precision)


def pruned(channel: Channel, stages: frozenset[str]) -> Channel:
    """Without the terms that do not stand out from the noise, or whose stage is switched off.

    Each term that is kept adds its own error, so white noise should give a channel of one tap.
    """
    if "rejection" not in stages:
        channel = replace(channel, whitener=whitener(channel.noise * np.eye(channel.dc.shape[1])))
    terms = np.concatenate([channel.taps, channel.dc[..., None]], axis=-1)
    scores = power(mixed(channel.whitener, terms)).sum(axis=1) * channel.precision
    antennas = terms.shape[1]
    kept = scores > noise_threshold(antennas, _FALSE_TERM)
    echoes = kept[:, :TAPS]
    echoes[:, PRECURSORS] = False
    skirts = echoes.take(np.arange(TAPS) - 1, 1) | echoes.take(np.arange(TAPS) + 1 - TAPS, 1)
    echoes |= skirts & (scores[:, :TAPS] > noise_threshold(antennas, _FALSE_SKIRT))
    kept &= ["equaliser" in stages] * TAPS + ["dc" in stages]
    kept[:, PRECURSORS] = True
    terms *= kept[:, None]
    return replace(channel, taps=terms[..., :TAPS], dc=terms[..., TAPS])
