"""Channels and hardware faults, each written once for NumPy arrays and torch tensors."""

from neuralphy.channels.amplifier import Rapp, Saleh
from neuralphy.channels.base import Chain, Channel
from neuralphy.channels.linear import DC, Gain, IQImbalance, Rotation
from neuralphy.channels.noise import AWGN, PhaseNoise, Rayleigh
from neuralphy.channels.text import NAMES, ChannelLike, channel_a, parse

__all__ = [
    "AWGN",
    "DC",
    "NAMES",
    "Chain",
    "Channel",
    "ChannelLike",
    "Gain",
    "IQImbalance",
    "PhaseNoise",
    "Rapp",
    "Rayleigh",
    "Rotation",
    "Saleh",
    "channel_a",
    "parse",
]
