"""The classical admission rules, which the controller is compared with."""

import bisect
import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.admission.link import Link
from neuralphy.admission.log import Log
from neuralphy.admission.simulation import Policy, Traffic, simulate
from neuralphy.admission.sources import Source
from neuralphy.arrays import Array
from neuralphy.progress import Progress, silent


class _FixedRule:
    def fits(self, counts: Array) -> bool:
        """Whether the rule allows these connections."""
        raise NotImplementedError

    def admit(self, counts: ArrayLike, kind: int) -> bool:
        joined = np.array(counts)
        joined[kind] += 1
        return self.fits(joined)

    def observe(
        self, counts: ArrayLike, offered: float, lost: float, delay: float = 0, slots: float = 0
    ) -> None:
        """A fixed rule learns nothing."""


class PeakRate(_FixedRule):
    """Reserves every connection's peak, and so never loses a cell."""

    def __init__(self, capacity: float, sources: Sequence[Source]) -> None:
        self._capacity = capacity
        self._peaks = np.array([source.peak for source in sources])

    def fits(self, counts: Array) -> bool:
        return bool(counts @ self._peaks <= self._capacity)


class EquivalentCapacity(_FixedRule):
    """Takes the total rate as Gaussian, and lets it exceed the capacity with probability
    `target_loss`. It is told each class's true mean and variance, and ignores the buffer."""

    def __init__(self, capacity: float, sources: Sequence[Source], target_loss: float) -> None:
        self._capacity = capacity
        self._moments = np.array([(source.mean, source.variance) for source in sources])
        self._deviations = -NormalDist().inv_cdf(target_loss)

    def fits(self, counts: Array) -> bool:
        mean, variance = counts @ self._moments
        return bool(mean + self._deviations * math.sqrt(variance) <= self._capacity)


class FixedLimit(_FixedRule):
    """Allows `limit` connections, of whatever class."""

    def __init__(self, limit: int) -> None:
        self.limit = limit

    def fits(self, counts: Array) -> bool:
        return bool(counts.sum() <= self.limit)


def most_that_fit(policy: Policy, counts: Array, kind: int) -> int:
    """How many connections of class `kind` the policy would let join `counts`."""
    one = np.eye(len(counts))[kind]
    return bisect.bisect(range(1, 2**30), False, key=lambda n: not policy.fits(counts + n * one))


def best_fixed_limit(
    link: Link,
    traffic: Traffic | Sequence[Traffic],
    target_loss: float,
    target_delay: float | None = None,
    seed: int = 0,
    continuous: bool = False,
    progress: Progress = silent,
) -> tuple[FixedLimit, Log]:
    """The highest limit that meets the targets over the whole run, in hindsight, and its run."""
    phases = [traffic] if isinstance(traffic, Traffic) else traffic
    lightest = min(source.mean for phase in phases for source in phase.sources)
    runs: dict[int, Log] = {}
    good, bad = 0, math.ceil(2 * link.capacity / lightest / (1 - target_loss)) + 1
    rounds = bad.bit_length()
    while bad - good > 1:
        limit = (good + bad) // 2
        run = runs[limit] = simulate(FixedLimit(limit), link, phases, seed, continuous)
        met = run.loss <= target_loss and not run.mean_delay > (target_delay or math.inf)
        good, bad = (limit, bad) if met else (good, limit)
        progress(len(runs) / rounds)
    best = FixedLimit(good)
    return best, runs.get(good) or simulate(best, link, phases, seed, continuous)
