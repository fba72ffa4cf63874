"""Matrix-based Rényi entropy, and the information planes of a network."""

from neuralphy.information.planes import InformationPlanes, PlaneLog
from neuralphy.information.renyi import (
    Measures,
    conditional_entropy,
    entropies,
    entropy,
    joint_entropy,
    kernel_width,
    measures,
    mutual_information,
)

__all__ = [
    "InformationPlanes",
    "Measures",
    "PlaneLog",
    "conditional_entropy",
    "entropies",
    "entropy",
    "joint_entropy",
    "kernel_width",
    "measures",
    "mutual_information",
]
