"""The network that predicts a link's loss from its load, and learns from each interval."""

import math

import numpy as np

from neuralphy.admission.history import History
from neuralphy.arrays import Array

# The prior, as standard deviations of log weights: of the capacity, of all classes' burstiness
# together, and of each class's own. A class's burstiness starts in proportion to its peak.
_CAPACITY_SPREAD, _COMMON_SPREAD, _CLASS_SPREAD = 0.5, 1.5, 1.2
_BURSTINESS_A_PEAK = 0.03
_HEADROOM = 1.3  # The capacity's prior, over the most that has been carried.
# Loss cannot rise more sharply with the load than whole intervals swing about it: a Gaussian's
# tail, three deviations out, falls by e in a third of one. A few losses would suggest a cliff.
_SPREAD_A_SWING = 1 / 3
_KNEE = 3  # In targets. Above it an error counts by its ratio, so overloads do not rule the fit.
_YOUNG, _REFIT_EVERY = 200, 8  # Intervals.


def forward(weights: Array, loads: Array, floor: float = 0.0) -> tuple[Array, Array]:
    """The log of the loss at loads (..., classes), and its slope along each weight.

    `weights` are the logs of a capacity c and of each class's burstiness b. Two hidden units give
    the mean m = Σ load / c and the spread s = √(Σ b load / c) of the traffic. The output unit,
    softplus((m - 1) / s) · s / m, is the share that overflows: it grows exponentially at first,
    and as 1 - 1/m in overload. Its shape lets the network look past the loads that it has seen.
    `floor` is added to each b.
    """
    scales = np.exp(weights)
    mean = loads.sum(axis=-1) / scales[0]
    variances = loads * (scales[1:] / scales[0])
    variance = variances.sum(axis=-1) + floor * mean
    spread = variance**0.5
    excess = (mean - 1) / spread
    bounded = np.maximum(excess, -30)  # Softplus is an exponential there, and would underflow.
    overflow = np.logaddexp(0, bounded)
    steepness = -np.expm1(-overflow) / overflow
    by_variance = (1 - steepness * excess) / 2
    slopes = np.empty((len(weights), *loads.shape[:-1]))
    slopes[0] = 1 - by_variance - steepness * mean / spread
    slopes[1:] = variances.T * (by_variance / variance)
    return np.log(overflow * spread / mean) + (excess - bounded), slopes


class LossNetwork:
    """Fits `forward` to its history by Gauss-Newton steps, and knows how sure it is.

    A load is the cells that each class is expected to offer in an interval.
    """

    def __init__(self, peak_shares: Array, target: float) -> None:
        self._target, self._knee = target, _KNEE * target
        self._prior = np.log([1, *(_BURSTINESS_A_PEAK * peak_shares)])
        self.weights: Array = self._prior.copy()
        self.covariance: Array = (
            np.diag([_CAPACITY_SPREAD, *[_CLASS_SPREAD] * len(peak_shares)]) ** 2
        )
        self.covariance[1:, 1:] += _COMMON_SPREAD**2
        self._precision = np.linalg.inv(self.covariance)
        self.event = target
        """The typical loss of an interval that has any."""
        self.floor = 0.0
        """The burstiness that the swings of whole intervals prove."""
        self.fits = 0.0
        """The number of fits since it last had no loss to learn from, and so no prediction."""
        self.history = History(len(peak_shares))

    def predict(self, load: Array) -> tuple[float, float]:
        """The log of the loss, and the variance of that estimate."""
        log_loss, slopes = forward(self.weights, load, self.floor)
        return float(log_loss), max(float(slopes @ self.covariance @ slopes), 0.0)

    def learn(self, load: Array, loss: float, episode: float, jitter: float) -> None:
        """Learn from one interval, whose cells swing by the share `jitter`.

        Where loss comes in runs as large as `episode`, a quiet spell is slow to count as a change.
        """
        self.history.add(load, loss)
        share = min(load.sum() / math.exp(self.weights[0]), 1)
        self.floor = float((_SPREAD_A_SWING * jitter) ** 2 * share)
        if not self.history.losses.any():
            self.fits = 0.0
            return
        if not self.fits:
            self._fit(steps=20)
            return
        expected = math.exp(self.predict(load)[0])
        size = self.event * (1 + expected / self._knee)
        changed = self.history.notices_change(
            expected / size, loss / size, min(3 * size / max(episode, size), 1)
        )
        if changed or loss > 3 * (expected + self.event):
            self._fit(steps=4)
        elif self.fits < _YOUNG or self.history.seen % _REFIT_EVERY == 0:
            self._fit(steps=1)

    def _fit(self, steps: int) -> None:
        loads, losses, trust = self.history.filled()
        self._prior[0] = math.log(_HEADROOM * loads.sum(axis=1).max())
        if not self.fits:
            self.weights = self._prior.copy()
        self.fits += 1
        log_loss, slopes = forward(self.weights, loads, self.floor)
        for _ in range(steps):
            step = self._newton_step(np.exp(log_loss), slopes, losses, trust)
            cost = self._cost(self.weights, log_loss)
            for length in 3.0 ** -np.arange(8):
                weights = self.weights + length * step
                trial = forward(weights, loads, self.floor)
                if self._cost(weights, trial[0]) <= cost:
                    self.weights, (log_loss, slopes) = weights, trial
                    break

    def _newton_step(self, predicted: Array, slopes: Array, losses: Array, trust: Array) -> Array:
        """Also measures `event` and `covariance`, which come from the same sums."""
        errors, damping = losses - predicted, 1 / (1 + predicted / self._knee)
        weight = trust * damping
        scatter = weight @ (errors**2 * damping) + self._target**2
        self.event = max(
            scatter / (weight @ (predicted + losses) / 2 + self._target), self._target / 20
        )
        weight = weight / self.event
        self.covariance = np.linalg.inv(
            (slopes * (weight * predicted)) @ slopes.T + self._precision
        )
        pull = slopes @ (weight * errors) - self._precision @ (self.weights - self._prior)
        step = self.covariance @ pull
        return step / max(1, abs(step).max(), 5 * abs(step[0]))

    def _cost(self, weights: Array, log_loss: Array) -> float:
        """The negative binomial's misfit, with losses counted in events, and the prior's."""
        _, losses, trust = self.history.filled()
        misfit = (losses + self._knee) * np.log1p(np.exp(log_loss) / self._knee) - losses * log_loss
        offset = weights - self._prior
        return float(trust @ misfit / self.event + offset @ self._precision @ offset / 2)
