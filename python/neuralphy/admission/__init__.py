"""Connection admission control: traffic, a slotted link, and a controller that learns its loss."""

from neuralphy.admission.controller import Controller
from neuralphy.admission.link import CELL_BYTES, Link
from neuralphy.admission.log import Log, read_log
from neuralphy.admission.policies import (
    EquivalentCapacity,
    FixedLimit,
    PeakRate,
    best_fixed_limit,
    most_that_fit,
)
from neuralphy.admission.simulation import Policy, Traffic, simulate
from neuralphy.admission.sources import Source, on_off, read_sources

__all__ = [
    "CELL_BYTES",
    "Controller",
    "EquivalentCapacity",
    "FixedLimit",
    "Link",
    "Log",
    "PeakRate",
    "Policy",
    "Source",
    "Traffic",
    "best_fixed_limit",
    "most_that_fit",
    "on_off",
    "read_log",
    "read_sources",
    "simulate",
]
