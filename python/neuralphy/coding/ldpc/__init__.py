"""The LDPC code of 5G NR, for single blocks and for packets of any length."""

from neuralphy.coding.ldpc.code import LDPC
from neuralphy.coding.ldpc.decoder import Decoded
from neuralphy.coding.ldpc.segmented import SegmentedLDPC

__all__ = ["LDPC", "Decoded", "SegmentedLDPC"]
