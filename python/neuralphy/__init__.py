"""The learned physical layer for GNU Radio."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neuralphy.models import load as load

__version__ = "0.1.0"

_PACKAGES = (
    "admission",
    "blocks",
    "channels",
    "coding",
    "compression",
    "evaluate",
    "grc",
    "hebbian",
    "information",
    "link",
    "modem",
    "models",
    "ofdm",
    "single_carrier",
    "train",
    "wifi",
)


def __getattr__(name: str) -> Any:
    if name == "load":
        return importlib.import_module("neuralphy.models").load
    if name in _PACKAGES:
        return importlib.import_module(f"neuralphy.{name}")
    raise AttributeError(f"module 'neuralphy' has no attribute {name!r}")
