"""From a file to the array of one kind of data."""

import csv
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import PathLike
from neuralphy.tables import columns as meaning
from neuralphy.tables.columns import Group, Kind
from neuralphy.tables.formats import open_sheet
from neuralphy.tables.sheet import Sheet, ambiguous

Columns: TypeAlias = str | Sequence[str | int] | None
"""As `--columns`: "I,Q", ["I", "Q"], "2..65", "label=1,2,3", "all", "rows" or "complex64x64"."""

_log = logging.getLogger("neuralphy.tables")
_default: ContextVar[Columns] = ContextVar("columns", default=None)
_COMPLEX = ("responses", "signal")
_FEW_ROWS = 16


class Table(NamedTuple):
    values: Array
    """(rows, columns), float64 or complex128. Points are in the order of their labels."""
    names: list[str]
    """Each column's heading; empty if the file has no header."""


def read(path: PathLike, kind: Kind, columns: Columns = None) -> Table:
    """The data in a file. What was read is logged to "neuralphy.tables".

    kind: "points", "samples", "traces" or "log", with a row for each point, sample, slot or
        interval; "responses", complex (frames, carriers); or "signal", complex (samples, 1).
    columns: the columns of data, for a file that could be read in two ways.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    columns = _default.get() if columns is None else columns
    words = columns.split(",") if isinstance(columns, str) else [] if columns is None else columns
    try:
        table, source = _read(path, kind, [str(word).strip() for word in words if word != ""])
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    _log.info("Read %s: %s rows, %s", path, f"{len(table.values):,}", source)
    return table


@contextmanager
def default_columns(columns: Columns) -> Iterator[None]:
    """Choose the columns of a table that is read indirectly, such as a modem's file of points."""
    token = _default.set(columns)
    try:
        yield
    finally:
        _default.reset(token)


def _read(path: Path, kind: Kind, wanted: list[str]) -> tuple[Table, str]:
    sheet, wanted = open_sheet(path, wanted, kind in _COMPLEX)
    if not len(sheet.columns[0]):
        raise InputError("it holds no rows of numbers")
    if "rows" in wanted and "rows" not in sheet.header:
        sheet, wanted = _transposed(sheet), [word for word in wanted if word != "rows"]
    elif not wanted and not sheet.header and kind != "log":
        sheet = _upright(sheet, kind)
    groups, labels = _chosen(sheet, kind, wanted)
    values = _values(sheet, groups, kind)
    if not wanted and sheet.text and kind != "points":
        _refuse_total(values)
    names = [" + j ".join(map(sheet.name, group)) for group in groups]
    source = f"column{'s' * (len(names) > 1)} {meaning.listed(names)}"
    if labels is not None:
        if (order := meaning.labels_in(sheet, labels)) is None:
            raise InputError(f"the label column must hold each of 0 to {len(values) - 1} once")
        values, source = values[np.argsort(order)], f"{source}; labels in {sheet.name(labels)}"
    used = {labels, *(k for group in groups for k in group)}
    if others := [sheet.name(k) for k in range(len(sheet.columns)) if k not in used]:
        source += f"; left out {meaning.listed(others)}"
    return Table(values, names if sheet.header else []), source


def _chosen(sheet: Sheet, kind: Kind, wanted: list[str]) -> tuple[list[Group], int | None]:
    """The columns of data, and that of the points' labels."""
    label = [word.removeprefix("label=") for word in wanted if word.startswith("label=")]
    taken = meaning.named(sheet, [word for word in wanted if not word.startswith("label=")])
    labels = meaning.named(sheet, label)[0] if label else None
    if kind == "points" and labels is None:
        labels = meaning.label_column(sheet, taken)
    meaning.refuse_polar(sheet, kind, taken)
    return [(k,) for k in taken] or meaning.choose(sheet, kind, labels), labels


def _transposed(sheet: Sheet) -> Sheet:
    if faults := [fault for k, fault in sheet.faults.items() if k not in sheet.words]:
        raise InputError(faults[0])
    return Sheet(np.delete(sheet.columns, list(sheet.words), axis=0).T)


def _upright(sheet: Sheet, kind: Kind) -> Sheet:
    """A row vector as a column. A matrix that looks as if it lies on its side is refused."""
    rows, width = len(sheet.columns[0]), len(sheet.columns)
    if kind == "responses":
        sideways = width > rows >= _FEW_ROWS and rows.bit_count() == 1 < width.bit_count()
    elif rows == 1:
        return _transposed(sheet)
    else:
        sideways = width >= 2 * rows and (rows <= _FEW_ROWS or kind != "samples")
    if sideways:
        raise ambiguous(
            f"with {rows} rows and {width:,} columns, it may be transposed",
            "Give --columns rows if each row is really a column, or --columns all if not",
        )
    return sheet


def _values(sheet: Sheet, groups: list[Group], kind: Kind) -> Array:
    for k in sorted(k for group in groups for k in group if k in sheet.faults):
        raise InputError(sheet.faults[k])
    parts = [[sheet.columns[k] for k in group] for group in groups]
    is_complex = any(len(part) > 1 or np.iscomplexobj(part[0]) for part in parts)
    if kind == "signal" and not is_complex and len(parts) == 2:
        parts, is_complex = [parts[0] + parts[1]], True
    if kind == "signal" and len(parts) > 1:
        raise ambiguous("it has more columns than one signal's I and Q", "Name them with --columns")
    if kind in _COMPLEX and not is_complex:
        raise InputError(
            "it holds real numbers; give complex ones, such as 0.5-1.2j, or columns headed I and Q"
        )
    values = np.empty((len(parts[0][0]), len(parts)), complex if is_complex else float)
    for k, (real, *imaginary) in enumerate(parts):
        values[:, k] = real + 1j * imaginary[0] if imaginary else real
    return values


def _refuse_total(values: Array) -> None:
    above = values[:-1]
    if np.count_nonzero(above) > 3 and np.allclose(above.sum(axis=0), values[-1], 1e-6, 0):
        raise ambiguous(
            "its last row is the sum of the others",
            "Remove it if it is a total, or keep it by naming the columns with --columns",
        )
