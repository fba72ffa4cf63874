"""Constellations, their design, and learned modems."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports
from neuralphy.modem.base import Modem
from neuralphy.modem.constellation import Constellation
from neuralphy.modem.gaussian import GaussianModem
from neuralphy.modem.neural import NeuralModem
from neuralphy.modem.padded import PaddedModem
from neuralphy.modem.points_file import read_points, write_points
from neuralphy.modem.standard import psk, qam

if TYPE_CHECKING:
    from neuralphy.modem.search.design import design
    from neuralphy.modem.search.gradient import GradientSearch

# The search needs SciPy's optimisers, which a flowgraph should not wait for.
__getattr__ = exports(__name__, {"GradientSearch": "search.gradient", "design": "search.design"})

__all__ = [
    "Constellation",
    "GaussianModem",
    "GradientSearch",
    "Modem",
    "NeuralModem",
    "PaddedModem",
    "design",
    "psk",
    "qam",
    "read_points",
    "write_points",
]
