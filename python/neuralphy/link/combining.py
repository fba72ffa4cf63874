"""Combining antennas: decorrelate their noise, then add them by maximal-ratio combining.

Together these are interference rejection combining, x̂ = hᴴ R⁻¹ y / hᴴ R⁻¹ h. They are kept apart
so that the channel can be estimated in between, where the interferer is already gone.
"""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY

_SIGNIFICANT = 5  # Standard deviations. Independent noise seldom looks more correlated than this.
_DEEPEST_NULL = 1e-6
_WEAKEST = np.float32(1e-12)  # The SNR of a cell that holds nothing.


def noise_covariance(residuals: Array, freedom: ArrayLike) -> Array:
    """E[n nᴴ], complex (frames, antennas, antennas), from `residuals` (frames, antennas, ...).

    They are what a fit left of known cells, or samples beside the frame. Zeros may pad them, and
    `freedom` is the number that count, less the unknowns of the fit: one value, or one a frame.
    """
    flat = residuals.reshape(*residuals.shape[:2], -1)
    return flat @ flat.conj().swapaxes(1, 2) / np.maximum(np.reshape(freedom, (-1, 1, 1)), 1)


def decorrelators(covariance: Array, freedom: ArrayLike) -> tuple[Array, Array]:
    """Matrices (frames, antennas, antennas) that leave independent noise, and which are needed.

    Their rows are beams. One holds an interferer, and the others have a null toward it. Each beam
    has about the antennas' own scale. Where the noise is independent within what `freedom` samples
    can tell, the matrix is the identity.

    >>> matrices, needed = decorrelators(np.array([[[1.01, 1], [1, 1.01]]]), 100)
    >>> np.abs(matrices[0] @ [1, 1]).round(2), needed
    (array([0.  , 1.41]), array([ True]))
    """
    antennas = covariance.shape[1]
    covariance = np.where(np.isfinite(covariance), covariance, 0).astype(complex)
    levels = np.sqrt(np.einsum("faa->fa", covariance).real + TINY)
    correlation = covariance / levels[:, :, None] / levels[:, None, :]
    pairs = antennas * (antennas - 1) / 2
    evidence = (np.abs(np.triu(correlation, 1)) ** 2).sum(axis=(1, 2)) * freedom
    needed = evidence > pairs + _SIGNIFICANT * (pairs**0.5 + 1)

    matrices = np.tile(np.eye(antennas, dtype=np.complex64), (len(covariance), 1, 1))
    _, vectors = np.linalg.eigh(correlation[needed])
    # An antenna with no noise at all is dead.
    alive = levels[needed] > _DEEPEST_NULL * levels[needed].max(axis=1, keepdims=True)
    scales = alive * levels[needed].mean(axis=1, keepdims=True) / levels[needed]
    matrices[needed] = vectors.conj().swapaxes(1, 2) * scales[:, None, :]
    return matrices, needed


def beams(matrices: Array, values: Array) -> Array:
    """`values` (frames, antennas, ...) through each frame's decorrelator."""
    return (matrices @ values.reshape(*values.shape[:2], -1)).reshape(values.shape)


def combine(received: Array, channel: Array, noise: Array) -> tuple[Array, Array]:
    """Maximal-ratio combining: unbiased symbols (frames, ...), and a noise power that broadcasts.

    `received` is (frames, antennas, ...), and `channel` and `noise`, each antenna's positive
    noise power, broadcast against it. An antenna counts by its SNR, so one that is dead,
    noisy or distorted does no harm, provided that `noise` includes its distortion.

    >>> combine(np.array([[2j, 9]]), np.array([[2, 1]]), np.array([[0.4, 1e9]]))[0].round(3)
    array([0.+1.j])
    """
    matched = channel.conj() * (1 / noise)
    left = 1 / (_total((matched * channel).real) + _WEAKEST)
    return _total(received * (matched * left[:, None])), left


def _total(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values.sum(axis=1)
