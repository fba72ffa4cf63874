"""Error-correcting codes behind one protocol, with CRCs, interleavers and scramblers."""

from neuralphy.coding.base import Code, Uncoded
from neuralphy.coding.choice import CODES, LDPC_CODES, code_for, code_rate
from neuralphy.coding.convolutional import Convolutional
from neuralphy.coding.ldpc import LDPC, SegmentedLDPC

__all__ = [
    "CODES",
    "LDPC",
    "LDPC_CODES",
    "Code",
    "Convolutional",
    "SegmentedLDPC",
    "Uncoded",
    "code_for",
    "code_rate",
]
