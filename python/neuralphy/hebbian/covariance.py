"""The running covariance of a stream, which the networks learn from."""

import math

import numpy as np

from neuralphy.arrays import Array

# A direction's power has changed when it is off by this factor, beyond its sampling error.
_CHANGE = 2.0
_LARGEST_POWER = 1e280  # Sums of such powers do not overflow.


def batch_covariance(rows: Array, silence: float) -> tuple[Array, int]:
    """E[x xᴴ] over the (samples, n) rows of finite power above `silence`, and their number."""
    # With I and Q side by side, BLAS sees a symmetric real product, which is half the work.
    real = rows.view(np.float64)
    power = np.einsum("ij,ij->i", real, real)
    usable = (power > silence) & (power < _LARGEST_POWER)
    if not usable.all():
        real = real[usable]
    mean = real.T @ real / max(len(real), 1)
    if np.iscomplexobj(rows):
        mean = mean[::2, ::2] + mean[1::2, 1::2] + 1j * (mean[1::2, ::2] - mean[::2, 1::2])
    return mean, len(real)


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
        self._unlike_for = self._unlike_for + count if self._is_unlike(batch, count) else 0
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
