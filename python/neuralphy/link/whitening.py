"""Whitening across antennas, so that they can be added whatever their gains and interferers."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY

_WEAKEST = 1e-6  # Of the strongest direction's power. A weaker one is rounding, or a dead antenna.


def covariance(values: Array) -> Array:
    """(..., antennas, n) to the mean of y·yᴴ: (..., antennas, antennas)."""
    return (values @ values.conj().swapaxes(-1, -2)).astype(complex) / values.shape[-1]


def whitener(noise: Array) -> Array:
    """W with W·noise·Wᴴ = I, for covariances (..., antennas, antennas) that may be singular.

    A direction with no noise is kept, at a bounded gain, since a signal may lie in it.
    """
    return _whitened(noise, 10 * _WEAKEST)[0]


def whiteners(x: Array) -> tuple[Array, Array]:
    """Matrices that give rows of `x`, (batch, antennas, n), unit covariance; and their ranks.

    A direction that holds nothing is dropped.

    >>> x = np.random.default_rng(0).normal(size=(1, 3, 99)) * np.array([[1], [50], [0]])
    >>> matrices, ranks = whiteners(x)
    >>> np.cov((matrices @ x)[0], bias=True).diagonal().real.round(3), ranks
    (array([0., 1., 1.]), array([2]))
    """
    matrices, powers = _whitened(covariance(x - x.mean(axis=2, keepdims=True)), _WEAKEST)
    alive = powers > _WEAKEST * np.maximum(powers[:, -1:], 1)
    return matrices * alive[:, :, None], alive.sum(axis=1)


def _whitened(noise: Array, floor: float) -> tuple[Array, Array]:
    """The whitener, and the power along each of its rows once every antenna has unit power."""
    scales = (np.einsum("...ii->...i", noise).real + TINY) ** -0.5
    powers, directions = np.linalg.eigh(noise * scales[..., :, None] * scales[..., None, :])
    axes = directions.conj().swapaxes(-1, -2) * scales[..., None, :]
    return (axes / np.sqrt(np.maximum(powers, floor))[..., None]).astype(np.complex64), powers
