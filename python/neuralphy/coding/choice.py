"""The codes of our frames, by name."""

from fractions import Fraction

from neuralphy.coding.base import Code, Uncoded
from neuralphy.coding.convolutional import Convolutional
from neuralphy.coding.ldpc import SegmentedLDPC
from neuralphy.modem import Modem

LDPC_CODES = tuple(f"ldpc-{rate}" for rate in ("1/5", "1/3", "1/2", "2/3", "3/4", "5/6"))
CODES = ("none", "1/2", "2/3", "3/4", *LDPC_CODES)
"""A header names a code by its place here."""


def code_rate(name: str) -> Fraction:
    """Data bits over coded bits.

    >>> code_rate("ldpc-2/3"), code_rate("none")
    (Fraction(2, 3), Fraction(1, 1))
    """
    return Fraction(1 if name == "none" else name.removeprefix("ldpc-"))


def code_for(name: str, modem: Modem, span: int) -> Code:
    """The code for `modem`'s labels. A convolutional one is interleaved over `span` bits."""
    if name in LDPC_CODES:
        return SegmentedLDPC(code_rate(name), modem)
    return Uncoded() if name == "none" else Convolutional(name, span)
