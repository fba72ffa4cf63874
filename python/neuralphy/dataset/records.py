"""Reading a dataset."""

import json
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.dataset.columns import ABOUT, ARRAYS, BIT_ARRAYS, FACTS, FORMAT, ROW, TABLE
from neuralphy.errors import InputError
from neuralphy.files import PathLike


class Records:
    """The frames of a dataset, mapped from its files and not read into memory.

    `table` is a structured array with a row for each frame. `records[i]` is a dictionary of one
    frame's facts and arrays, with None for an array that it lacks.
    """

    def __init__(self, table: Array, arrays: dict[str, Array], path: Path | None = None) -> None:
        self.table, self.arrays, self.path = table, arrays, path

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        row = dict(zip(ROW.names or (), self.table[operator.index(index)].item(), strict=True))
        record = {name: row[name] for name in FACTS}
        for name in ARRAYS:
            start, stop = row[f"{name}_start"], row[f"{name}_stop"]
            record[name] = self.arrays[name][start:stop] if start < stop else None
            if name in BIT_ARRAYS and start < stop:
                record[name] = record[name].reshape(-1, row["bits_per_symbol"])
        return record

    def lengths(self, name: str) -> Array:
        """How many rows each frame has in one of the arrays."""
        return self.table[f"{name}_stop"] - self.table[f"{name}_start"]

    def __reduce__(self) -> tuple[Any, ...]:
        """A DataLoader's worker maps the files itself, and is not sent a copy."""
        return (load, (self.path,)) if self.path else (Records, (self.table, self.arrays))


def load(path: PathLike) -> Records:
    """The frames that the folder `path` holds now. It may still be growing."""
    folder = Path(path).expanduser()
    if (version := about(folder).get("version")) != FORMAT["version"]:
        raise InputError(f"{folder} is a dataset of version {version}, which is unknown here")
    table = _mapped(folder / f"{TABLE}.npy", ROW, 0)
    ends = {name: int(table[f"{name}_stop"].max(initial=0)) for name in ARRAYS}
    arrays = {
        name: _mapped(folder / f"{name}.npy", np.dtype(ARRAYS[name]), end)
        for name, end in ends.items()
        if end
    }
    return Records(table, arrays, folder.absolute())


def about(folder: Path) -> dict[str, Any]:
    """What a dataset says of itself."""
    if not folder.exists():
        raise InputError(f"there is no dataset at {folder}")
    try:
        notes = json.loads((folder / ABOUT).read_bytes())
        if notes["format"] == FORMAT["format"]:
            return notes
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
        pass
    raise InputError(f"{folder} is not a dataset, which is the folder that `rx --dataset` writes")


def _mapped(path: Path, dtype: "np.dtype[Any]", rows: int) -> Array:
    try:
        array = np.load(path, "r", allow_pickle=False)
    except (FileNotFoundError, EOFError, ValueError):
        raise InputError(f"the dataset's file {path} is missing or damaged") from None
    if not isinstance(array, np.ndarray) or array.dtype != dtype or array.shape[:1] < (rows,):
        raise InputError(f"the dataset's file {path} does not belong with the others")
    return np.asarray(array)
