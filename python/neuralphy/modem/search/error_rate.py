"""The points with the lowest symbol error rate at one noise level."""

import functools

import numpy as np
from scipy import special

from neuralphy.arrays import Array
from neuralphy.modem import quadrature
from neuralphy.modem.search.geometry import energies, pair_forces, squared_gaps
from neuralphy.modem.search.optimise import fittest
from neuralphy.modem.search.power import PowerLimit, descend_within
from neuralphy.progress import Progress

# Below this rate the union bound is closer to the truth than a rule of directions is.
_BOUND_IS_TIGHT = 1e-6
# Beyond this d²/n0 only the smallest distance counts, and the packing is the answer.
_HIGHEST_CONTRAST = 2000.0
_MOST_DIRECTIONS = 1 << 17


def lowest_error_rate(
    packings: Array, n0: float, limit: PowerLimit, rng: np.random.Generator, progress: Progress
) -> Array:
    """Points (M, N), from good packings (count, M, N) and from random starts.

    The union bound is cheap and finds the promising arrangements; the exact rate then moves them.
    """
    _, m, n = packings.shape
    if squared_gaps(packings[0]).min() > _HIGHEST_CONTRAST * n0:
        return packings[0]
    count = int(np.clip(4e5 / (m * m + 20 * m * n), 2, 128))
    shaken = packings[rng.integers(len(packings), size=count // 2)]
    shaken += rng.normal(0, 0.3 * np.sqrt(squared_gaps(packings[0]).min() / n), shaken.shape)
    starts = np.concatenate([packings, shaken, rng.normal(size=(count // 2, m, n))])
    bound = functools.partial(union_bound, n0=n0)
    steps = int(np.clip(2e8 / (len(starts) * m * m), 20, 200))
    candidates, losses = fittest([descend_within(limit, bound, starts, steps)], 8)
    progress(0.3)
    # With too few directions for each point, a search would only learn the gaps between them.
    if losses[0] < np.log(_BOUND_IS_TIGHT) or 32 * m * n > _MOST_DIRECTIONS:
        return descend_within(limit, bound, candidates[:1], 3 * steps)[0][0]
    candidates = np.concatenate([candidates, packings[:2]])
    # Few directions sort the candidates, and many finish the best.
    for keep, directions in ((2, 1 << 11), (1, 1 << 14)):
        budget = max(directions * min(n - 1, 3) ** 2, directions // 32 * m)
        exact = _ExactRate(m, n, n0, min(budget, _MOST_DIRECTIONS))
        steps = int(np.clip(8e8 / (len(candidates) * exact.cost), 8, 100))
        candidates, _ = fittest([descend_within(limit, exact, candidates, steps)], keep)
        progress(1.3 - 0.3 * keep)
    return candidates[0]


def union_bound(points: Array, n0: float) -> tuple[Array, Array]:
    """The log of (1/M) Σ_ij Q(d_ij / √(2 n0)), and its gradient."""
    reach = np.sqrt(squared_gaps(points) / (4 * n0))
    nearest = reach.min(axis=(1, 2), keepdims=True)
    close = reach**2 < nearest**2 + 20
    density, tails = np.zeros((2, *reach.shape))
    density[close] = np.exp((nearest**2 - reach**2)[close])
    tails[close] = special.erfcx(reach[close]) * density[close]
    total = tails.sum(axis=(1, 2))
    gradient = pair_forces(points, density / reach) / (-np.sqrt(np.pi) * n0 * total[:, None, None])
    return np.log(total / (2 * points.shape[1])) - nearest[:, 0, 0] ** 2, gradient


class _ExactRate:
    """The log of the rate that `metrics.awgn_ser` computes, and its gradient."""

    def __init__(self, m: int, n: int, n0: float, budget: int) -> None:
        self.n0 = n0
        self.directions = quadrature.directions(n, m, budget)
        self.neighbours = min(m - 1, 8 * n * n, 128)
        self.cost = m * m + m * self.directions.shape[1] * (self.neighbours + 20 * n)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        values, gradients = zip(*map(self._one, points), strict=True)
        return np.array(values), np.array(gradients)

    def _one(self, points: Array) -> tuple[float, Array]:
        m, n = points.shape
        others = squared_gaps(points).argpartition(self.neighbours - 1)[:, : self.neighbours]
        offsets = points[others] - points[:, None]
        gaps = energies(offsets)[..., None]
        normals = 2 * offsets / gaps
        closeness = self.directions @ normals.swapaxes(1, 2)
        first_met = closeness.argmax(axis=2)
        inverse_reach = np.take_along_axis(closeness, first_met[..., None], 2)[..., 0].clip(1e-6)
        energy = inverse_reach**-2 / self.n0
        total = quadrature.noise_tail(n, energy).sum()
        slope = 2 * np.exp(n / 2 * np.log(energy) - energy - special.gammaln(n / 2)) / inverse_reach
        faces = first_met + self.neighbours * np.arange(m)[:, None]
        by_normal = _sums(faces, slope[..., None] * self.directions, others.size)
        by_normal = by_normal.reshape(offsets.shape)
        by_offset = 2 * by_normal / gaps - normals * np.sum(normals * by_normal, 2, keepdims=True)
        gradient = _sums(others, by_offset, m) - by_offset.sum(axis=1)
        return np.log(total / energy.size), gradient / total


def _sums(groups: Array, vectors: Array, count: int) -> Array:
    """The sum of the vectors (..., N) in each group: (count, N)."""
    columns = vectors.reshape(groups.size, -1).T
    return np.column_stack([np.bincount(groups.ravel(), column, count) for column in columns])
