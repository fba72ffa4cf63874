"""What one connection sends: a replayed trace, or an on-off source."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from neuralphy import tables
from neuralphy.admission.checks import MAX_CLASSES, amounts
from neuralphy.arrays import Array, Seed
from neuralphy.errors import InputError, positive
from neuralphy.files import PathLike

_ON_OFF_SLOTS = 1 << 20
_LONGEST_PERIOD = 20_000
_BLOCK_NUMBERS = 1 << 18


class Source:
    """A class of traffic. Each connection replays `cells`, one number a slot, round and round.

    With `mean`, the trace is scaled to that many cells a slot.
    """

    def __init__(self, cells: ArrayLike, name: str = "trace", mean: float | None = None) -> None:
        self.name = name
        self.cells = amounts(f"the cell counts of {name}", cells)
        if not self.cells.any():
            raise InputError(f"{name} sends nothing: all its cell counts are zero")
        if mean is not None:
            self.cells *= positive("mean", mean) / self.cells.mean()
        self.mean = float(self.cells.mean())
        self.variance = float(self.cells.var())
        self.peak = float(self.cells.max())
        self._stretches = self.cells[:, None]

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def arrivals(self, places: Array, slots: int) -> Array:
        """(slots,): the cells from connections that start at these places in the trace."""
        if self._stretches.shape[1] != slots:
            looped = np.resize(self.cells, len(self.cells) + slots - 1)
            self._stretches = sliding_window_view(looped, slots)
        total = np.zeros(slots)
        step = max(1, _BLOCK_NUMBERS // slots)
        for start in range(0, len(places), step):
            total += self._stretches[places[start : start + step] % len(self.cells)].sum(axis=0)
        return total


def on_off(peak: float, on: float, off: float, seed: Seed = 0) -> Source:
    """Sends `peak` cells a slot in bursts. Bursts and pauses are geometric, `on` and `off` slots
    long on average.

    >>> round(on_off(4, on=10, off=30).mean, 1)
    1.0
    """
    for name, slots in (("on", on), ("off", off)):
        if not 1 <= positive(name, slots) <= _LONGEST_PERIOD:
            raise InputError(f"{name} must be from 1 to {_LONGEST_PERIOD:,} slots, not {slots:g}")
    cycles = int(_ON_OFF_SLOTS / (on + off))
    lengths = np.random.default_rng(seed).geometric([1 / on, 1 / off], (cycles, 2))
    cells = np.repeat(np.tile([positive("peak", peak), 0], cycles), lengths.ravel())
    return Source(cells, f"on-off {peak:g}, {on:g}, {off:g}")


def read_sources(
    path: PathLike, mean: float | None = None, columns: tables.Columns = None
) -> list[Source]:
    """A source for each column of data, or of `columns`, in a table that has one row a slot."""
    values, names = tables.read(path, "traces", columns)
    stem, count = Path(path).stem, values.shape[1]
    if count > MAX_CLASSES:
        raise InputError(f"{path} has {count} columns; give one a class, {MAX_CLASSES} at most")
    names = [stem] if count == 1 else names or [f"{stem} {k + 1}" for k in range(count)]
    return [Source(column, name, mean) for name, column in zip(names, values.T, strict=True)]
