"""The code for a packet of any length, with its bits in the order that a modem sends them."""

import functools
from fractions import Fraction
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.coding.ldpc import interleaver
from neuralphy.coding.ldpc.code import LDPC, MIN_K, longest_block
from neuralphy.modem import Modem


class SegmentedLDPC:
    """Cuts k bits into the fewest equal blocks, encodes them, and interleaves the whole frame.

    The coded bits come in the order in which they are cut into `modem`'s labels.

    >>> from neuralphy.modem import qam
    >>> code = SegmentedLDPC(Fraction(2, 3), qam(64))
    >>> code.encode(np.ones((5, 12_000), np.uint8)).shape
    (5, 18000)
    """

    def __init__(self, rate: Fraction, modem: Modem) -> None:
        self.rate = rate
        self._longest = longest_block(rate)
        self._ranked = tuple(interleaver.ranked_label_bits(modem.points))

    def _sizes(self, k: Any) -> tuple[Any, Any, Any]:
        """The number of blocks, and each block's k and n."""
        blocks = np.maximum(-(-k // self._longest), 1)
        block_k = np.maximum(-(-k // blocks), MIN_K)
        return blocks, block_k, -(-block_k * self.rate.denominator // self.rate.numerator)

    def coded_bits(self, k: Any) -> Any:
        """How many bits are sent for `k`. Takes an array too."""
        blocks, _, n = self._sizes(k)
        return blocks * n if np.ndim(k) else int(blocks * n)

    def _frame(self, k: int) -> "_Frame":
        blocks, block_k, n = map(int, self._sizes(k))
        return _frame(blocks, block_k, n, self._ranked)

    def encode(self, bits: Array) -> Array:
        """uint8 (frames, k) to uint8 (frames, coded_bits(k))."""
        frames, k = bits.shape
        frame = self._frame(k)
        padded = np.zeros((frames, frame.blocks * frame.code.k), np.uint8)
        padded[:, :k] = bits
        return frame.interleave(frame.code.encode(padded.reshape(-1, frame.code.k)))

    def decode(self, llrs: Array, k: int) -> Array:
        """ln(P(1)/P(0)), float32 (frames, coded_bits(k)), to uint8 (frames, k)."""
        frame = self._frame(k)
        return frame.joined(frame.code.decode(frame.deinterleave(llrs)))[:, :k]

    def decode_soft(self, llrs: Array, k: int) -> tuple[Array, Array]:
        """As `decode`, and the posterior LLRs of the sent bits, in the order of `llrs`."""
        frame = self._frame(k)
        decoded = frame.code.decode_soft(frame.deinterleave(llrs))
        return frame.joined(decoded.bits)[:, :k], frame.interleave(decoded.llrs)


class _Frame:
    """The blocks of one frame, and the permutation between their codewords and the sent bits."""

    def __init__(self, blocks: int, k: int, n: int, ranked: tuple[int, ...]) -> None:
        self.blocks, self.code = blocks, LDPC(k, n)
        self._sources = interleaver.sources(blocks, self.code.graph, np.array(ranked))
        self._places = np.empty_like(self._sources)
        self._places[self._sources] = np.arange(blocks * n)

    def joined(self, rows: Array) -> Array:
        """(frames * blocks, length) to (frames, blocks * length)."""
        return rows.reshape(-1, self.blocks * rows.shape[1])

    def interleave(self, codewords: Array) -> Array:
        return self.joined(codewords).take(self._sources, axis=1)

    def deinterleave(self, sent: Array) -> Array:
        return sent.take(self._places, axis=1).reshape(-1, self.code.n)


_frame = functools.lru_cache(maxsize=8)(_Frame)
