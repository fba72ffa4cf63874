"""How many cells a connection of each class really offers."""

import math

import numpy as np

from neuralphy.arrays import Array

_MEMORY = 300  # Intervals.
_JITTER_MEMORY = 100
_PRIOR_SPREAD = 2.0  # Of a class's rate, as a multiple of the rate that its peak suggests.
# Evidence, in standard deviations, that the rates have changed. A lull is believed more slowly.
_RISE, _FALL, _LARGEST_FALL = 6.0, 25.0, 2.0


class Rates:
    """A Kalman filter for offered = counts · rates, in cells an interval, that notices a jump."""

    def __init__(self, peaks: Array) -> None:
        self._peaks = peaks
        self.rates: Array = np.zeros(len(peaks))
        self.covariance: Array = np.zeros((len(peaks), len(peaks)))
        self.seen = 0.0
        self.jitter = 0.1
        """The standard deviation of an interval's offered cells, over their mean."""
        self.persistence = 0.0
        """The correlation between the signs of successive surprises."""
        self._rise = self._fall = self._last = 0.0

    def cautious_load(self, counts: Array) -> Array:
        """The cells expected from each class, raised by half the standard error of their sum."""
        return counts * self.rates * (1 + self._doubt(counts) / (2 * float(counts @ self.rates)))

    def update(self, counts: Array, offered: float) -> None:
        if not self.seen:
            self.rates = self._peaks * offered / (counts @ self._peaks)
            self.covariance = np.diag((_PRIOR_SPREAD * self.rates) ** 2)
        self.seen += 1
        expected = counts @ self.rates
        noise = (self.jitter * expected) ** 2
        self.covariance += np.diag((self.jitter * self.rates / _MEMORY) ** 2) * len(counts)
        surprise = (offered - expected) / math.sqrt(self._doubt(counts) ** 2 + noise)
        if self._has_jumped(surprise):
            change = max(abs(offered / expected - 1), self.jitter) * self.rates
            self.covariance += np.outer(change, change) + np.diag(change**2) / 4
        shared = self.covariance @ counts
        gain = shared / (counts @ shared + noise)
        self.rates = np.maximum(self.rates + gain * (offered - expected), self.rates / 4)
        self.covariance -= np.outer(gain, shared)
        share = max(1 / (self.seen + 1), 1 / _JITTER_MEMORY)
        self.jitter = max(self.jitter * math.sqrt(1 + share * (min(surprise**2, 9) - 1)), 1e-4)

    def _doubt(self, counts: Array) -> float:
        return math.sqrt(max(counts @ self.covariance @ counts, 0))

    def _has_jumped(self, surprise: float) -> bool:
        sign = math.copysign(1, surprise)
        self.persistence += (sign * self._last - self.persistence) / min(self.seen + 9, _MEMORY)
        self._last = sign
        # Slow sources have long lulls, in which each interval says little that is new.
        novelty = 1 - max(self.persistence, 0)
        self._rise = max(self._rise + surprise - 1, 0)
        self._fall = max(self._fall + min(-surprise, _LARGEST_FALL) * novelty - 0.75, 0)
        if self._rise < _RISE and self._fall < _FALL:
            return False
        self._rise = self._fall = 0.0
        return True
