"""Points to and from tables."""

from pathlib import Path

import numpy as np

from neuralphy import tables
from neuralphy.errors import InputError
from neuralphy.files import PathLike, check_writable, writing
from neuralphy.modem.base import Modem
from neuralphy.modem.constellation import Constellation

SUFFIXES = tables.SUFFIXES
_NETWORKS = (".safetensors", ".onnx", ".pt", ".pth", ".ckpt", ".pkl", ".h5", ".keras")
_WRITTEN = (".csv", ".tsv", ".txt", ".npy")


def holds_points(path: Path) -> bool:
    """Whether a file that is given as a modem is to be read as a table, and not as a model."""
    with path.open("rb") as file:
        # A model file starts with its header's length, in eight bytes, and then the JSON.
        is_model = file.read(9)[4:] == b"\0\0\0\0{"
    return not is_model and path.suffix.lower() not in _NETWORKS


def read_points(path: PathLike, columns: tables.Columns = None) -> Constellation:
    """One point a row, as real coordinates or complex numbers.

    Rows are in label order, unless a column such as "bits", "label" or "index" gives the order.
    `columns` names the coordinates of a table that could be read in two ways.
    """
    points = tables.read(path, "points", columns).values
    try:
        constellation = Constellation(points)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    constellation.name = Path(path).stem
    return constellation


def check_points_path(path: PathLike, force: bool = False) -> None:
    """Refuse now, before any long work, a path that `write_points` would refuse later."""
    if Path(path).suffix.lower() not in _WRITTEN:
        raise InputError(f"points are written as one of {', '.join(_WRITTEN)}; {path} is none")
    check_writable(path, force)


def write_points(modem: Modem, path: PathLike, force: bool = False) -> None:
    """Write the points alone, without loss, as .npy or as CSV according to the suffix."""
    check_points_path(path, force)
    suffix = Path(path).suffix.lower()
    with writing(path, force) as scratch, scratch.open("wb") as file:
        if suffix == ".npy":
            np.save(file, modem.points)
            return
        separator = "\t" if suffix == ".tsv" else ","
        names = ["I", "Q"] if modem.n == 2 else [f"x{i}" for i in range(modem.n)]
        np.savetxt(
            file, modem.points, "%.17g", separator, header=separator.join(names), comments=""
        )
