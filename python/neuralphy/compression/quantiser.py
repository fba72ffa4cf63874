"""Scalar quantisers, and the sharing of bits among them."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError

_MOST_BITS = 10
_LLOYD_ROUNDS = 12


class Quantiser:
    """Rounds each column to the nearest of its own 2^width levels.

    `levels` holds those of the first column, rising, then those of the second ...
    """

    def __init__(self, widths: Array, levels: Array) -> None:
        self.widths, self.levels = np.array(widths, np.int64), np.array(levels, np.float32)
        sizes = 1 << self.widths.clip(0, _MOST_BITS)
        if self.levels.shape != (sizes.sum(),) or (sizes != 2.0**self.widths).any():
            raise InputError("the quantiser's levels do not fit its widths")
        self.columns = len(self.widths)
        self._starts = np.cumsum(sizes) - sizes
        own = (
            self.levels[start : start + size]
            for start, size in zip(self._starts, sizes, strict=True)
        )
        self._edges = [(row[1:] + row[:-1]) / 2 for row in own]

    def encode(self, values: Array) -> Array:
        """Real (rows, columns) to the index of each value's level."""
        out = np.empty(values.shape, np.intp)
        for column, edges in enumerate(self._edges):
            out[:, column] = edges.searchsorted(values[:, column])
        return out

    def decode(self, indices: Array) -> Array:
        return self.levels[indices + self._starts]

    def tensors(self) -> dict[str, Array]:
        return {"widths": self.widths, "levels": self.levels}

    @classmethod
    def fit(cls, values: Array, bits: int) -> "Quantiser":
        """Gives out `bits` one at a time, each to the column whose squared error falls most."""
        columns = [_Column(column) for column in np.sort(values.T.astype(float))]
        for _ in range(min(bits, _MOST_BITS * len(columns))):
            max(columns, key=lambda column: column.gain).grow()
        widths = np.array([column.width for column in columns])
        return cls(widths, np.concatenate([column.levels for column in columns]))

    def without_idle(self) -> "Quantiser":
        """The columns that have bits."""
        used = self.widths > 0
        return Quantiser(self.widths[used], self.levels[used.repeat(1 << self.widths)])


class _Column:
    """The Lloyd-Max quantiser of some sorted values, and what one more bit would gain."""

    def __init__(self, values: Array) -> None:
        self._values, self._sums = values, np.concatenate([[0], np.cumsum(values)])
        self.width, self._next = -1, self._design(0)
        self.grow()

    def grow(self) -> None:
        self.width += 1
        self.levels, kept = self._next
        if self.width == _MOST_BITS:
            self.gain = -np.inf
            return
        self._next = self._design(self.width + 1)
        self.gain = self._next[1] - kept

    def _design(self, width: int) -> tuple[Array, float]:
        """The levels, and the energy that they keep."""
        values, count = self._values, 1 << width
        # The best density of levels goes with the cube root of the values' density.
        knots = values[np.linspace(0, len(values) - 1, 65).astype(int)]
        mass = np.concatenate([[0], np.cumsum(np.diff(knots) ** (2 / 3))])
        levels = np.interp((np.arange(count) + 0.5) / count * mass[-1], mass, knots)
        for _ in range(_LLOYD_ROUNDS):
            cuts = np.concatenate(
                [[0], values.searchsorted((levels[1:] + levels[:-1]) / 2), [len(values)]]
            )
            sizes, sums = cuts[1:] - cuts[:-1], self._sums[cuts[1:]] - self._sums[cuts[:-1]]
            levels = np.where(sizes > 0, sums / np.maximum(sizes, 1), levels)
        return levels, float(sizes @ levels**2)
