"""Constellations, their design, and learned modems."""

from neuralphy.modem.base import Modem
from neuralphy.modem.constellation import Constellation
from neuralphy.modem.gaussian import GaussianModem
from neuralphy.modem.neural import NeuralModem
from neuralphy.modem.padded import PaddedModem
from neuralphy.modem.points_file import read_points, write_points
from neuralphy.modem.standard import psk, qam

__all__ = [
    "Constellation",
    "GaussianModem",
    "Modem",
    "NeuralModem",
    "PaddedModem",
    "psk",
    "qam",
    "read_points",
    "write_points",
]
