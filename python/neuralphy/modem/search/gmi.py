"""Points and labels together, for the highest generalised mutual information."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.modem import quadrature
from neuralphy.modem.base import bits_for
from neuralphy.modem.search.geometry import (
    energies,
    squared_distances,
    squared_gaps,
    typical_energy,
)
from neuralphy.modem.search.labels import gray_layout, label_signs
from neuralphy.modem.search.optimise import Ranked, fittest, hop, stage
from neuralphy.modem.search.power import PowerLimit, descend_within
from neuralphy.progress import Progress

_STEPS = 50
_CACHED_COST = 1 << 22  # Candidates are taken in groups whose arrays stay small.
_WORK = 1e9  # Multiplications for one step of every candidate in the search.


def highest_gmi(
    m: int, n: int, n0: float, limit: PowerLimit, rng: np.random.Generator, progress: Progress
) -> Array:
    """Points (M, N) in label order.

    Most good designs are mirrored in every axis, with a bit for each sign, so the search starts
    among those, where it is several times cheaper. It then goes on with no symmetry.
    """
    mirrors = min(n, bits_for(m) - 1)
    layouts = limit.fit(np.array([gray_layout(m, n, rng) for _ in range(16)]))
    mirrored = _Search(m, n, n0, mirrors, limit, rng).run(layouts, _WORK, stage(progress, 0, 0.5))
    found = _Search(m, n, n0, 0, limit, rng).run(mirrored, _WORK / 2, stage(progress, 0.5, 0.9))
    return polish(np.concatenate([found[:2], mirrored[:1]]), n0, limit)


def polish(candidates: Array, n0: float, limit: PowerLimit) -> Array:
    """The best of the candidates (count, M, N), after descent on a fine rule."""
    _, m, n = candidates.shape
    loss = Shortfall(m, n, n0, 0, 256 if n <= 2 else int(np.clip(2**19 // m, 512, 8192)))
    steps = int(np.clip(1e10 / loss.cost, 20, 1000))
    best = fittest([descend_within(limit, loss, candidates, steps // 4)], 1)[0]
    return descend_within(limit, loss, best, steps)[0][0]


class Shortfall:
    """The log of (bits - GMI) in white noise, and its gradient.

    A candidate holds the first M / 2^mirrors points; the rest are their mirror images. All points
    share the noise nodes z_k, so the likelihood of x_j given x_i + z_k splits into
    exp(-|x_i - x_j|²/n0) · exp(2 z_k·x_j/n0), times a factor that cancels from every LLR.
    The M²K exponentials thus become one matrix product.
    """

    def __init__(self, m: int, n: int, n0: float, mirrors: int, nodes: int) -> None:
        spacing = n / 2 / typical_energy(m, n)  # Squared, as all distances here.
        # With less noise than this the nodes would meet no error, or the factors would overflow.
        self.n0 = max(n0, spacing / 30, 4e-4 * n)
        # GMI likes to merge some points, which would make uncoded symbols undecidable.
        self.least_gap = spacing / 100
        noise, self.weights = quadrature.gaussian(n, 1, nodes if n > 1 else 32)
        self.tilts = noise[0] * np.sqrt(2 / self.n0)
        self.images = np.ones((1 << mirrors, 1, n))
        self.images[:, 0, :mirrors] = -label_signs(1 << mirrors)
        signs = label_signs(m)
        agree = signs[: m >> mirrors, :, None] == signs.T
        # For each sent point: all points, then those that share each of its bits.
        self.sets = np.concatenate([np.ones_like(agree[:, :1]), agree], axis=1)
        self.powers = np.array([signs.shape[1], *[-1] * signs.shape[1]]) / len(agree)
        self.cost = self.sets.size * (len(self.weights) + 20) + 30 * self.sets[..., 0].size * len(
            self.weights
        )

    def unfold(self, candidates: Array) -> Array:
        batch, _, n = candidates.shape
        return (candidates[:, None] * self.images).reshape(batch, -1, n)

    def __call__(self, candidates: Array) -> tuple[Array, Array]:
        size = max(1, _CACHED_COST // self.cost)
        # A wild trial step may overflow, and is then rejected for its loss of NaN.
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            parts = [self._some(candidates[i : i + size]) for i in range(0, len(candidates), size)]
        values, gradients = zip(*parts, strict=True)
        return np.concatenate(values), np.concatenate(gradients)

    def _some(self, candidates: Array) -> tuple[Array, Array]:
        batch, sent, n = candidates.shape
        points = self.unfold(candidates)
        m = points.shape[1]
        gaps = squared_distances(candidates, points)
        near = np.exp(-np.minimum(gaps / self.n0, 80)) * (gaps < 80 * self.n0)
        tilted = np.exp(points @ self.tilts.T)
        members = (near[:, :, None] * self.sets).reshape(batch, -1, m)
        sums = members @ tilted
        powers = np.tile(self.powers, sent)
        crowding = np.maximum(1 - gaps / self.least_gap, 0)
        crowding[:, range(sent), range(sent)] = 0
        nats = np.log(sums) @ self.weights @ powers
        penalty = energies(crowding).sum(axis=1) / sent

        by_sum = np.divide(np.outer(powers, self.weights), sums, out=sums)
        by_member = (by_sum @ tilted.swapaxes(1, 2)).reshape(batch, sent, -1, m)
        # Only pairs too far apart to count overflow, but zero times infinity would be NaN.
        by_member.clip(-1e100, 1e100, out=by_member)
        by_gap = np.einsum("bisj,bisj->bij", by_member, members.reshape(by_member.shape)) / -self.n0
        by_tilt = (members.swapaxes(1, 2) @ by_sum * tilted) @ self.tilts
        nats = np.maximum(nats, 1e-300)[:, None, None]
        by_gap = by_gap / nats - crowding * (2 / (sent * self.least_gap))
        gradient = by_tilt / nats + 2 * (by_gap.sum(axis=1)[..., None] * points)
        gradient -= 2 * by_gap.swapaxes(1, 2) @ candidates
        gradient[:, :sent] += 2 * (by_gap.sum(axis=2)[..., None] * candidates - by_gap @ points)
        folded = (gradient.reshape(batch, -1, sent, n) * self.images).sum(axis=1)
        return np.log(nats[:, 0, 0] / np.log(2)) + penalty, folded


class _Search:
    def __init__(
        self, m: int, n: int, n0: float, mirrors: int, limit: PowerLimit, rng: np.random.Generator
    ) -> None:
        self.loss = Shortfall(m, n, n0, mirrors, 36 if n <= 2 else 64 * min(n, 8))
        self.limit, self.rng, self.sent = limit, rng, m >> mirrors
        self.spacing = np.sqrt(n / 2 / typical_energy(m, n))

    def run(self, starts: Array, work: float, progress: Progress) -> Array:
        candidates = min(work / self.loss.cost, 25 * self.sent)
        chains = int(np.clip(candidates / 25, 2, 12))
        rounds = max(1, int(candidates / chains))
        starts = starts[: 4 * chains, : self.sent]
        starts = starts + self.rng.normal(0, 0.05 * self.spacing, starts.shape)
        # A layout has much further to go than a disturbed optimum has.
        steps = int(min(3 * _STEPS, 10 * work / (len(starts) * self.loss.cost)))
        starts, _ = descend_within(self.limit, self.loss, starts, steps)
        found, _ = hop(
            starts, self.relax, self.disturb, rounds, chains, 0.02 / self.sent, self.rng, progress
        )
        return self.loss.unfold(found)

    def relax(self, candidates: Array) -> Ranked:
        return descend_within(self.limit, self.loss, candidates, _STEPS)

    def disturb(self, candidates: Array) -> Array:
        """Swap the labels of near points, move a point beside a like label, or shake a region."""
        rng, sent = self.rng, self.sent
        for points, gaps in zip(candidates, squared_gaps(candidates), strict=True):
            chosen, move = rng.integers(sent), rng.integers(4)
            near = np.argsort(gaps[chosen])[: min(sent - 1, 6)]
            if move == 0:
                other = rng.choice(near)
                points[[chosen, other]] = points[[other, chosen]]
            elif move == 1:
                points[chosen] = points[chosen ^ 1 << rng.integers(bits_for(sent))]
            elif move == 2:
                region = np.append(near[: rng.integers(1, len(near) + 1)], chosen)
                partners = region ^ 1 << rng.integers(bits_for(sent))
                points[region], points[partners] = points[partners], points[region]
            else:
                points[near] += rng.normal(0, 0.7 * self.spacing, points[near].shape)
        return candidates + rng.normal(0, 0.08 * self.spacing, candidates.shape)
