"""The densest packing: the least power at which no two points are closer than 1.

Points are soft spheres under pressure. Lagrange multipliers then harden them, so that local optima
are compared as hard packings. Basin hopping runs from lattice cuts and from random clouds apart,
because a cloud needs many moves before it can compete with a lattice.
"""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.modem.search.geometry import (
    energies,
    pair_forces,
    squared_distances,
    squared_gaps,
    typical_energy,
)
from neuralphy.modem.search.lattices import structured_starts
from neuralphy.modem.search.optimise import Ranked, descend, fittest, hop, stage
from neuralphy.modem.search.power import MeanPower, PowerLimit
from neuralphy.progress import Progress

_SEARCH_PRESSURES = np.geomspace(0.08, 0.005, 3)
_POLISH_PRESSURES = np.geomspace(0.004, 0.0002, 8)
_FINALISTS = 6


def pack(
    m: int, n: int, limit: PowerLimit, rng: np.random.Generator, progress: Progress, effort: float
) -> Array:
    """The best few packings found, best first, scaled to the limit: (count, m, n)."""
    search = _Search(m, n, limit, rng)
    size = m * m * (1 + n / 12) + 40 * m * n
    chains = int(np.clip(3e5 / size, 2, 48))
    candidates = effort * min(3e7 / size, 5 * m * n * min(n, 3))
    if n <= 2 and isinstance(limit, MeanPower):
        candidates /= 8  # In the plane no search has been seen to beat the best hexagonal cut.
    rounds = int(np.clip(candidates / chains, 1, 120))
    clouds = rng.normal(0, (search.energy / n) ** 0.5, (2 * chains, m, n))
    cuts = structured_starts(m, n, limit, 2 * chains, rng)
    found = []
    for island, start in enumerate([clouds, cuts]):
        advance = stage(progress, island / 2, (island + 1) / 2)
        found.append(
            hop(start, search.relax, search.disturb, rounds, chains, 0.03 / m, rng, advance)
        )
    finalists = fittest(found, min(_FINALISTS, chains))[0].astype(np.float64)
    polished = search.harden(finalists, _POLISH_PRESSURES, int(np.clip(1e8 / size, 30, 300)))[0]
    polished = polished[squared_gaps(polished).min(axis=(1, 2)) > 1e-6]  # Points can merge.
    # A cut is exact as it stands, and the first is the best.
    packings = limit.fit(np.concatenate([polished, cuts[:1]]))
    return packings[np.argsort(-squared_gaps(packings).min(axis=(1, 2)), kind="stable")]


class _Search:
    def __init__(self, m: int, n: int, limit: PowerLimit, rng: np.random.Generator) -> None:
        self.limit, self.rng = limit, rng
        self.energy = typical_energy(m, n)
        self.contact = (1 - 2 * np.eye(m)).astype(np.float32)  # A point does not touch itself.

    def relax(self, points: Array) -> Ranked:
        points = points.astype(np.float32)
        pressure = np.exp(self.rng.uniform(np.log(0.1), np.log(1.5), len(points))) / self.energy
        spheres = _Spheres(self.limit, self.contact, pressure.astype(np.float32))
        return self.harden(descend(spheres, points, 40)[0], _SEARCH_PRESSURES, 35)

    def harden(self, points: Array, pressures: Array, steps: int) -> Ranked:
        """The method of multipliers. The loss is the log of the power that it converges to."""
        pressure = np.full(len(points), pressures[0] / self.energy, points.dtype)
        spheres = _Spheres(self.limit, self.contact, pressure)
        for _ in pressures:
            points, _ = descend(spheres, points, steps, first_move=0.002)
            power = spheres.stiffen(points, float(pressures[1] / pressures[0]))
        return points, np.log(power.astype(np.float64))

    def disturb(self, points: Array) -> Array:
        """Move a few costly points into vacancies, and shake some of the candidates."""
        batch, m, n = points.shape
        rng, rows = self.rng, np.arange(batch)
        moves = rng.choice([0, 1, 1, 1, 2, 2, 3, 4], batch)
        for move in range(moves.max()):
            # Probes lie in the hollows between points: a unit away from one, near others.
            probes = rng.normal(size=(batch, 8 * m, n)).astype(np.float32)
            probes /= np.sqrt(energies(probes))[..., None]
            probes += np.tile(points, (1, 8, 1))
            crowding = energies(np.maximum(1 - squared_distances(probes, points), 0))
            loads = self.limit.loads(points)
            excess = np.maximum(self.limit.loads(probes) / loads.max(1, keepdims=True) - 0.7, 0)
            outward = self.energy**0.5 * rng.uniform(0.2, 1.5, (batch, 1))
            vacancy = (crowding + outward * excess).argmin(axis=1)
            costly = (loads * (1 + rng.normal(0, 0.6 / m**0.5, loads.shape))).argmax(axis=1)
            moving = rows[moves > move]
            points[moving, costly[moving]] = probes[moving, vacancy[moving]]
        shake = np.where(moves == 0, rng.uniform(0.3, 0.9, batch), 0.05) / n**0.5
        return points + shake[:, None, None] * rng.normal(size=points.shape)


class _Spheres:
    """The augmented Lagrangian: pressure · M · power + ½ Σ_ij max(0, 1 + u_ij - d_ij²)²."""

    def __init__(self, limit: PowerLimit, contact: Array, pressure: Array) -> None:
        self.limit, self.contact, self.pressure = limit, contact, pressure
        self.reach = contact
        self.wall = np.zeros((), pressure.dtype)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        overlap = self._overlap(points)
        value, gradient, _ = self.limit.squeeze(points, self.pressure, self.wall)
        return value + _half_square(overlap), gradient - 4 * pair_forces(points, overlap)

    def stiffen(self, points: Array, easing: float) -> Array:
        """Update the multipliers, and return the power that the hard packing is heading for."""
        overlap, multipliers = self._overlap(points), self.reach - self.contact
        value, _, wall = self.limit.squeeze(points, self.pressure, self.wall)
        dual = value + _half_square(overlap) - _half_square(multipliers)
        power = (dual + _half_square(overlap - multipliers)) / (self.pressure * points.shape[1])
        # Easing the pressure stiffens the spheres, which keeps the updates from cycling.
        self.pressure = easing * self.pressure
        self.reach, self.wall = self.contact + easing * overlap, easing * wall
        return power

    def _overlap(self, points: Array) -> Array:
        overlap = squared_distances(points, points)
        np.subtract(self.reach, overlap, out=overlap)
        return overlap.clip(0, np.inf, out=overlap)


def _half_square(matrices: Array) -> Array:
    rows = matrices.reshape(*matrices.shape[:-2], 1, -1)
    return (rows @ rows.swapaxes(-1, -2))[..., 0, 0] / 2
