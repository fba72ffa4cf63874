"""The small estimators that several stages share."""

import functools

import numpy as np
from scipy import fft, special

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, power


def mixed(matrix: Array, values: Array) -> Array:
    """`matrix @ values` over the antennas. BLAS is slow at a product with one number."""
    return matrix * values if matrix.shape[-1] == 1 else matrix @ values


@functools.cache
def noise_threshold(terms: int, probability: float) -> float:
    """What a sum of `terms` noise powers, each of mean 1, exceeds with this probability."""
    return float(special.gammainccinv(terms, probability))


def peak(values: Array) -> Array:
    """Where each row is largest, between its samples by a parabola. The rows are circular."""
    size = values.shape[-1]
    index = values.argmax(axis=-1)
    before, top, after = np.take_along_axis(values, (index[:, None] + [-1, 0, 1]) % size, -1).T
    return index + 0.5 * (after - before) / np.maximum(2 * top - before - after, TINY)


def frequency(values: Array, noise: Array, spread: float) -> Array:
    """The most probable frequency of a tone in `values` (frames, branches, n), in cycles a value.

    Each branch has its own phase, and `noise` (frames, branches) is the noise power of its sum.
    The prior is Gaussian, with deviation `spread`.
    """
    size = fft.next_fast_len(8 * values.shape[-1] + 32)
    likelihoods = power(fft.fft(values, size)) / (noise[..., None].astype(np.float64) + TINY)
    prior = -0.5 * (fft.fftfreq(size) / spread) ** 2
    return wrapped(peak(likelihoods.sum(axis=1) + prior) / size)


def wrapped(turns: Array) -> Array:
    """To within half a turn of zero."""
    return turns - np.rint(turns)
