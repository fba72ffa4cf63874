"""What `load` and `resolve` take as a modem beside a model file. See `catalogue.OtherForms`."""

from pathlib import Path
from typing import Any

from neuralphy.modem import points_file, standard
from neuralphy.modem.base import Modem
from neuralphy.modem.constellation import Constellation

NAMES = standard.COMMON_NAMES


def from_name(name: str) -> Modem | None:
    return standard.by_name(name)


def from_path(path: Path) -> Modem | None:
    return points_file.read_points(path) if points_file.holds_points(path) else None


def from_object(value: Any) -> Modem | None:
    """The points of a `digital.constellation`, or the modem that `to_gnuradio` put in one."""
    if not hasattr(value, "rotational_symmetry"):
        return None
    return getattr(value, "modem", None) or Constellation.from_gnuradio(value)
