"""The code for a packet of any length, with its bits in the order that a modem sends them."""

import functools
from fractions import Fraction
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.coding.ldpc.code import LDPC, MIN_K, longest_block
from neuralphy.coding.ldpc.interleaver import Interleaver, ranked_label_bits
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
        self._ranked = ranked_label_bits(modem.points)

    def _sizes(self, k: Any) -> tuple[Any, Any, Any]:
        """The number of blocks, and each block's k and n."""
        blocks = np.maximum(-(-k // self._longest), 1)
        block_k = np.maximum(-(-k // blocks), MIN_K)
        return blocks, block_k, -(-block_k * self.rate.denominator // self.rate.numerator)

    def coded_bits(self, k: Any) -> Any:
        """How many bits are sent for `k`. Takes an array too."""
        blocks, _, n = self._sizes(k)
        return blocks * n if np.ndim(k) else int(blocks * n)

    def _parts(self, k: int) -> tuple[int, LDPC, Interleaver]:
        blocks, block_k, n = map(int, self._sizes(k))
        cached = _for_short_frames if blocks * n <= _SHORT_FRAME_BITS else _for_long_frames
        return blocks, *cached(blocks, block_k, n, self._ranked)

    def encode(self, bits: Array) -> Array:
        """uint8 (frames, k) to uint8 (frames, coded_bits(k))."""
        frames, k = bits.shape
        blocks, code, interleaver = self._parts(k)
        padded = np.zeros((frames, blocks * code.k), np.uint8)
        padded[:, :k] = bits
        return interleaver.interleave(code.encode(padded.reshape(-1, code.k)))

    def decode(self, llrs: Array, k: int) -> Array:
        """ln(P(1)/P(0)), float32 (frames, coded_bits(k)), to uint8 (frames, k)."""
        blocks, code, interleaver = self._parts(k)
        return code.decode(interleaver.deinterleave(llrs)).reshape(-1, blocks * code.k)[:, :k]

    def decode_soft(self, llrs: Array, k: int) -> tuple[Array, Array]:
        """As `decode`, and the posterior LLRs of the sent bits, in the order of `llrs`."""
        blocks, code, interleaver = self._parts(k)
        bits, posteriors, _, _ = code.decode_soft(interleaver.deinterleave(llrs))
        return bits.reshape(-1, blocks * code.k)[:, :k], interleaver.interleave(posteriors)


def _code_and_interleaver(
    blocks: int, k: int, n: int, ranked: tuple[int, ...]
) -> tuple[LDPC, Interleaver]:
    code = LDPC(k, n)
    return code, Interleaver(blocks, code.graph, ranked)


# An interleaver takes 16 bytes for each coded bit, so many short ones are kept and few long ones.
_SHORT_FRAME_BITS = 1 << 15
_for_short_frames = functools.lru_cache(maxsize=128)(_code_and_interleaver)
_for_long_frames = functools.lru_cache(maxsize=4)(_code_and_interleaver)
