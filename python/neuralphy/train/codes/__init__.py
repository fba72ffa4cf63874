"""Learning the LDPC decoder's offsets."""

from neuralphy.train.codes.offsets import learn_offsets

__all__ = ["learn_offsets"]
