"""The one reader of users' numbers. docs/tables.md has the rules.

`formats` and `text` turn a file into columns, and `columns` decides which of them mean what.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from neuralphy.errors import InputError
from neuralphy.files import PathLike
from neuralphy.tables.columns import Kind, Table, select
from neuralphy.tables.formats import SUFFIXES, open_columns

__all__ = ["SUFFIXES", "Columns", "Table", "default_columns", "read"]

Columns: TypeAlias = str | Sequence[str | int] | None
"""As `--columns`: "I,Q", ["I", "Q"], "2..65", "label=1,2,3", "all", "rows" or "complex64x64"."""

_default: ContextVar[Columns] = ContextVar("columns", default=None)


def read(path: PathLike, kind: Kind, columns: Columns = None) -> Table:
    """The data in a file, which is logged. `columns` settles what could be read in two ways."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    columns = _default.get() if columns is None else columns
    words = columns.split(",") if isinstance(columns, str) else [] if columns is None else columns
    wanted = [str(word).strip() for word in words if word != ""]
    try:
        table, source = select(*open_columns(path, kind, wanted), kind)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    logging.getLogger(__name__).info("Read %s: %s rows, %s", path, f"{len(table.values):,}", source)
    return table


@contextmanager
def default_columns(columns: Columns) -> Iterator[None]:
    """Choose the columns of a table that is read indirectly, such as a modem's file of points."""
    token = _default.set(columns)
    try:
        yield
    finally:
        _default.reset(token)
