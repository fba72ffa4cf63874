"""Error-correcting codes, CRCs and scramblers."""

from neuralphy.coding.convolutional import CODES

__all__ = ["CODES"]
