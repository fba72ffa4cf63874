"""What a sweep measures, and the work that one worker does on it."""

import functools
import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.errors import InputError


class Trial(ABC):
    """A random experiment on independent units: symbols, blocks, frames or packets."""

    unit: ClassVar[str]
    default_limit: ClassVar[int]
    """The units after which a point stops, if it has too few errors."""
    name: str
    metrics: tuple[str, ...]
    batch: int
    """How many units are drawn from one seed."""
    setting: str
    """The channel, in words."""
    bits = 1
    """The bits a unit, which bound its GMI."""
    ebn0_over_snr: float | None = None
    """As a ratio, for a trial that carries information bits."""
    shannon_db: float | None = None
    """The least SNR at which white noise allows the trial's rate, if it has a code."""

    @abstractmethod
    def run(
        self, snr_db: float, count: int, rng: np.random.Generator
    ) -> tuple[int, dict[str, Array]]:
        """The number of units in error, and each metric's loss for each unit.

        A loss is a share in error, the share of the bits that GMI lacks, or a squared error.
        Losses of zero may be left out.
        """

    @abstractmethod
    def identity(self) -> object:
        """Plain values that differ between any two trials whose results may differ."""

    def theory(self, metric: str, snr_db: Array) -> Array | None:
        """The exact curve, if one is known."""
        return None

    def _choose(self, wanted: Sequence[str] | str, offered: Sequence[str]) -> tuple[str, ...]:
        chosen = tuple(dict.fromkeys([wanted] if isinstance(wanted, str) else wanted))
        if not chosen or not set(chosen) <= set(offered):
            raise InputError(
                f"{self.name} can be measured by {', '.join(offered)}; "
                f"not by {', '.join(sorted(set(chosen) - set(offered))) or 'nothing'}"
            )
        return chosen


@dataclass(frozen=True)
class Task:
    """Some consecutive batches of one point.

    A batch's random numbers depend on the seed, the SNR and the batch's number alone. So neither
    the workers nor the cut into tasks can change a result, and compared trials share their noise.
    """

    pickled_trial: bytes
    snr_db: float
    seed: int
    limit: int
    batches: range
    enough_errors: int

    def run(self) -> tuple[Array, float]:
        """The seconds a batch took, after a row for each batch.

        A row holds the units, the errors, and each metric's sum of losses and of their squares.
        """
        trial = _unpickled(self.pickled_trial)
        snr_key = int(np.float64(self.snr_db).view(np.uint64))
        rows, errors = [], 0
        with one_thread():
            start = time.perf_counter()
            for number in self.batches:
                seeds = np.random.SeedSequence(self.seed, spawn_key=(snr_key, number))
                count = min(trial.batch, self.limit - number * trial.batch)
                wrong, losses = trial.run(self.snr_db, count, np.random.default_rng(seeds))
                values = (losses[metric].astype(float) for metric in trial.metrics)
                rows.append([count, wrong, *(s for x in values for s in (x.sum(), (x * x).sum()))])
                errors += wrong
                if errors >= self.enough_errors:
                    break
        return np.array(rows, float), (time.perf_counter() - start) / len(rows)


@functools.lru_cache(maxsize=4)
def _unpickled(pickled: bytes) -> Trial:
    # These bytes come from the sweep's own process, never from a file.
    return pickle.loads(pickled)
