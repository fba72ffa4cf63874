"""The generalised memory polynomial of Morgan, Ma, Kim, Zierdt and Pastalan. It needs no torch."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.models.cascade import Branch, Curve
from neuralphy.train.amplifiers.wiener_hammerstein import ridge_fits, shifted

# A term is v[n - d] · |v[n - d - lag]|^power. These are (power, lag, the delays d).
TERMS = (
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
        self._knots = np.linspace(0, amplitudes.max(), _KNOTS + 1)[1:]
        columns = []
        for power, lag, delays in TERMS:
            bent, half = v * np.roll(amplitudes, lag) ** power, delays[-1]
            columns.append(shifted(bent, half)[:, half + delays[0] :])
        self._columns = np.hstack(columns)

    def __call__(self, weights: Array) -> Array:
        return self._columns @ weights.astype(np.complex64)

    def fits(self, y: Array, used: Array, ridges: Sequence[float]) -> list[Array]:
        """For each ridge, the weights that come nearest to `y` where `used` marks it."""
        return ridge_fits(self._columns[used], y[used], ridges)

    def branches(self, weights: Array) -> list[Branch]:
        knots = self._knots
        return [
            Branch(taps, Curve(knots, knots ** (power + 1)) if power else None, lag)
            for taps, (power, lag, _) in zip(filters(weights), TERMS, strict=True)
        ]


def filters(weights: Array) -> list[Array]:
    """The weights of each of `TERMS`, as taps whose middle one has no delay."""
    parts = np.split(weights, np.cumsum([len(delays) for _, _, delays in TERMS])[:-1])
    return [
        np.pad(part, (delays[-1] + delays[0], 0))
        for part, (_, _, delays) in zip(parts, TERMS, strict=True)
    ]
