"""The recent intervals that the loss network learns from."""

import math

import numpy as np

from neuralphy.arrays import Array

WINDOW = 2048
_FADE = 1 - 1 / 1000
# Two CUSUM tests look for a loss that is this many times above, or below, the prediction. One
# interval adds only so much evidence, because a single burst is no change.
_FACTOR = 2.5
_MOST_EVIDENCE = (2.0, 0.5)
_ALARM = 7.0
_TRUST_BEFORE_A_CHANGE = 0.05


class History:
    """A ring of loads and losses. Trust in each fades, and falls when the traffic changes."""

    def __init__(self, classes: int) -> None:
        self.loads: Array = np.zeros((WINDOW, classes))
        self.losses: Array = np.zeros(WINDOW)
        self.trust: Array = np.zeros(WINDOW)
        self.seen = 0.0
        self._evidence = np.zeros(2)
        self._since = np.zeros(2)

    def add(self, load: Array, loss: float) -> None:
        row = int(self.seen) % WINDOW
        self.seen += 1
        self.trust *= _FADE
        self.loads[row], self.losses[row], self.trust[row] = load, loss, 1

    def filled(self) -> tuple[Array, Array, Array]:
        rows = slice(int(self.seen))
        return self.loads[rows], self.losses[rows], self.trust[rows]

    def notices_change(self, expected: float, happened: float, quiet_weight: float) -> bool:
        """Weigh the newest interval, given as a number of loss events and its prediction."""
        weight = happened * math.log(_FACTOR)
        worse, better = weight - (_FACTOR - 1) * expected, (1 - 1 / _FACTOR) * expected - weight
        news = worse, quiet_weight * better
        self._evidence = np.maximum(self._evidence + np.minimum(news, _MOST_EVIDENCE), 0)
        self._since = np.where(self._evidence > 0, self._since + 1, 0)
        if self._evidence.max() < _ALARM:
            return False
        ages = (self.seen - 1 - np.arange(WINDOW)) % WINDOW
        self.trust[ages >= self._since[self._evidence.argmax()]] *= _TRUST_BEFORE_A_CHANGE
        self._evidence[:] = 0
        return True
