"""Points to and from CSV and .npy files."""

import re
from pathlib import Path

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import PathLike, writing
from neuralphy.modem.base import Modem
from neuralphy.modem.constellation import Constellation
from neuralphy.tables import Table, read_table

SUFFIXES = (".csv", ".tsv", ".txt", ".npy")
# Where a file has several, the earliest of these gives the order.
_LABEL_COLUMNS = ("bits", "label", "symbol", "index", "idx", "")
_POLAR_COLUMNS = {"angle", "phase", "theta"}
_NOTE = re.compile(r"\s*([(\[].*|\bpart)$")  # As in "I (V)" and "real part".
_I_COLUMNS = {"i", "re", "real", "in-phase", "inphase"}
_Q_COLUMNS = {"q", "im", "imag", "imaginary", "quadrature"}


def read_points(path: PathLike) -> Constellation:
    """One point a row, as real coordinates or complex numbers.

    Rows are in label order, unless a column headed "label", "index" or "bits" gives the order.
    """
    table = read_table(path)
    try:
        constellation = Constellation(_ordered_points(table))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    constellation.name = Path(path).stem
    return constellation


def write_points(modem: Modem, path: PathLike, force: bool = False) -> None:
    """Write the points alone, without loss, as .npy or as CSV according to the suffix."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"a points file ends in one of {', '.join(SUFFIXES)}; {path} does not")
    with writing(path, force) as scratch, scratch.open("wb") as file:
        if suffix == ".npy":
            np.save(file, modem.points)
            return
        separator = "\t" if suffix == ".tsv" else ","
        names = ["I", "Q"] if modem.n == 2 else [f"x{i}" for i in range(modem.n)]
        np.savetxt(
            file, modem.points, "%.17g", separator, header=separator.join(names), comments=""
        )


def _ordered_points(table: Table) -> Array:
    values = table.values
    names = [_NOTE.sub("", name.lower()) for name in table.header]
    if not names:
        return values
    if polar := _POLAR_COLUMNS.intersection(names):
        raise InputError(f"the column {min(polar)!r} is polar; give I and Q, or complex numbers")
    pair = [k for known in (_I_COLUMNS, _Q_COLUMNS) for k, n in enumerate(names) if n in known]
    labels = [k for known in _LABEL_COLUMNS for k, name in enumerate(names) if name == known]
    others = [k for k in range(len(names)) if k not in labels]
    if len(pair) == 2:
        # Beside I and Q, a column that numbers the points is a label under any name.
        labels += [k for k in others if k not in pair and _is_labelling(values[:, k])]
        others = pair + [k for k in others if k not in pair + labels]
    if labels:
        if not _is_labelling(values[:, labels[0]]):
            raise InputError(f"the label column must hold each of 0 to {len(values) - 1} once")
        values = values[np.argsort(values[:, labels[0]].real)]
    return values[:, others]


def _is_labelling(column: Array) -> bool:
    """Whether it holds each label once, counted from 0 or 1 or written in binary."""
    count = np.arange(len(column))
    binary = [int(f"{label:b}") for label in count]
    return any(np.array_equal(np.sort(column), known) for known in (count, count + 1, binary))
