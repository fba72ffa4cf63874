"""Points to and from CSV and .npy files."""

from pathlib import Path

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import PathLike, writing
from neuralphy.modem.base import Modem
from neuralphy.modem.constellation import Constellation
from neuralphy.tables import Table, read_table

SUFFIXES = (".csv", ".tsv", ".txt", ".npy")
_LABEL_COLUMNS = {"label", "index", "idx", "symbol", "bits", "#", ""}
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
    names = [name.lower() for name in table.header]
    label = next((i for i, name in enumerate(names) if name in _LABEL_COLUMNS), None)
    if label is not None:
        values = np.delete(values[_label_order(values[:, label].real)], label, axis=1)
        del names[label]
    if len(names) == 2 and names[0] in _Q_COLUMNS and names[1] in _I_COLUMNS:
        return values[:, ::-1]
    return values


def _label_order(labels: Array) -> Array:
    """The rows in label order, for labels counted from 0 or 1 or written in binary."""
    count = np.arange(len(labels))
    binary = [int(f"{label:b}") for label in count]
    if not any(np.array_equal(np.sort(labels), known) for known in (count, count + 1, binary)):
        raise InputError(f"the label column must hold each of 0 to {len(labels) - 1} once")
    return np.argsort(labels)
