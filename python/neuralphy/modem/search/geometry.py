"""Distances within sets of points. Every array may have leading batch axes."""

import numpy as np

from neuralphy.arrays import Array


def energies(points: Array) -> Array:
    """|x|² for each point: (..., M)."""
    return np.einsum("...n,...n->...", points, points)


def squared_distances(a: Array, b: Array) -> Array:
    """(..., A, B) for points (..., A, N) and (..., B, N), as one matrix product."""
    left = np.concatenate([a, energies(a)[..., None], np.ones_like(a[..., :1])], axis=-1)
    right = np.concatenate([-2 * b, np.ones_like(b[..., :1]), energies(b)[..., None]], axis=-1)
    return left @ np.ascontiguousarray(right.swapaxes(-1, -2))


def squared_gaps(points: Array) -> Array:
    """Squared distances (..., M, M) between different points; the diagonal is infinite."""
    gaps = np.maximum(squared_distances(points, points), 1e-30)
    diagonal = np.arange(points.shape[-2])
    gaps[..., diagonal, diagonal] = np.inf
    return gaps


def pair_forces(points: Array, weights: Array) -> Array:
    """Σ_j w_ij (x_i - x_j) for each point i: (..., M, N)."""
    sums = weights @ np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)
    return sums[..., -1:] * points - sums[..., :-1]


def typical_energy(m: int, n: int) -> float:
    """Roughly the mean energy of a good packing whose smallest distance is 1."""
    return max(0.5 - 0.5 / m, (0.06 * n + 0.02) * (m ** (2 / n) - 1) + 0.01 * min(n, 8))
