"""Error correction: gr-fec's convolutional code, punctured and interleaved."""

import functools
import itertools
import math
import threading
from typing import Any

import numpy as np

from neuralphy.arrays import Array

CODES = ("none", "1/2", "2/3", "3/4")
"""A header names a code by its place here."""
RATES = np.array([1, 1 / 2, 2 / 3, 3 / 4])
HALF_RATE = CODES.index("1/2")
_TAIL_BITS = 6
# Which of each 12 output bits are sent: the patterns of 802.11a.
_KEPT = np.array([[1] * 12, [1] * 12, [1, 1, 1, 0] * 3, [1, 1, 1, 0, 0, 1] * 2], bool)
_KEPT_BEFORE = np.cumsum(_KEPT, axis=1) - _KEPT
_GOLDEN_SECTION = (3 - 5**0.5) / 2


def coded_bits(bits: Any, code: Any) -> Any:
    """How many bits are sent for `bits`. Takes arrays too."""
    periods, rest = np.divmod(2 * (bits + _TAIL_BITS), 12)
    return np.where(code, periods * _KEPT.sum(axis=1)[code] + _KEPT_BEFORE[code, rest], bits)[()]


def encode(bits: Array, code: int, span: int) -> Array:
    """uint8 (frames, n) to (frames, coded_bits), interleaved within each `span` bits."""
    n = bits.shape[1]
    return _coder(n).encode(bits).take(_sources(n, code, span), axis=1)


def decode(llrs: Array, n: int, code: int, span: int) -> Array:
    """The likeliest `n` bits for each row of `llrs`, which are in the order that they were sent."""
    whole = np.zeros((len(llrs), 2 * (n + _TAIL_BITS)), np.float32)
    whole[:, _sources(n, code, span)] = llrs
    return _coder(n).decode(whole)


@functools.lru_cache(maxsize=8)
def _sources(n: int, code: int, span: int) -> Array:
    """For each bit that is sent, its place in the encoder's output."""
    kept = np.flatnonzero(np.tile(_KEPT[code], n // 6 + 2)[: 2 * (n + _TAIL_BITS)])
    whole = len(kept) - len(kept) % span
    body = kept[:whole].reshape(-1, span).take(_shuffle(span), axis=1)
    return np.concatenate([body.reshape(-1), kept[whole:][_shuffle(len(kept) - whole)]])


def _shuffle(span: int) -> Array:
    """Bit i goes to i · step mod span, so neighbours get far carriers and other bits of a label."""
    steps = itertools.count(round(_GOLDEN_SECTION * span))
    step = next(step for step in steps if math.gcd(step, span) == 1)
    return np.arange(span) * pow(step, -1, span or 1) % (span or 1)


_this_thread = threading.local()


def _coder(bits: int) -> Any:
    """gr-fec's objects hold state, so each thread has its own, as large as it has needed."""
    if getattr(_this_thread, "bits", 0) < bits:
        from neuralphy.stock.fec import ConvolutionalCode

        _this_thread.bits = 2 * bits
        _this_thread.coder = ConvolutionalCode(2 * bits)
    return _this_thread.coder
