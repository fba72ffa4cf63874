"""Whitening the antennas' samples, so that a search for frames can add them."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY

_WEAKEST = 1e-6  # Of the strongest direction's power. A weaker one is rounding, or a dead antenna.


def whiteners(x: Array) -> tuple[Array, Array]:
    """Matrices that give rows of `x`, (batch, antennas, n), unit covariance; and their ranks.

    >>> x = np.random.default_rng(0).normal(size=(1, 3, 99)) * np.array([[1], [50], [0]])
    >>> matrices, ranks = whiteners(x)
    >>> np.cov((matrices @ x)[0], bias=True).diagonal().real.round(3), ranks
    (array([0., 1., 1.]), array([2]))
    """
    x = x - x.mean(axis=2, keepdims=True)
    covariance = (x @ x.conj().swapaxes(1, 2)).astype(complex) / x.shape[2]
    scales = (np.einsum("baa->ba", covariance).real + TINY) ** -0.5
    powers, directions = np.linalg.eigh(covariance * scales[:, :, None] * scales[:, None, :])
    alive = powers > _WEAKEST * np.maximum(powers[:, -1:], 1)
    gains = alive / np.sqrt(np.maximum(powers, _WEAKEST))
    matrices = gains[:, :, None] * directions.conj().swapaxes(1, 2) * scales[:, None, :]
    return matrices.astype(np.complex64), alive.sum(axis=1)
