"""The generalised memory polynomial of Morgan, Ma, Kim, Zierdt and Pastalan. It needs no torch."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.models.cascade import Branch, Curve
from neuralphy.train.amplifiers.wiener_hammerstein import ridge_fits, shifted

# A term is v[n - d] · |v[n - d - lag]|^power. These are (power, lag, the delays d).
_TERMS = (
    (0, 0, range(-12, 24)),
    *((power, 0, range(-3, 12)) for power in range(1, 7)),
    *((power, lag, range(-1, 5)) for lag in (-2, -1, 1, 2) for power in (1, 2, 3)),
)
_KNOTS = 128


class MemoryPolynomial:
    """The 198 terms for the input `v`, whose weights are still to be chosen."""

    def __init__(self, v: Array) -> None:
        v = v.astype(np.complex64)
        amplitudes = np.abs(v)
        knots = np.linspace(0, amplitudes.max(), _KNOTS + 1)[1:]
        self._curves = [Curve(knots, knots ** (p + 1)) if p else None for p, _, _ in _TERMS]
        columns = []
        for curve, (_, lag, delays) in zip(self._curves, _TERMS, strict=True):
            bent, half = Branch(curve=curve, lag=lag)(v, amplitudes), delays[-1]
            columns.append(shifted(bent, half)[:, half + delays[0] :])
        self._columns = np.hstack(columns)

    def __call__(self, weights: Array) -> Array:
        return self._columns @ weights.astype(np.complex64)

    def fits(self, y: Array, used: Array, ridges: Sequence[float]) -> list[Array]:
        """For each ridge, the weights that come nearest to `y` where `used` marks it."""
        return ridge_fits(self._columns[used], y[used], ridges)

    def branches(self, weights: Array) -> list[Branch]:
        parts = np.split(weights, np.cumsum([len(delays) for _, _, delays in _TERMS])[:-1])
        return [
            Branch(np.pad(part, (delays[-1] + delays[0], 0)), curve, lag)
            for part, curve, (_, lag, delays) in zip(parts, self._curves, _TERMS, strict=True)
        ]
