"""Opening a table of any format: text, NumPy's and MATLAB's arrays, and File Sink items."""

import json
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import FORMATS, ITEM_TYPES
from neuralphy.tables import text
from neuralphy.tables.sheet import Sheet, ambiguous

_ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*_TEXT_SUFFIXES, *_ARRAY_SUFFIXES, *ITEM_TYPES)
_ITEM = re.compile(r"(complex64|complex128|float32|float64|int32|int16|u?int8)(?:x([1-9]\d*))?")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")


def open_sheet(path: Path, wanted: list[str], is_complex: bool) -> tuple[Sheet, list[str]]:
    """The file's columns, and what is left of `wanted` once it has named a variable or a type."""
    suffix = path.suffix.lower()
    if suffix in _ARRAY_SUFFIXES:
        return _variables(_load(path, suffix), wanted, is_complex)
    if suffix in FORMATS and suffix not in SUFFIXES:
        raise InputError(f"it is named as {FORMATS[suffix]}; save the table as CSV, .npy or .mat")
    if wanted and (item := _ITEM.fullmatch(wanted[0])):
        return _items(path, item[1], int(item[2] or 1)), wanted[1:]
    if suffix in ITEM_TYPES:
        return _items(path, ITEM_TYPES[suffix]), wanted
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="replace") as file:
        start = file.read(4096)
        # A few floats may hold no control character, but many of their bytes are not ASCII.
        is_ascii = len(start.encode("ascii", "ignore")) >= 0.8 * len(start)
        if not _CONTROL.search(start) and (is_ascii or suffix in _TEXT_SUFFIXES):
            return text.parse(start + file.read(), wanted), wanted
    if suffix in _TEXT_SUFFIXES:
        raise InputError("it is not text; save it as CSV, or give it the suffix of its format")
    if is_complex:
        return _items(path, "complex64"), wanted
    raise ambiguous(
        "it is not text, and a file from GNU Radio's file_sink does not say what its items are",
        "Name it *.cf32 or *.f32, or give --columns complex64, float32, int32, int16 or uint8",
    )


def _items(path: Path, dtype: str, length: int = 1) -> Sheet:
    if path.stat().st_size % (np.dtype(dtype).itemsize * length):
        raise InputError(f"its size is not a whole number of file_sink items, {length} × {dtype}")
    return _of_array(np.fromfile(path, dtype).reshape(-1, length))


def _load(path: Path, suffix: str) -> dict[str, Array]:
    from scipy.io.matlab import MatReadError, loadmat

    try:
        with path.open("rb") as file:
            if suffix == ".npy":
                return {"": np.lib.format.read_array(file, allow_pickle=False)}
            if suffix == ".mat":
                return {k: v for k, v in loadmat(file).items() if isinstance(v, np.ndarray)}
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return {name: np.asarray(archive[name]) for name in archive.files}
    except NotImplementedError:
        raise InputError("MATLAB's format 7.3 is HDF5; save the file with -v7") from None
    except (
        *(ValueError, EOFError, OSError, IndexError, TypeError),
        *(MatReadError, zipfile.BadZipFile, zlib.error),
    ) as error:
        raise InputError(f"not a readable {suffix} file of numbers ({error})") from None


def _variables(
    arrays: dict[str, Array], wanted: list[str], is_complex: bool
) -> tuple[Sheet, list[str]]:
    """One variable is the table. Several vectors of one length are its named columns."""
    arrays = {k: a for k, a in arrays.items() if a.dtype.kind in "biufc" and not k.startswith("__")}
    named = {name: arrays[name] for name in wanted if name in arrays}
    large = {name: a for name, a in arrays.items() if a.size > 1} or arrays
    of_kind = {name: a for name, a in large.items() if is_complex and a.dtype.kind == "c"}
    chosen = named or of_kind or large
    if not chosen:
        raise InputError("it holds no array of numbers")
    if len(chosen) == 1:
        return _of_array(*chosen.values()), [name for name in wanted if name not in named]
    if len({n for a in chosen.values() for n in (a.size, max(a.shape, default=1))}) == 1:
        return Sheet([a.ravel() for a in chosen.values()], list(chosen)), wanted
    raise ambiguous(f"it holds the arrays {', '.join(chosen)}", "Name one with --columns")


def _of_array(array: Array) -> Sheet:
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"expected a list or table of numbers, not the shape {array.shape}")
    return Sheet(array.reshape(len(array), -1).T)
