"""Finding where a stream repeats itself, as the start of a frame does."""

import math

import numpy as np

from neuralphy.arrays import Array
from neuralphy.ofdm.framing.base import Framing
from neuralphy.ofdm.reception.history import History
from neuralphy.ofdm.reception.maths import TINY, power

_FALSE_ALARMS = 3e-4  # For each window of noise. They cost only time.
_FALL = 0.7
_STRETCH = 1 << 15


class Detector:
    """Proposes the starts of frames, to within a fraction of a symbol.

    The score is the correlation of a window with the one fft_len / 2 later (Schmidl and Cox), at
    every `hop` samples. A steady tone or DC would hold that high, so it counts only where it
    falls again, and is also taken behind a notch at each window's strongest frequency.
    """

    def __init__(self, framing: Framing) -> None:
        layout = framing.layout
        self.lag = layout.fft_len // 2
        self.span = framing.periodic_words * layout.symbol_len
        self._hop = max(hop for hop in range(1, self.lag // 4 + 1) if self.lag % hop == 0)
        self._window = (self.span - self.lag) // self._hop
        self._reach = self._window // 2
        self._threshold = -math.expm1(math.log(_FALSE_ALARMS) / (self._window * self._hop))
        self.behind = self._reach * self._hop + 1
        self.ahead = (2 * self._window + self._reach) * self._hop + self.lag + 1
        self.position = -self._reach * self._hop

    def scan(self, history: History, end: int) -> Array:
        """The starts from `position` to about `end`. It reads `ahead` samples past that."""
        found = [np.empty(0, np.int64)]
        while (hops := min(end - self.position, _STRETCH) // self._hop) > 0:
            stop = self.position + hops * self._hop
            scores = self._scores(history.between(self.position - self.behind, stop + self.ahead))
            found.append(self.position + self._hop * self._peaks(scores, hops))
            self.position = stop
        return np.concatenate(found)

    def _scores(self, x: Array) -> Array:
        lag, n = self.lag, len(x) - 2
        back = x[1:-1].conj()
        own, neighbour = self._sums(back * x[1:-1]).real, self._sums(back * x[2:])
        early, plain, late = (
            self._sums(back[: n - lag] * x[lag + shift : n + shift]) for shift in range(3)
        )
        count = len(plain)
        energy = (own[:count] + own[-count:]) / 2 + TINY
        # The same sums for x[n] - a x[n - 1], where a predicts each sample from the last.
        a = (neighbour[:count] + neighbour[-count:]) * (0.5 / energy)
        predicted = power(a)
        notched = (1 + predicted) * plain - a.conj() * late - a * early
        left = energy * np.maximum(1 - predicted, 1e-4)
        return np.maximum(self._falling(plain, energy), self._falling(notched, left))

    def _sums(self, products: Array) -> Array:
        hops = products.reshape(-1, self._hop) @ np.ones(self._hop, np.complex64)
        count = len(hops) - self._window + 1
        sums = hops[:count].copy()
        for shift in range(1, self._window):
            sums += hops[shift : shift + count]
        return sums

    def _falling(self, correlation: Array, energy: Array) -> Array:
        scores = np.square(np.minimum(np.abs(correlation) / energy, 1))
        now, later = scores[: -self._window], scores[self._window :]
        return now * (later < _FALL * now)

    def _peaks(self, scores: Array, hops: int) -> Array:
        reach = self._reach
        high = np.flatnonzero(scores[reach : reach + hops] > self._threshold)
        around = scores[high[:, None] + np.arange(2 * reach + 1)]
        return high[around.argmax(axis=1) == reach]
