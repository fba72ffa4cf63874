"""The convolutional code of 802.11a, punctured and interleaved. gr-fec does the work."""

import functools
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.coding.interleaving import golden

_TAIL_BITS = 6
_PUNCTURING = {"1/2": (1, 1), "2/3": (1, 1, 1, 0), "3/4": (1, 1, 1, 0, 0, 1)}
_FREE_DISTANCE = 10


@dataclass(frozen=True)
class Convolutional:
    """Constraint length 7, generators (133, 171) in octal, ended by six zeros.

    `rate` is "1/2", "2/3" or "3/4". Each `span` coded bits, and then the remainder, are shuffled by
    `interleaving.golden`.

    >>> code = Convolutional("3/4", span=48)
    >>> sent = code.encode(np.ones((1, 30), np.uint8))
    >>> sent.shape, int(code.decode(2.0 * sent - 1, 30).sum())
    ((1, 48), 30)
    """

    rate: str
    span: int

    def coded_bits(self, k: Any) -> Any:
        kept = _PUNCTURING[self.rate]
        periods, rest = np.divmod(2 * (k + _TAIL_BITS), len(kept))
        return periods * sum(kept) + np.cumsum((0, *kept))[rest]

    def encode(self, bits: Array) -> Array:
        k = bits.shape[1]
        return _coder(k).encode(bits).take(_sources(self, k), axis=1)

    def decode(self, llrs: Array, k: int) -> Array:
        return _coder(k).decode(self._depunctured(llrs, k))

    def decode_soft(self, llrs: Array, k: int) -> tuple[Array, Array]:
        """The Viterbi path, and max-log LLRs against the error events at the free distance."""
        whole = self._depunctured(llrs, k)
        bits = _coder(k).decode(whole)
        signs = _coder(k).encode(bits) * np.float32(2) - 1
        return bits, (signs * _margins(signs * whole)).take(_sources(self, k), axis=1)

    def _depunctured(self, llrs: Array, k: int) -> Array:
        whole = np.zeros((len(llrs), 2 * (k + _TAIL_BITS)), np.float32)
        whole[:, _sources(self, k)] = llrs
        return whole


@functools.lru_cache(maxsize=32)
def _sources(code: Convolutional, k: int) -> Array:
    """For each bit that is sent, its place in the encoder's output."""
    kept = np.flatnonzero(np.resize(np.array(_PUNCTURING[code.rate], bool), 2 * (k + _TAIL_BITS)))
    rest = len(kept) % code.span
    whole = len(kept) - rest
    body = kept[:whole].reshape(-1, code.span).take(golden(code.span), axis=1)
    return np.concatenate([body.reshape(-1), kept[whole:][golden(rest)]])


def _margins(agreement: Array) -> Array:
    """For each coded bit, by how much the path beats its nearest rival that flips that bit.

    The code is linear, so a rival is the path plus a codeword, and it loses by the sum of
    `agreement` over that codeword's ones.
    """
    phases = np.ascontiguousarray(agreement.reshape(len(agreement), -1, 2).transpose(2, 0, 1))
    margins = np.full(phases.shape, np.inf, np.float32)
    for event in _error_events():
        starts = max(phases.shape[2] - event[-1][0], 0)
        losses = sum(phases[output, :, step : step + starts] for step, output in event)
        for step, output in event:
            covered = margins[output, :, step : step + starts]
            np.minimum(covered, losses, out=covered)
    return np.clip(margins, 0, 1e4).transpose(1, 2, 0).reshape(agreement.shape)


@functools.cache
def _error_events() -> list[list[tuple[int, int]]]:
    """The step and the output of each 1 in the eleven codewords of the least weight."""
    length = 12
    words = _coder(length).encode(to_bits(np.arange(1 << length - 1, 1 << length), length))
    least = words[words.sum(axis=1) == _FREE_DISTANCE]
    return [[divmod(place, 2) for place in np.flatnonzero(word).tolist()] for word in least]


_this_thread = threading.local()


def _coder(bits: int) -> Any:
    """gr-fec's objects hold state, so each thread has its own, as large as it has needed."""
    if getattr(_this_thread, "bits", 0) < bits:
        from neuralphy.stock.fec import ConvolutionalCode

        _this_thread.bits = 2 * bits
        _this_thread.coder = ConvolutionalCode(2 * bits)
    return _this_thread.coder
