"""Sending an OFDM channel response in a few bits."""

from neuralphy.compression.base import Compressor
from neuralphy.compression.delay_domain import TapsCompressor, TruncationCompressor
from neuralphy.compression.subspace import AutoencoderCompressor, SubspaceCompressor

__all__ = [
    "AutoencoderCompressor",
    "Compressor",
    "SubspaceCompressor",
    "TapsCompressor",
    "TruncationCompressor",
]
