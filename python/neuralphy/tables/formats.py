"""Opening a table of any format: text, NumPy's and MATLAB's arrays, and File Sink items."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import FORMATS, ITEM_TYPES
from neuralphy.tables.columns import BY_ROWS, COMPLEX, Column, Kind, ambiguous
from neuralphy.tables.text import parse

_ARRAYS, _TEXTS = (".npy", ".npz", ".mat"), (".csv", ".tsv", ".txt")
SUFFIXES = (*_TEXTS, *_ARRAYS, *ITEM_TYPES)
_ITEM = re.compile(r"(complex64|complex128|float32|float64|int32|int16|u?int8)(?:x([1-9]\d*))?")


def open_columns(path: Path, kind: Kind, wanted: list[str]) -> tuple[list[Column], list[str]]:
    """The file's columns, and what is left of `wanted` once it has named a variable or a type."""
    suffix = path.suffix.lower()
    if suffix in _ARRAYS:
        return _variables(_load(path, suffix), kind, wanted)
    if suffix in FORMATS and suffix not in SUFFIXES:
        raise InputError(f"it is named as {FORMATS[suffix]}; save the table as CSV, .npy or .mat")
    if wanted and (item := _ITEM.fullmatch(wanted[0])):
        return _items(path, kind, item[1], int(item[2] or 1)), wanted[1:]
    if suffix in ITEM_TYPES:
        return _items(path, kind, ITEM_TYPES[suffix]), wanted
    with path.open("rb") as file:
        start = file.read(4096)
    encoding = json.detect_encoding(start)
    sample = start.decode(encoding, "replace")
    is_ascii = len(re.findall(r"[\s -~]", sample)) >= 0.8 * len(sample)
    if (is_ascii or suffix in _TEXTS) and not re.search(r"[\0-\x08]", sample):
        return parse(path.read_text(encoding, "replace"), kind, wanted), wanted
    if kind in COMPLEX and suffix not in _TEXTS:
        return _items(path, kind, "complex64"), wanted
    raise ambiguous(
        "it is not text, and a file from GNU Radio's file_sink does not say what its items are",
        "Name it *.cf32 or *.f32, or give --columns complex64, float32, int32, int16 or uint8",
    )


def _items(path: Path, kind: Kind, dtype: str, length: int = 1) -> list[Column]:
    if path.stat().st_size % (np.dtype(dtype).itemsize * length):
        raise InputError(f"its size is not a whole number of file_sink items, {length} × {dtype}")
    return _of_array(np.fromfile(path, dtype).reshape(-1, length), kind)


def _load(path: Path, suffix: str) -> dict[str, Array]:
    numpy: Any = np.lib
    try:
        with path.open("rb") as file:
            if suffix == ".npy":
                return {"": numpy.format.read_array(file, allow_pickle=False)}
            if suffix == ".npz":
                return dict(numpy.npyio.NpzFile(file, allow_pickle=False))
            from scipy.io import loadmat

            return {name: array for name, array in loadmat(file).items() if name[:2] != "__"}
    except NotImplementedError:
        raise InputError("MATLAB's format 7.3 is HDF5; save the file with -v7") from None
    except Exception as error:  # Damage shows as any of a dozen kinds.
        raise InputError(f"not a readable {suffix} file of numbers ({error})") from None


def _variables(
    arrays: dict[str, Array], kind: Kind, wanted: list[str]
) -> tuple[list[Column], list[str]]:
    """One variable is the table. Several vectors of one length are its named columns."""
    arrays = {k: a for k, a in arrays.items() if np.asarray(a).dtype.kind in "biufc"}
    large = {name: a for name, a in arrays.items() if a.size > 1}
    of_kind = {name: a for name, a in large.items() if kind in COMPLEX and a.dtype.kind == "c"}
    chosen = {name: arrays[name] for name in wanted if name in arrays} or of_kind or large or arrays
    if not chosen:
        raise InputError("it holds no plain array of numbers; a struct, cell or table is not read")
    if len(chosen) == 1:
        return _of_array(next(iter(chosen.values())), kind), [w for w in wanted if w not in chosen]
    if len({n for a in chosen.values() for n in (a.size, max(a.shape, default=1))}) > 1:
        raise ambiguous(f"it holds the arrays {', '.join(chosen)}", "Name one with --columns")
    return [Column(k, a.ravel(), name) for k, (name, a) in enumerate(chosen.items())], wanted


def _of_array(array: Array, kind: Kind) -> list[Column]:
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"expected a list or table of numbers, not the shape {array.shape}")
    array = array.reshape(len(array), -1)
    columns = array if len(array) == 1 and kind not in BY_ROWS else array.T
    return [Column(k, values) for k, values in enumerate(columns)]
