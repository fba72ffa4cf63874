"""The record of a link's intervals, simulated or measured."""

from dataclasses import dataclass

import numpy as np

from neuralphy import tables
from neuralphy.admission.checks import amounts
from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import PathLike

_MEASURES = ("offered", "lost", "delay")


@dataclass(frozen=True)
class Log:
    """One row an interval. Slice it for a part of the run."""

    counts: Array
    """(intervals, classes) connections."""
    offered: Array
    lost: Array
    delay: Array | None = None
    """The mean wait of a cell, in slots."""

    def __post_init__(self) -> None:
        if np.ndim(self.counts) != 2:
            raise InputError("the log's counts need a row an interval, and a column a class")
        for column in np.transpose(self.counts):
            amounts("the log's counts", column)
        for name in _MEASURES[: 2 if self.delay is None else 3]:
            column = amounts(f"the log's {name} column", getattr(self, name))
            if len(column) != len(self):
                raise InputError(f"the log has {len(self)} rows of counts, {len(column)} of {name}")
            object.__setattr__(self, name, column)
        if (impossible := np.flatnonzero(self.lost > self.offered)).size:
            raise InputError(f"the log's row {impossible[0] + 1} loses more cells than it offers")

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> "Log":
        delay = None if self.delay is None else self.delay[rows]
        return Log(self.counts[rows], self.offered[rows], self.lost[rows], delay)

    @property
    def loss(self) -> float:
        """The share of the offered cells that was lost."""
        return float(self.lost.sum() / self.offered.sum()) if self.lost.any() else 0.0

    @property
    def carried(self) -> float:
        """The mean number of cells carried in an interval."""
        return float(np.mean(self.offered - self.lost))

    @property
    def mean_delay(self) -> float:
        """The mean wait over all carried cells, in slots; NaN if it is not known."""
        if self.delay is None or not self.carried:
            return np.nan
        return float(np.average(self.delay, weights=self.offered - self.lost))


def read_log(path: PathLike, classes: int, columns: tables.Columns = None) -> Log:
    """A table whose columns are each class's connections, offered, lost and perhaps delay.

    Where a header names `offered` and `lost`, the columns may come in any order.
    """
    values, names = tables.read(path, "log", columns)
    header = [name.lower() for name in names]
    if {"offered", "lost"} <= set(header):
        measures = [header.index(name) for name in _MEASURES if name in header]
        counts, measured = np.delete(values, measures, axis=1), values[:, measures]
    else:
        counts, measured = values[:, :classes], values[:, classes:]
    if counts.shape[1] != classes or measured.shape[1] not in (2, 3):
        raise InputError(
            f"{path} has {values.shape[1]} columns; it needs the connections of each of {classes} "
            "classes, then offered, lost and perhaps delay"
        )
    try:
        return Log(counts, *measured.T)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
