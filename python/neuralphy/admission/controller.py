"""The admission controller of Plumbley, "Communications and Neural Networks", section 3."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.admission import bursts
from neuralphy.admission.checks import MAX_CLASSES, amounts, class_index, total
from neuralphy.admission.frontier import Frontier
from neuralphy.admission.guard import Guard
from neuralphy.admission.link import Link
from neuralphy.admission.log import Log
from neuralphy.admission.policies import most_that_fit
from neuralphy.admission.rates import Rates
from neuralphy.admission.simulation import Traffic, simulate
from neuralphy.arrays import Array, Seed
from neuralphy.errors import InputError, finite, positive
from neuralphy.models import Model, Parts
from neuralphy.progress import Progress, silent

# A delay is guarded as if it were a loss, with its target standing for this one.
_DELAY_AS_LOSS = 1e-3
_ROUNDING = 1e-13  # A loss that is found by subtraction may be off by this much.
# The model file's tensors, by the part that holds them.
_RATES = ("rates", "covariance", "seen", "jitter", "persistence")
_FRONTIER = ("limit", "proven", "ended", "held")
_GUARD = ("target", "worst_episode")
_NETWORK = ("weights", "covariance", "event", "floor", "fits")
_HISTORY = ("loads", "losses", "trust", "seen")
_SIGNED = ("weights", "covariance", "persistence")


class Controller(Model):
    """Admits a connection only if the predicted loss, with it added, keeps to the target.

    capacity: what the link carries, in cells a slot.
    peaks: the most cells that one connection of each class sends in a slot.
    target_loss: the share of all offered cells that may be lost.
    target_delay: the mean wait that a cell may have, in slots.
    seed: used by `rehearse` alone; decisions are not random.

    Untrained, it reserves every peak rate. It then admits more, as fast as its unused loss budget
    could cover a mistake. It needs to know neither the buffer's size nor the mean rates.

    >>> controller = Controller(capacity=100, peaks=[30, 5], target_loss=1e-3)
    >>> controller.admit([3, 1], 1), controller.admit([3, 1], 0)
    (True, False)

    The saved tensors are the learned numbers of `Rates` (rates.*), `Frontier` (frontier.*), and
    for each target `Guard`, `LossNetwork` and `History` (loss.*, delay.*). The config is the
    constructor's arguments, `interval` and `peaks_hold`. The account of loss is not saved.
    """

    kind = "admission.controller"

    def __init__(
        self,
        capacity: float,
        peaks: ArrayLike,
        target_loss: float,
        seed: Seed = 0,
        *,
        target_delay: float | None = None,
    ) -> None:
        super().__init__()
        self.capacity = positive("the capacity", capacity)
        self.peaks = amounts("peaks", peaks)
        if not self.peaks.all() or len(self.peaks) > MAX_CLASSES:
            raise InputError(f"peaks must be above zero, for at most {MAX_CLASSES} classes")
        self.target_loss = finite("the target loss", target_loss)
        if not 1e-12 <= self.target_loss < 1:
            raise InputError(f"the target loss is a share from 1e-12 to below 1, not {target_loss}")
        self.target_delay = None if target_delay is None else positive("target_delay", target_delay)
        self._rng = np.random.default_rng(seed)
        shares = self.peaks / self.capacity
        self._rates, self._frontier = Rates(self.peaks), Frontier(shares)
        self._guards = {"loss": Guard(shares, self.target_loss)}
        if self.target_delay:
            self._guards["delay"] = Guard(shares, _DELAY_AS_LOSS)
        self._interval: float | None = None
        self._peaks_hold = True
        self._start_run()

    def admit(self, counts: ArrayLike, kind: int) -> bool:
        """Whether one more connection of class `kind` may join `counts`, those of each class."""
        joined = amounts("counts", counts, len(self.peaks))
        joined[class_index(kind, len(joined))] += 1
        admitted = self._fits(joined)
        self._in_charge = True
        self._granted += admitted
        return admitted

    def fits(self, counts: ArrayLike) -> bool:
        """Whether `counts` lies in the admitted region. Unlike `admit`, this is not a request."""
        return self._fits(amounts("counts", counts, len(self.peaks)))

    def observe(
        self,
        counts: ArrayLike,
        offered: ArrayLike,
        lost: ArrayLike,
        delay: float | None = None,
        slots: float | None = None,
    ) -> None:
        """Learn from one interval: its connections, and its cells, in all or for each class.

        `delay`, the mean wait in slots, is needed with a delay target. Intervals are taken to be
        equally long unless `slots` gives their lengths.
        """
        counts = amounts("counts", counts, len(self.peaks))
        offered = total("offered", offered, len(counts))
        losses = self._losses(offered, total("lost", lost, len(counts)), delay)
        if slots is not None:
            self._interval = self._interval or positive("slots", slots)
            offered = offered * self._interval / positive("slots", slots)
        self._count_turnover(float(counts.sum()))
        if not offered:
            return
        load = None
        if counts.any():
            self._rates.update(counts, offered)
            load = counts * self._rates.rates
        for guard, loss in zip(self._guards.values(), losses, strict=True):
            predicted = guard.network.fits
            guard.observe(load, offered, loss, self._rates.jitter, liable=self._in_charge)
            if predicted and not guard.network.fits and load is not None:
                self._frontier.retreat(load)
        if load is None:
            return
        met = all(loss <= g.target for g, loss in zip(self._guards.values(), losses, strict=True))
        if met:
            self._frontier.prove(load, offered)
        elif counts @ self.peaks <= self.capacity:
            self._peaks_hold = False
        tightest = min(self._guards.values(), key=lambda guard: guard.credit)
        rates = self._rates
        self._frontier.widen(tightest.credit, tightest.target, rates.jitter, rates.persistence)

    def train(self, log: Log, slots: float | None = None, progress: Progress = silent) -> None:
        """Learn beforehand from a log. Its loss is not charged to the run that follows."""
        self._start_run()
        for row in range(len(log)):
            delay = None if log.delay is None else log.delay[row]
            self.observe(log.counts[row], log.offered[row], log.lost[row], delay, slots)
            progress((row + 1) / len(log))
        self._start_run()

    def rehearse(self, link: Link, traffic: Traffic | Sequence[Traffic]) -> Log:
        """Learn beforehand on a model of the link and its traffic. Returns that run."""
        log = simulate(self, link, traffic, self._rng)
        self._start_run()
        return log

    def predicted_loss(self, counts: ArrayLike) -> float:
        """The share of cells lost with these connections; NaN with no recent loss to go by."""
        counts = amounts("counts", counts, len(self.peaks))
        network = self._guards["loss"].network
        if not counts.any() or self._peaks_fit(counts):
            return 0.0
        if not network.fits:
            return math.nan
        return min(math.exp(network.predict(counts * self._rates.rates)[0]), 1.0)

    def resumed_from(self, saved: "Controller") -> "Controller":
        """A copy of `saved`, which must have been made for our link and targets."""
        tensors, config = saved.parts()
        ours = self.parts()[1]
        for name in ("capacity", "peaks", "target_loss", "target_delay"):
            # `facts` prints four digits, and people copy them from there.
            mine, theirs = (np.ravel(settings[name] or 0) for settings in (ours, config))
            if mine.shape != theirs.shape or not np.allclose(mine, theirs, rtol=1e-3, atol=0):
                raise InputError(f"{saved.name} has the {name} {config[name]}, not {ours[name]}")
        return self.from_parts(tensors, config)

    def facts(self) -> dict[str, str]:
        delay = {"target delay": f"{self.target_delay:g} slots"} if self.target_delay else {}
        none = np.zeros_like(self.peaks)
        limits = (f"{most_that_fit(self, none, kind):,}" for kind in range(len(none)))
        return {
            "capacity": f"{self.capacity:g} cells a slot",
            "peaks": ", ".join(f"{peak:.4g}" for peak in self.peaks),
            "target loss": f"{self.target_loss:g}",
            **delay,
            "intervals learned": f"{self._rates.seen:,.0f}",
            "admits of each class alone": ", ".join(limits),
        }

    def parts(self) -> Parts:
        tensors = {key: np.array(getattr(owner, name), float) for key, owner, name in self._state()}
        return tensors, {
            "capacity": self.capacity,
            "peaks": self.peaks.tolist(),
            "target_loss": self.target_loss,
            "target_delay": self.target_delay,
            "interval": self._interval,
            "peaks_hold": self._peaks_hold,
        }

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "Controller":
        arguments = config["capacity"], config["peaks"], config["target_loss"]
        controller = cls(*arguments, target_delay=config["target_delay"])
        controller._interval = config["interval"] and positive("interval", config["interval"])
        controller._peaks_hold = bool(config["peaks_hold"])
        for key, owner, name in controller._state():
            tensor = tensors[key].astype(float)
            if tensor.shape != np.shape(getattr(owner, name)):
                raise InputError(f"{key} has the wrong shape, {tensor.shape}")
            if name not in _SIGNED and (tensor < 0).any():
                raise InputError(f"{key} is negative")
            setattr(owner, name, tensor if tensor.ndim else float(tensor))
        controller._start_run()
        return controller

    def _state(self) -> list[tuple[str, object, str]]:
        """The key, the owner and the attribute of each learned number."""
        owners: list[tuple[str, object, tuple[str, ...]]]
        owners = [("rates", self._rates, _RATES), ("frontier", self._frontier, _FRONTIER)]
        for key, guard in self._guards.items():
            owners += [
                (key, guard, _GUARD),
                (f"{key}.network", guard.network, _NETWORK),
                (f"{key}.history", guard.network.history, _HISTORY),
            ]
        return [(f"{key}.{name}", owner, name) for key, owner, names in owners for name in names]

    def _start_run(self) -> None:
        # Until the first request, what is observed was admitted by someone else.
        self._in_charge = False
        self._granted, self._held = 0, 0.0
        for guard in self._guards.values():
            guard.open_account()

    def _peaks_fit(self, counts: Array) -> bool:
        # Where the peaks have proved wrong, one connection is still let in, to learn from.
        return bool(
            counts @ self.peaks <= self.capacity and (self._peaks_hold or counts.sum() <= 1)
        )

    def _fits(self, counts: Array) -> bool:
        if self._peaks_fit(counts):
            return True
        if not self._rates.seen:
            return False
        load = self._rates.cautious_load(counts)
        return (
            self._frontier.contains(load)
            and all(guard.allows(load) for guard in self._guards.values())
            and self._survives_a_burst(counts, load)
        )

    def _survives_a_burst(self, counts: Array, load: Array) -> bool:
        """Whether the savings could pay for a long overflow, or one is too unlikely to matter."""
        shares = self.peaks / self.capacity
        overflow = bursts.usual_overflow(shares, load, self._rates)
        if not self._peaks_hold or bursts.can_pay(overflow, self._guards["loss"]):
            return True
        if self._interval is None:
            return False
        means = load / (self._interval * self.capacity)
        return bursts.is_unlikely(shares, counts, means, self.target_loss)

    def _losses(self, offered: float, lost: float, delay: float | None) -> list[float]:
        """What each guard is to book."""
        if not -_ROUNDING * offered <= lost <= (1 + _ROUNDING) * offered:
            raise InputError(
                "cell counts must not be negative, nor more be lost than offered; "
                f"offered is {offered:g} and lost is {lost:g}"
            )
        loss = lost / offered if lost > _ROUNDING * offered else 0.0
        if self.target_delay is None:
            return [loss]
        if delay is None or finite("delay", delay) < 0:
            raise InputError(f"a delay target needs each interval's delay, zero or more: {delay}")
        return [loss, _DELAY_AS_LOSS * delay / self.target_delay]

    def _count_turnover(self, held: float) -> None:
        if self._in_charge and self._held:
            self._frontier.count_turnover(self._held + self._granted - held, self._held)
        self._granted, self._held = 0, held
