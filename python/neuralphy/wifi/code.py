"""The scrambler, code and interleaver of a frame's DATA field."""

import functools
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array, from_bits
from neuralphy.coding import Convolutional

DATA_CARRIERS = 48
SEED_BITS, TAIL_BITS, _PERIOD = 7, 6, 127


def _shift_register() -> Array:
    """One period of x⁷ + x⁴ + 1."""
    bits = [1] * SEED_BITS
    while len(bits) < _PERIOD:
        bits.append(bits[-7] ^ bits[-4])
    return np.array(bits, np.uint8)


_SEQUENCE = np.resize(_shift_register(), 1 << 16)
# Where each seven bits stand in the sequence. Seven zeros stand nowhere, and count as place 0.
_PLACES = np.zeros(1 << SEED_BITS, np.intp)
_PLACES[from_bits(sliding_window_view(_SEQUENCE, SEED_BITS)[:_PERIOD])] = np.arange(_PERIOD)


def scrambling(seeds: Array, length: int) -> Array:
    """What the scrambler gives from each initial state, x⁷ highest: uint8 (frames, length).

    >>> "".join(map(str, scrambling(np.array([0b1111111]), 16)[0]))
    '0000111011110010'
    """
    return sliding_window_view(_SEQUENCE, length)[_PLACES[seeds] + SEED_BITS]


def seeds_of(bits: Array) -> Array:
    """The scrambler's initial state in frames of data bits, whose first seven were zeros."""
    places = (_PLACES[from_bits(bits[:, :SEED_BITS])] - SEED_BITS) % _PERIOD
    return from_bits(sliding_window_view(_SEQUENCE, SEED_BITS)[places])


@functools.cache
def interleaved_places(bits_a_carrier: int) -> Array:
    """Where each coded bit of an OFDM symbol is sent."""
    count, group = DATA_CARRIERS * bits_a_carrier, max(bits_a_carrier // 2, 1)
    k = np.arange(count)
    i = count // 16 * (k % 16) + k // 16
    return group * (i // group) + (i + count - 16 * i // count) % group


class DataCode:
    """The convolutional code over whole OFDM symbols.

    It is given the scrambled SERVICE field and PSDU, and adds the tail and the scrambled padding.
    """

    def __init__(self, rate: str, bits_a_carrier: int) -> None:
        self._code = Convolutional(rate, span=1)
        self._places = interleaved_places(bits_a_carrier)
        self._sources = np.argsort(self._places)
        self._data_a_symbol = int(len(self._places) * Fraction(rate))

    def coded_bits(self, k: Any) -> Any:
        return -(-(k + TAIL_BITS) // self._data_a_symbol) * len(self._places)

    def encode(self, bits: Array) -> Array:
        k, n = bits.shape[1], self.coded_bits(bits.shape[1])
        padded = scrambling(seeds_of(bits), n // len(self._places) * self._data_a_symbol)
        padded[:, :k], padded[:, k : k + TAIL_BITS] = bits, 0
        return _in_each_symbol(self._code.encode(padded)[:, :n], self._sources)

    def decode(self, llrs: Array, k: int) -> Array:
        ordered = _in_each_symbol(llrs, self._places)
        return self._code.decode(ordered[:, : self._code.coded_bits(k)], k)

    def decode_soft(self, llrs: Array, k: int) -> tuple[Array, Array]:
        ordered, ended = _in_each_symbol(llrs, self._places), self._code.coded_bits(k)
        bits, ordered[:, :ended] = self._code.decode_soft(ordered[:, :ended], k)
        return bits, _in_each_symbol(ordered, self._sources)


def _in_each_symbol(values: Array, order: Array) -> Array:
    return values.reshape(len(values), -1, len(order)).take(order, axis=2).reshape(len(values), -1)
