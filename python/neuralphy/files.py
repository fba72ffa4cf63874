"""Finding model files; writing files whole or not at all, and never under a misleading name."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from neuralphy.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

ITEM_TYPES = {
    **dict.fromkeys([".cf32", ".fc32", ".cfile", ".c64", ".complex"], "complex64"),
    **dict.fromkeys([".f32", ".rf32", ".float"], "float32"),
}
"""The suffixes that say what the items of a file from GNU Radio's File Sink are."""

FORMATS = {
    suffix: meaning
    for meaning, suffixes in {
        "a model file": ".safetensors",
        "an ONNX model": ".onnx",
        "a pickle": ".pt .pth .ckpt .pkl .pickle",
        "a text table": ".csv .tsv .txt",
        "a NumPy array": ".npy .npz",
        "a MATLAB file": ".mat",
        "a spreadsheet": ".xlsx .xls .ods",
        "an HDF5 file": ".h5 .hdf5 .keras",
        "a Parquet file": ".parquet",
        "a picture": ".png .pdf .svg .jpg .jpeg .gif .eps",
        "a recording": ".sigmf .sigmf-meta .sigmf-data .wav",
        "raw samples": " ".join(ITEM_TYPES),
        "a document": ".json .yml .yaml .xml .html .md .py .grc",
        "an archive": ".zip .gz .tar .xz .bz2",
    }.items()
    for suffix in suffixes.split()
}
"""What people and programs take a file to be, by its suffix."""

MODEL_FOLDERS: list[str] = []
"""Where `find_model` looks after the current folder. Programs that GRC generates add to it."""


def find_model(path: PathLike) -> Path:
    """`path`, which if relative is in the current folder or else in one of `MODEL_FOLDERS`."""
    given = Path(path).expanduser()
    places = [given, *(folder / given for folder in MODEL_FOLDERS)]
    found = list(dict.fromkeys(place.resolve() for place in places if place.is_file()))
    if len(found) > 1:
        logging.getLogger(__name__).warning("loading %s, not %s", *found[:2])
    return given if given.is_file() or not found else found[0]


def check_model_path(path: PathLike, force: bool = False) -> Path:
    """As `check_writable`, for a model file. Its suffix may be any that means nothing else."""
    suffix = Path(path).suffix.lower()
    if suffix in FORMATS and suffix != ".safetensors":
        raise InputError(
            f"{path} would be taken for {FORMATS[suffix]}; name the model *.safetensors"
        )
    return check_writable(path, force)


def check_writable(path: PathLike, force: bool = False) -> Path:
    """Refuse now, before any long work, an output that `writing` would refuse later."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{target} is a folder; give a file name")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a device or a pipe; give the name of an ordinary file")
    if target.exists() and not force:
        raise InputError(f"{target} already exists; use --force (force=True) to replace it")
    folder = target.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {target}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {target}: the folder {folder} is read-only")
    return target


@contextmanager
def writing(path: PathLike, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` only if the body succeeds."""
    target = check_writable(path, force).resolve()
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}{Path(path).suffix}")
    try:
        yield scratch
        check_writable(path, force)  # It may have appeared while we worked.
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
