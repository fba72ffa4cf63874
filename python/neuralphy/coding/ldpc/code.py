"""One block of the code: its sizes, and the checks on what it is given."""

import functools
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.coding.ldpc.decoder import (
    MAX_OFFSET,
    OFFSETS_SHAPE,
    Decoded,
    Decoder,
    learned_offsets,
)
from neuralphy.coding.ldpc.encoder import Encoder
from neuralphy.coding.ldpc.graph import Graph
from neuralphy.errors import InputError, integer

MIN_K = 12
MAX_K = 8448
MAX_K_AT_LOW_RATE = 3840
ITERATIONS = 50
MAX_ITERATIONS = 1000


def longest_block(rate: Fraction) -> int:
    """The most information bits that one block has at this rate."""
    return MAX_K if rate >= Fraction(1, 3) else MAX_K_AT_LOW_RATE


class LDPC:
    """The 5G NR code of 3GPP TS 38.212, which sends k information bits as n.

    k is 12 to 8,448, and the rate k/n is 1/5 to 0.95. Below rate 1/3, k is at most 3,840.
    The decoder stops at a codeword, when it makes no more progress, or after `iterations`.
    `offsets` replace its learned ones: three numbers, or three for each size of check.

    >>> code = LDPC(100, 200)
    >>> bits = np.random.default_rng(0).integers(0, 2, (3, 100))
    >>> llrs = 4.0 * (2.0 * code.encode(bits) - 1)
    >>> llrs[:, ::20] *= -1
    >>> np.array_equal(code.decode(llrs), bits)
    True
    """

    def __init__(
        self, k: int, n: int, iterations: int = ITERATIONS, offsets: ArrayLike | None = None
    ) -> None:
        self.k = integer("k", k, MIN_K, MAX_K)
        longest = self.k * (5 if self.k <= MAX_K_AT_LOW_RATE else 3)
        self.n = integer(f"n, for k = {self.k:,},", n, -(-20 * self.k // 19), longest)
        self.iterations = integer("iterations", iterations, 1, MAX_ITERATIONS)
        self.offsets = learned_offsets() if offsets is None else _checked_offsets(offsets)
        self.graph = Graph(self.k, self.n)

    def __repr__(self) -> str:
        return f"LDPC({self.k}, {self.n})"

    @property
    def rate(self) -> float:
        return self.k / self.n

    @functools.cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.graph)

    @functools.cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.graph, self.iterations, self.offsets)

    def encode(self, bits: ArrayLike) -> Array:
        """Zeros and ones (blocks, k) to uint8 (blocks, n), with redundancy version 0."""
        array = _checked(bits, "bits", "k", self.k)
        is_bytes = array.dtype == np.uint8
        if (array.max(initial=0) > 1) if is_bytes else ((array != 0) & (array != 1)).any():
            raise InputError("bits must be 0 or 1, one to an item; unpack bytes first")
        blocks = array.reshape(-1, self.k).astype(np.uint8, copy=False)
        return self._encoder(blocks).reshape(*array.shape[:-1], self.n)

    def decode(self, llrs: ArrayLike) -> Array:
        """ln(P(1)/P(0)), (blocks, n), to uint8 bits (blocks, k). A NaN counts as an erasure."""
        return self.decode_soft(llrs, posteriors=False).bits

    def decode_soft(self, llrs: ArrayLike, posteriors: bool = True) -> Decoded:
        """As `decode`, with each block's outcome and, unless declined, the posterior LLRs."""
        array = _checked(llrs, "LLRs", "n", self.n)
        with np.errstate(over="ignore"):
            blocks = np.ascontiguousarray(array.reshape(-1, self.n), np.float32)
        parts = self._decoder(blocks, posteriors)
        return Decoded(*(part.reshape(array.shape[:-1] + part.shape[1:]) for part in parts))


def _checked_offsets(offsets: ArrayLike) -> Array:
    array = np.asarray(offsets)
    fits = array.dtype.kind in "iuf" and array.shape in (OFFSETS_SHAPE, OFFSETS_SHAPE[1:])
    if not fits or not ((array >= 0) & (array <= MAX_OFFSET)).all():
        raise InputError(
            f"offsets must be numbers from 0 to {MAX_OFFSET:g}, "
            f"of the shape {OFFSETS_SHAPE[1:]} or {OFFSETS_SHAPE}"
        )
    return np.broadcast_to(array.astype(float), OFFSETS_SHAPE)


def _checked(values: ArrayLike, what: str, name: str, length: int) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be real numbers, not {array.dtype}")
    if array.shape[-1:] != (length,):
        raise InputError(
            f"{what} must have the shape (blocks, {length}), since {name} = {length}, "
            f"not {array.shape}"
        )
    return array
