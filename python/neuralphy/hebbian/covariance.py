"""The running covariance of a stream, which the networks learn from."""

import math

import numpy as np

from neuralphy.arrays import Array

# A direction's power has changed when it is off by this factor, beyond its sampling error.
_CHANGE = 2.0
_LARGEST_POWER = 1e280  # Sums of such powers do not overflow.


class Batch:
    """The samples that wait for the next update, in the narrowest type that is accurate."""

    def __init__(self, size: int, n: int) -> None:
        self.filled = 0
        self._rows: Array = np.zeros((size, n), np.float32)

    def add(self, x: Array) -> None:
        self._rows = self._rows.astype(np.result_type(self._rows, x), copy=False)
        self._rows[self.filled : self.filled + len(x)] = x
        self.filled += len(x)

    def take_covariance(self, silence: float) -> tuple[Array, int]:
        """E[x xᴴ] over the samples of finite power above `silence`, and their number."""
        count, self.filled = self.filled, 0
        rows = self._rows[:count]
        with np.errstate(all="ignore"):
            if abs(rows[:, 0]).min() > silence**0.5 and _is_accurate(mean := _mean(rows), rows):
                return mean, count
            rows = rows.astype(np.promote_types(rows.dtype, float), copy=False)
            if count == len(self._rows):
                self._rows = rows  # The next full batch will most likely need the same.
            power = np.einsum("ij,ij->i", rows.view(float), rows.view(float))
            usable = (power > silence) & (power < _LARGEST_POWER)
            rows = rows if usable.all() else rows[usable]
            return _mean(rows), len(rows)


def _mean(rows: Array) -> Array:
    # With I and Q side by side, BLAS sees a symmetric real product, which is half the work.
    real = rows.view(rows.real.dtype)
    mean = (real.T @ real).astype(float) / max(len(rows), 1)
    if np.iscomplexobj(rows):
        return mean[::2, ::2] + mean[1::2, 1::2] + 1j * (mean[1::2, ::2] - mean[::2, 1::2])
    return mean


def _is_accurate(mean: Array, rows: Array) -> bool:
    """Single precision is faster, but blurs a component 40 dB below the rest."""
    power = mean.trace().real
    if not 1e-30 < power < 1e30:
        return False
    return bool(rows.real.dtype == float or np.linalg.eigvalsh(mean)[0] > 1e-4 * power)


class RunningCovariance:
    """An average over about `memory` samples that starts again when the input clearly changes.

    Fading alone would remember a signal that was 60 dB stronger for fourteen times as long.
    With `holds_in_noise`, white noise alone is a pause between bursts and never a change.
    """

    def __init__(self, n: int, memory: int, holds_in_noise: bool) -> None:
        self.value: Array = np.zeros((n, n))
        self.weight = 0
        """The number of samples behind `value`."""
        self.memory = memory
        self._holds_in_noise = holds_in_noise
        self._unlike_for = 0

    def add(self, batch: Array, count: int) -> None:
        """Take in the covariance of `count` further samples."""
        unlike = self.weight >= self.memory / 2 and self._is_unlike(batch, count)
        self._unlike_for = self._unlike_for + count if unlike else 0
        if self._unlike_for >= self.memory / 2:
            self.weight = self._unlike_for = 0
        self.weight = min(self.weight + count, max(self.memory, count))
        share = count / self.weight
        self.value = (1 - share) * self.value + share * batch

    def _is_unlike(self, batch: Array, count: int) -> bool:
        # Chance alone spreads a sample covariance's eigenvalues this far (Marchenko and Pastur).
        spread = math.sqrt(len(batch) / count)
        low, high = max(1 - spread, 0) ** 2 / _CHANGE, (1 + spread) ** 2 * _CHANGE
        margins = np.linalg.eigvalsh([batch - low * self.value, high * self.value - batch])
        if margins[:, 0].min() >= -1e-12 * abs(margins).max():
            return False
        if not self._holds_in_noise:
            return True
        powers = np.linalg.eigvalsh(batch)
        return bool(powers[-1] * low * _CHANGE > powers[0] * high)
