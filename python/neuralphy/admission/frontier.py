"""How far past its experience the controller may go."""

import math

import numpy as np

from neuralphy.arrays import Array

_FASTEST = 0.05  # Growth an interval.
_PACE = 3.0  # Growth an interval for each interval's worth of credit.
_JITTER_COVER = 0.3  # Growth waits until the credit could pay for a swing of this many jitters.
_ADVANCE = 300  # The intervals of allowance that one step may borrow.
_SWING_COST, _MOST_SWINGS = 3.0, 1.5  # In jitters: the loss of a swing, and the widest margin.
_FADE = 1 - 1e-4


class Frontier:
    """The largest size of load that may be tried. It grows only as fast as a mistake can be paid.

    A load's size weighs each class by its peak as well, because a shift toward bursty traffic is
    a step into the unknown too.
    """

    def __init__(self, peak_shares: Array) -> None:
        self._weights = 1 + 2 * np.sqrt(peak_shares)
        self.limit = 0.0
        self.proven = 0.0
        """The largest size that was really offered, and met the targets."""
        self.ended, self.held = 1.0, 30.0
        """Recent sums of the connections that ended and were held. These values are a prior."""

    def contains(self, load: Array) -> bool:
        return bool(load @ self._weights <= self.limit)

    def count_turnover(self, ended: float, held: float) -> None:
        self.ended = 0.99 * self.ended + max(ended, 0)
        self.held = 0.99 * self.held + held

    def prove(self, load: Array, offered: float) -> None:
        """An interval at this expected load met the targets."""
        size = float(load @ self._weights)
        self.limit = max(self.limit, size)
        self.proven = max(_FADE * self.proven, size * max(offered / load.sum(), 1))

    def retreat(self, load: Array) -> None:
        """Widen again from `load`: the loss that held it below the limit has been forgotten."""
        self.limit = self.proven = float(load @ self._weights)

    def widen(self, credit: float, target: float, jitter: float, persistence: float) -> None:
        """`credit` is what may still be lost, in intervals' worth of traffic."""
        credit = max(credit, 0)
        # Going a share d too far loses d² / turnover if a single connection must end first.
        # Twice that is allowed for, because it may be slow to.
        turnover = min(max(self.ended / self.held, 0.001), 0.1)
        budget = credit + _ADVANCE * target
        reach = math.sqrt(turnover / 2 * budget)
        # The link may end just past the largest swing that it has carried. The less a swing past
        # that could be paid for, and the longer swings last, the further below it the mean stays.
        lasting = (1 + max(persistence, 0)) / max(1 - max(persistence, 0), 0.1)
        swings = min(math.log(max(_SWING_COST * jitter * lasting / budget, 1)) / 2, _MOST_SWINGS)
        safe = self.proven / (1 + swings * jitter)
        pace = _PACE * credit**2 / (credit + _JITTER_COVER * jitter)
        growth = min(pace, 0.2 * math.sqrt(turnover), _FASTEST)
        self.limit = min(self.limit * (1 + growth), safe * (1 + min(reach, 1)))
