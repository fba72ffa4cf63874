"""Channels and hardware faults, each written once for NumPy arrays and torch tensors."""

from neuralphy.channels.amplifier import AmplifierModel, PowerAmplifier, Rapp, Saleh
from neuralphy.channels.base import Chain, Channel, Stream
from neuralphy.channels.delays import ClockError, Echo, Taps
from neuralphy.channels.fading import Fading, flat_fading
from neuralphy.channels.linear import DC, Gain, IQImbalance, Rotation
from neuralphy.channels.noise import AWGN, PhaseNoise, Rayleigh
from neuralphy.channels.oscillators import CarrierOffset, PhaseWalk, Tone
from neuralphy.channels.text import NAMES, ChannelLike, before_noise, channel_a, parse, with_doppler

__all__ = [
    "AWGN",
    "DC",
    "NAMES",
    "AmplifierModel",
    "CarrierOffset",
    "Chain",
    "Channel",
    "ChannelLike",
    "ClockError",
    "Echo",
    "Fading",
    "Gain",
    "IQImbalance",
    "PhaseNoise",
    "PhaseWalk",
    "PowerAmplifier",
    "Rapp",
    "Rayleigh",
    "Rotation",
    "Saleh",
    "Stream",
    "Taps",
    "Tone",
    "before_noise",
    "channel_a",
    "flat_fading",
    "parse",
    "with_doppler",
]
