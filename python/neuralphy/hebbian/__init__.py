"""Plumbley's Hebbian networks: principal subspace, decorrelation, and the two combined."""

from neuralphy.hebbian.base import HebbianNetwork
from neuralphy.hebbian.infomax import Information
from neuralphy.hebbian.networks import Decorrelator, PrincipalSubspace, WhitenedSubspace

__all__ = [
    "Decorrelator",
    "HebbianNetwork",
    "Information",
    "PrincipalSubspace",
    "WhitenedSubspace",
]
