"""Fixed rules for averaging over white Gaussian noise in N dimensions."""

import numpy as np
from scipy import special

from neuralphy.arrays import Array

_HIGHEST_ORDER = 48
_NEGLIGIBLE_WEIGHT = 1e-9


def gaussian(n: int, points: int, budget: int) -> tuple[Array, Array]:
    """Unit-variance nodes (points, K, n) and weights (K,), with points·K near `budget` at most.

    Gauss-Hermite up to two dimensions, and quasi-random nodes above, where a grid is too coarse.
    """
    if n > 2:
        nodes = _quasi_random(n, points, budget)
        return nodes, np.full(nodes.shape[1], 1 / nodes.shape[1])
    order = int(np.clip((budget / points) ** (1 / n), 4, _HIGHEST_ORDER))
    abscissae, masses = np.polynomial.hermite_e.hermegauss(order)
    grid = np.indices([order] * n).reshape(n, -1).T
    weights = np.prod(masses[grid] / masses.sum(), axis=1)
    kept = weights > _NEGLIGIBLE_WEIGHT
    nodes = np.broadcast_to(abscissae[grid[kept]], (points, kept.sum(), n))
    return nodes, weights[kept] / weights[kept].sum()


def directions(n: int, points: int, budget: int) -> Array:
    """Evenly spread unit vectors of equal weight: (points, K, n), with points·K near `budget`."""
    if n == 1:
        return np.broadcast_to([[-1.0], [1.0]], (points, 2, 1))
    if n == 2:
        count = int(np.clip(budget // points, 16, 2048))
        # Turning each point's fan a little makes the errors of like regions cancel.
        angles = 2 * np.pi / count * (np.arange(count) + np.arange(points)[:, None] / points)
        return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    nodes = _quasi_random(n, points, budget)
    return nodes / np.linalg.norm(nodes, axis=-1, keepdims=True)


def noise_tail(n: int, energy: Array) -> Array:
    """The chance that noise in `n` dimensions has more than this energy, in units of n0."""
    return np.exp(-energy) if n == 2 else special.gammaincc(n / 2, energy)


def _quasi_random(n: int, points: int, budget: int) -> Array:
    """Normal nodes in opposite pairs: a stretch of one Sobol sequence for each point."""
    from scipy.stats import qmc  # Half a second to import, which the plane does not need.

    pairs = 1 << max(3, (budget // points).bit_length() - 2)
    sobol = qmc.Sobol(n, seed=0).random_base2((points * pairs - 1).bit_length())
    nodes = special.ndtri(sobol[: points * pairs].clip(1e-12)).reshape(points, pairs, n)
    return np.concatenate([nodes, -nodes], axis=1)
