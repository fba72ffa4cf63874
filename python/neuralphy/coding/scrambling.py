"""Scrambling sequences."""

import functools

import numpy as np

from neuralphy.arrays import Array


@functools.cache
def lfsr_bits(mask: int, seed: int, degree: int, count: int) -> Array:
    """What `digital.lfsr(mask, seed, degree)` gives: uint8 (count,)."""
    bits, state = bytearray(count), seed
    for index in range(count):
        bits[index] = state & 1
        state = state >> 1 | ((state & mask).bit_count() & 1) << degree
    return np.frombuffer(bytes(bits), np.uint8)
