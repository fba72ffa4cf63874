"""Holding one target over a whole run: a network's prediction, and an account of what happened."""

import math

from neuralphy.admission.network import LossNetwork
from neuralphy.arrays import Array

# The loss aimed at, in targets: deep in debt, with nothing saved, and with the reserve saved.
_LOWEST_AIM, _FIRST_AIM, _HIGHEST_AIM = 0.05, 0.3, 0.88
_LEAST_RESERVE, _MOST_CREDIT, _MOST_DEBT = 20, 5000, 20_000  # In intervals' allowances.
# The reserve also covers this many of the worst recent episode, and of the typical loss event,
# and a share of all that has been earned.
_RESERVE_EPISODES, _RESERVE_EVENTS, _RESERVE_SHARE = 2, 8, 0.06
_LEAST_FILL = 0.3
_MOST_DOUBT = math.log(20)


class Guard:
    """Says which loads keep the loss at or under `target`.

    Every interval earns target × offered cells, and spends the lost ones. The balance sets the
    loss that is aimed at, so a wrong prediction or a sudden change is paid back, and a reserve
    is saved against the next.
    """

    def __init__(self, peak_shares: Array, target: float) -> None:
        self.target = target
        self.network = LossNetwork(peak_shares, target)
        self.worst_episode = 0.0
        """The most lately spent in one run of bad intervals, in intervals' worth of traffic."""
        self.open_account()

    def open_account(self) -> None:
        self._balance = self._usual_offer = self._episode = self._intervals = 0.0
        self._fill = 1.0
        self._ceiling = _FIRST_AIM * self.target

    @property
    def credit(self) -> float:
        """What may still be lost, in intervals' worth of traffic; negative in debt."""
        return self._balance / self._usual_offer if self._usual_offer else 0.0

    def allows(self, load: Array) -> bool:
        return not self.network.fits or self._feared_loss(load) <= self._ceiling

    def observe(
        self, load: Array | None, offered: float, loss: float, jitter: float, liable: bool
    ) -> None:
        """Book an interval, and learn from it if it has a `load`. Only if `liable` is debt kept."""
        self._intervals += 1
        self._usual_offer += (offered - self._usual_offer) * max(1 / self._intervals, 0.02)
        allowance = self.target * self._usual_offer
        balance = min(self._balance + (self.target - loss) * offered, _MOST_CREDIT * allowance)
        self._balance = max(balance, -_MOST_DEBT * allowance if liable else 0.0)
        if liable:
            self._episode = max(0.9 * self._episode + loss - self.target, 0)
            self.worst_episode = max(0.999 * self.worst_episode, self._episode)
        if load is not None:
            self.network.learn(load, loss, self.worst_episode, jitter)
            if self.network.fits:
                self._fill += 0.02 * (
                    min(self._feared_loss(load) / self._ceiling, 1.5) - self._fill
                )
        self._set_ceiling()

    def _feared_loss(self, load: Array) -> float:
        log_loss, variance = self.network.predict(load)
        # The mean of a log-normal estimate; bounded, or an unknown mix could never be tried.
        return math.exp(log_loss + min(variance / 2, math.sqrt(variance), _MOST_DOUBT))

    def _set_ceiling(self) -> None:
        reserve = (
            self.target * (_LEAST_RESERVE + _RESERVE_SHARE * min(self._intervals, _MOST_CREDIT))
            + _RESERVE_EPISODES * self.worst_episode
            + _RESERVE_EVENTS * self.network.event
        )
        saved = min(self.credit / min(reserve, _MOST_CREDIT * self.target), 1)
        aim = max(_FIRST_AIM + (_HIGHEST_AIM - _FIRST_AIM) * saved, _LOWEST_AIM)
        # The link is not always full, so the average loss is only a share of the ceiling.
        fill = min(max(self._fill, 1 - (1 - _LEAST_FILL) * saved), 1)
        self._ceiling = self.target * aim / fill
