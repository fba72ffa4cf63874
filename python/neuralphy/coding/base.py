"""What every code offers to the link."""

from typing import Any, Protocol

import numpy as np

from neuralphy.arrays import Array


class Code(Protocol):
    """Protects any number k of bits with n bits, in the order in which they are cut into labels.

    Bits are uint8 and LLRs are float32 ln(P(1)/P(0)), both with a row for each frame.
    """

    def coded_bits(self, k: Any) -> Any:
        """n. Takes an array too."""

    def encode(self, bits: Array) -> Array:
        """(frames, k) to (frames, n)."""

    def decode(self, llrs: Array, k: int) -> Array:
        """The likeliest (frames, k) bits, from (frames, n) LLRs."""

    def decode_soft(self, llrs: Array, k: int) -> tuple[Array, Array]:
        """`decode`, and the LLRs of the n sent bits given the whole frame."""


class Uncoded:
    """Sends the bits as they are."""

    def coded_bits(self, k: Any) -> Any:
        return k

    def encode(self, bits: Array) -> Array:
        return bits

    def decode(self, llrs: Array, k: int) -> Array:
        return (llrs > 0).view(np.uint8)

    def decode_soft(self, llrs: Array, k: int) -> tuple[Array, Array]:
        return self.decode(llrs, k), llrs
