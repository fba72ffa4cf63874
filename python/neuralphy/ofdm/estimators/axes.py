"""Time and frequency as the estimator sees them: short stretches of a band-limited function."""

import functools
import math
from typing import NamedTuple

import numpy as np

from neuralphy.arrays import Array

_WEAKEST_SEQUENCE = 3e-5  # Of the strongest. The basis then misses under -45 dB of any path.
_FEWEST_BINS = 25
_FLOOR = 1e-9  # Keeps a covariance of low rank positive definite.


class Axis:
    """`length` symbols or carriers, over which the channel turns at rates within ±`width` / 2.

    Along time a rate is a Doppler shift, in cycles a symbol. Along frequency it is
    -delay / fft_len, in cycles a carrier. Such functions are spanned by about length · width
    Slepian sequences, and a spectrum is a power for each of `rates`.

    >>> Axis(136, 0.125).basis.shape
    (136, 22)
    """

    def __init__(self, length: int, width: float) -> None:
        self.length, self.width = length, width
        places = np.arange(length) - (length - 1) / 2
        powers, vectors = np.linalg.eigh(np.sinc(width * np.subtract.outer(places, places)))
        kept = powers > _WEAKEST_SEQUENCE * powers[-1]
        basis = vectors[:, kept]
        self.basis = basis.astype(np.float32)
        """(length, rank), with orthonormal columns."""
        self.flat = np.diag(np.sqrt(powers[kept]))
        """(rank, rank): a square root of a flat spectrum's covariance, in the basis."""

        # Two bins for each rate that can be resolved.
        bins = max(_FEWEST_BINS, 2 * math.ceil(length * width) + 1)
        self.rates = np.linspace(-width / 2, width / 2, bins)
        waves = np.exp(2j * np.pi * np.outer(self.rates, places))
        self.atoms = waves @ basis
        """(bins, rank): each rate's wave, in the basis."""
        taper = np.hanning(length + 2)[1:-1]
        self.probes = np.vstack([self.atoms, waves * taper @ basis]).conj().astype(np.complex64)
        """(2 bins, rank): these measure a periodogram, first plain and then under a Hann window."""

    def root(self, spectra: Array) -> Array:
        """C (tiles, rank, rank), where C Cᴴ is the covariance for `spectra` (tiles, bins)."""
        covariance = (self.atoms.T * spectra[:, None, :]) @ self.atoms.conj()
        return np.linalg.cholesky(covariance + _FLOOR * np.eye(len(self.flat)))

    def gram(self, weights: Array) -> Array:
        """basisᵀ diag(weights) basis, (tiles, rank, rank), for `weights` (tiles, length)."""
        return (self.basis.T * weights[:, None, :].astype(float)) @ self.basis


axis = functools.lru_cache(maxsize=128)(Axis)


class Stretch(NamedTuple):
    """A tile's extent along one axis."""

    read: slice
    kept: slice
    """The part of `read` whose estimate is used. The rest is the neighbour's."""

    @property
    def inner(self) -> slice:
        """`kept`, counted from the start of `read`."""
        return slice(self.kept.start - self.read.start, self.kept.stop - self.read.start)


@functools.lru_cache(maxsize=1024)
def stretches(first: int, end: int, longest: int, margin: int) -> tuple[Stretch, ...]:
    """Equal stretches that cover `first` to `end`, and overlap by 2 `margin` or more.

    >>> [(s.read.start, s.kept.start, s.kept.stop, s.read.stop) for s in stretches(0, 100, 64, 6)]
    [(0, 0, 50, 56), (44, 50, 100, 100)]
    """
    count = max(math.ceil((end - first - 2 * margin) / (longest - 2 * margin)), 1)
    length = math.ceil((end - first + 2 * margin * (count - 1)) / count)
    starts = np.linspace(first, end - length, count).round().astype(int)
    seams = [first, *((starts[1:] + starts[:-1] + length) // 2).tolist(), end]
    return tuple(
        Stretch(slice(start, start + length), slice(low, high))
        for start, low, high in zip(starts.tolist(), seams[:-1], seams[1:], strict=True)
    )
