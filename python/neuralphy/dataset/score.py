"""The error rates of a link that carries the test pattern."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.dataset.labelling import LabelledFrame
from neuralphy.modem.metrics import bits_lost


@dataclass(slots=True)
class Score:
    """Sums over the pattern frames. A rate of which nothing has been counted is NaN.

    Only `bler` counts the frames that were never found, or whose header failed.
    """

    sent: int = 0
    """By their numbers, from the first that was recognised to the last."""
    delivered: int = 0
    bits: int = 0
    bit_errors: int = 0
    coded_bits: int = 0
    coded_bit_errors: int = 0
    symbols: int = 0
    information: float = 0.0
    """In bits, over all `symbols`."""

    def add(self, frames: Iterable[LabelledFrame]) -> None:
        for labelled in frames:
            if labelled.is_pattern:
                self.sent += 1 + labelled.missed
                self.delivered += labelled.frame.status == "delivered"
                if labelled.frame.mode is not None:
                    self._add_payload(labelled)

    def _add_payload(self, labelled: LabelledFrame) -> None:
        frame, labels = labelled.frame, labelled.labels
        assert labelled.payload is not None
        self.bits += 8 * len(frame.payload)
        self.bit_errors += bit_errors(labelled.payload, frame.payload)
        if frame.llrs is not None and labels is not None:
            self.coded_bits += frame.llrs.size
            self.coded_bit_errors += int(np.count_nonzero(wrong_signs(frame.llrs, labels)))
            self.symbols += len(labels)
            self.information += frame.llrs.size - float(bits_lost(frame.llrs, labels).sum())

    @property
    def bler(self) -> float:
        """The share of the frames that were not delivered."""
        return _ratio(self.sent - self.delivered, self.sent)

    @property
    def ber(self) -> float:
        """Of the payloads, after decoding."""
        return _ratio(self.bit_errors, self.bits)

    @property
    def raw_ber(self) -> float:
        """Of the signs of the LLRs that the decoder was given."""
        return _ratio(self.coded_bit_errors, self.coded_bits)

    @property
    def gmi(self) -> float:
        """Of those LLRs as they stand, in bits a symbol."""
        return _ratio(self.information, self.symbols)

    def __str__(self) -> str:
        if not self.sent:
            return "no test pattern"
        return (
            f"BLER {self.bler:.3g} ({self.sent - self.delivered:,} of {self.sent:,}), "
            f"BER {self.ber:.3g} (raw {self.raw_ber:.3g}), GMI {self.gmi:.3f} bits"
        )


def bit_errors(sent: bytes, decoded: bytes) -> int:
    """
    >>> bit_errors(b"\\x00\\xff", b"\\x03\\xfe")
    3
    """
    return (int.from_bytes(sent, "big") ^ int.from_bytes(decoded, "big")).bit_count()


def wrong_signs(llrs: Array, labels: Array) -> Array:
    """Which LLRs (n, bits) favour the other bit than their label's (n,)."""
    return (llrs > 0) != to_bits(labels, llrs.shape[1])


def _ratio(part: float, whole: int) -> float:
    return part / whole if whole else math.nan
