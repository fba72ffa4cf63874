"""The learned physical layer for GNU Radio."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neuralphy.importing import from_onnx as from_onnx
    from neuralphy.models import load as load
    from neuralphy.train.own_network import from_torch as from_torch

__version__ = "0.2.0"

_FUNCTIONS = {"from_onnx": "importing", "from_torch": "train.own_network", "load": "models"}
_PACKAGES = (
    "admission",
    "blocks",
    "channels",
    "coding",
    "compression",
    "dataset",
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
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(f"neuralphy.{_FUNCTIONS[name]}"), name)
    if name in _PACKAGES:
        return importlib.import_module(f"neuralphy.{name}")
    raise AttributeError(f"module 'neuralphy' has no attribute {name!r}")
