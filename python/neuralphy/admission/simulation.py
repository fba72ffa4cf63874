"""Connections that come and go on a link, under an admission policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.admission.checks import MAX_CLASSES, amounts
from neuralphy.admission.link import Link
from neuralphy.admission.log import Log
from neuralphy.admission.sources import Source
from neuralphy.arrays import Array, Seed
from neuralphy.errors import InputError, integer, positive
from neuralphy.progress import Progress, silent

MAX_INTERVALS = 10**7
MAX_REQUESTS = 10_000
ANY_PLACE = 2**40


class Policy(Protocol):
    """An admission rule that `simulate` can run: `Controller` or a classical one."""

    def admit(self, counts: ArrayLike, kind: int) -> bool: ...

    def fits(self, counts: Array) -> bool: ...

    def observe(
        self, counts: ArrayLike, offered: float, lost: float, delay: float, slots: float
    ) -> None: ...


def checked_requests(requests: Sequence[float], sources: Sequence[Source]) -> Array:
    classes = integer("the number of classes", len(sources), 1, MAX_CLASSES)
    rates = amounts("requests", requests, classes)
    if rates.sum() > MAX_REQUESTS:
        raise InputError(f"at most {MAX_REQUESTS:,} requests at a time can be simulated")
    return rates


@dataclass(frozen=True)
class Traffic:
    """`intervals` intervals of steady demand.

    Before each, every connection ends with probability `ending`, and a Poisson number of requests
    arrives, in random order: `requests[k]` on average for the class that sends `sources[k]`.
    """

    sources: Sequence[Source]
    requests: Sequence[float]
    intervals: int = 3000
    ending: float = 0.05

    def __post_init__(self) -> None:
        checked_requests(self.requests, self.sources)
        intervals = integer("intervals", self.intervals, 1, MAX_INTERVALS)
        object.__setattr__(self, "intervals", intervals)
        if positive("ending", self.ending) > 1:
            raise InputError(f"ending is a probability, and cannot be {self.ending:g}")


def simulate(
    policy: Policy,
    link: Link,
    traffic: Traffic | Sequence[Traffic],
    seed: Seed = 0,
    continuous: bool = False,
    progress: Progress = silent,
) -> Log:
    """Run `policy` from an empty link, through one kind of traffic or several in turn.

    Each interval starts with an empty queue, and each connection at a random place in its trace.
    If `continuous`, both go on from where they were. A seed gives every policy the same requests.
    """
    phases = [traffic] if isinstance(traffic, Traffic) else traffic
    if len({len(phase.sources) for phase in phases}) != 1:
        raise InputError("every phase of the traffic must have the same number of classes")
    demand, rng = np.random.default_rng(seed).integers(2**63, size=2)
    demand, rng = np.random.default_rng(demand), np.random.default_rng(rng)
    total = sum(phase.intervals for phase in phases)
    places = [np.empty(0, np.int64) for _ in phases[0].sources]
    counts, measured = np.empty((total, len(places)), np.int64), np.empty((total, 3))
    backlog = 0.0
    for row, phase in enumerate(each for each in phases for _ in range(each.intervals)):
        places = [each[rng.random(len(each)) >= phase.ending] for each in places]
        counts[row] = _admitted(policy, [len(each) for each in places], phase, demand)
        arrivals = np.zeros(link.interval)
        for kind, source in enumerate(phase.sources):
            old = places[kind] + link.interval if continuous else places[kind][:0]
            new = rng.integers(ANY_PLACE, size=counts[row, kind] - len(old))
            places[kind] = np.concatenate([old, new])
            arrivals += source.arrivals(places[kind], link.interval)
        lost, delay, backlog = link.carry(arrivals, backlog if continuous else 0.0)
        offered = float(arrivals.sum())
        measured[row] = offered, lost, delay
        policy.observe(counts[row], offered, lost, delay, link.interval)
        progress((row + 1) / total)
    return Log(counts, *measured.T)


def _admitted(
    policy: Policy, staying: list[int], phase: Traffic, rng: np.random.Generator
) -> Array:
    counts = np.array(staying)
    for kind in rng.permutation(np.repeat(range(len(counts)), rng.poisson(phase.requests))):
        counts[kind] += policy.admit(counts, kind)
    return counts
