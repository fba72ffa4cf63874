"""Writing a dataset that is valid at every moment, in constant memory."""

import json
import os
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from neuralphy import __version__
from neuralphy.arrays import Array
from neuralphy.dataset.columns import ABOUT, ARRAYS, FORMAT, ROW, TABLE, arrays_of, facts_of
from neuralphy.dataset.labelling import LabelledFrame
from neuralphy.dataset.records import about
from neuralphy.errors import InputError
from neuralphy.files import FORMATS, PathLike, check_writable
from neuralphy.link.batches import slices

_MAGIC = b"\x93NUMPY\x01\x00"
_COUNT_DIGITS, _ALIGNMENT = 20, 64


class DatasetWriter:
    """Adds frames to the folder `path`, which is made, or replaced, when the first one comes.

    The arrays grow first, and the table that points into them last. So whenever the writer is
    stopped, the table lists only whole frames.
    """

    def __init__(self, path: PathLike, force: bool = False, description: str = "") -> None:
        self.path, self._force = check_dataset_path(path, force).absolute(), force
        self.count = 0
        self._description = description
        self._files: dict[str, _GrowingArray] = {}

    def write(self, frames: Sequence[LabelledFrame]) -> None:
        """If the disk fills, the frames that fit are kept, and InputError is raised."""
        longest = max((labelled.frame.length for labelled in frames), default=0)
        try:
            for part in slices(len(frames), longest):
                self._write(frames[part])
        except OSError as error:
            raise InputError(
                f"the dataset {self.path} ends after {self.count:,} frames: {error.strerror}"
            ) from None

    def _write(self, frames: Sequence[LabelledFrame]) -> None:
        if not self._files:
            self._begin()
        rows = np.zeros(len(frames), ROW)
        facts, arrays = list(map(facts_of, frames)), list(map(arrays_of, frames))
        for name in facts[0]:
            rows[name] = [each[name] for each in facts]
        for name, dtype in ARRAYS.items():
            if parts := [each[name] for each in arrays if name in each]:
                lengths = np.array([len(each.get(name, ())) for each in arrays])
                first = self._append(name, np.concatenate(parts, dtype=dtype))
                rows[f"{name}_stop"] = first + lengths.cumsum()
                rows[f"{name}_start"] = rows[f"{name}_stop"] - lengths
        self.count = self._append(TABLE, rows) + len(rows)

    def _append(self, name: str, rows: Array) -> int:
        if name not in self._files:
            self._files[name] = _GrowingArray(self.path / f"{name}.npy", rows)
        return self._files[name].append(rows)

    def _begin(self) -> None:
        check_dataset_path(self.path, self._force)  # It may have appeared since.
        self.path.mkdir(exist_ok=True)
        for name in [f"{name}.npy" for name in (TABLE, *ARRAYS)] + [ABOUT]:
            (self.path / name).unlink(missing_ok=True)
        notes = {"recorder": f"gr-neuralphy {__version__}", "description": self._description}
        try:
            (self.path / ABOUT).write_text(json.dumps(FORMAT | notes, indent=2) + "\n")
        except OSError:
            (self.path / ABOUT).unlink(missing_ok=True)
            raise
        self._append(TABLE, np.zeros(0, ROW))


def check_dataset_path(path: PathLike, force: bool = False) -> Path:
    """Refuse now, before any long work, a folder that a dataset could not be written to."""
    folder = Path(path).expanduser()
    if str(path) == "-":
        raise InputError("a dataset is a folder of files, so it cannot go to standard output")
    if meaning := FORMATS.get(folder.suffix.lower()):
        raise InputError(
            f"{folder} would be taken for {meaning}, but a dataset is a folder of .npy files; "
            f"name it {folder.with_suffix('')}"
        )
    if not folder.is_dir():
        if folder.exists() or folder.is_symlink():
            raise InputError(f"{folder} is a file, and a dataset is a folder; give another name")
        return check_writable(folder)
    if any(folder.iterdir()):
        try:
            about(folder)
        except InputError:
            raise InputError(f"{folder} holds other files; give the dataset a new folder") from None
        if not force:
            raise InputError(f"{folder} already exists; use --force (force=True) to replace it")
    check_writable(folder / ABOUT, force)
    return folder


class _GrowingArray:
    """A .npy file whose header is rewritten, in place, after each addition."""

    def __init__(self, path: Path, like: Array) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        weakref.finalize(self, os.close, self._descriptor)
        self._type = like.dtype.descr if like.dtype.names else like.dtype.str
        self._shape = like.shape[1:]
        self._row_bytes = like.itemsize * int(np.prod(self._shape))
        self._count = 0
        self._put(self._header(0), 0)

    def append(self, rows: Array) -> int:
        """Returns the index of the first of them."""
        assert rows.shape[1:] == self._shape
        first, header = self._count, self._header(self._count + len(rows))
        end = len(header) + first * self._row_bytes
        try:
            self._put(rows.tobytes(), end)
        except OSError:
            with suppress(OSError):
                os.ftruncate(self._descriptor, end)
            raise
        self._put(header, 0)
        self._count += len(rows)
        return first

    def _header(self, count: int) -> bytes:
        """NumPy's own header changes its length with the count, before version 1.24."""
        shape = "".join(f"{size:{_COUNT_DIGITS}}," for size in (count, *self._shape))
        text = f"{{'descr': {self._type!r}, 'fortran_order': False, 'shape': ({shape})}}"
        text += " " * (-(len(_MAGIC) + 2 + len(text) + 1) % _ALIGNMENT) + "\n"
        return _MAGIC + len(text).to_bytes(2, "little") + text.encode()

    def _put(self, data: bytes, offset: int) -> None:
        view, done = memoryview(data), 0
        while done < len(data):
            done += os.pwrite(self._descriptor, view[done:], offset + done)
