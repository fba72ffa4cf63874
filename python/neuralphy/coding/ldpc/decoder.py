"""The layered decoder's schedule and corrections. Its inner loop is in lib/ldpc/."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neuralphy import _native
from neuralphy.arrays import Array
from neuralphy.coding.ldpc.graph import CORE_ROWS, PUNCTURED_COLUMNS, Graph

STEPS_PER_LLR = 16
OFFSETS_SHAPE = 9, 3
"""A row for checks of up to 3 edges, of 4, ... and of 11 or more. See `offset_rows`.

Its numbers are the inner reach, the outer reach and the offset of docs/coding.md, as LLRs.
"""
MAX_OFFSET = 4.0

# A block is given up when the mean confidence of its checks, as an LLR, grows by less than this an
# iteration. The mean of few checks is noisy, so a short block has a longer grace.
_PACE = 0.008
_GRACE = 200
# A smaller lifting size cannot fill the lanes that 8 bits give.
_COARSE_LIFTING = 96
_COARSE_ITERATIONS = 20
# A failed block is decoded again if its LLRs need a gain outside this range. See `_gains`.
_PLAUSIBLE_GAINS = 0.6, 1.6
_LLRS_JUDGED = 256


class Decoded(NamedTuple):
    """What the decoder found, with a row or an entry for each block."""

    bits: Array
    """uint8 (blocks, k)."""
    llrs: Array
    """The posterior LLRs of the sent bits: float32 (blocks, n), or (blocks, 0) if declined."""
    valid: Array
    """Whether the decoder reached a codeword: bool (blocks,)."""
    iterations: Array
    """How many iterations were run, over all tries: int32 (blocks,)."""


def offset_rows(degrees: Array) -> Array:
    return np.clip(degrees - 3, 0, OFFSETS_SHAPE[0] - 1)


@functools.cache
def learned_offsets() -> Array:
    """The offsets that `neuralphy.train.codes.learn_offsets` gave."""
    offsets = np.loadtxt(Path(__file__).with_name("offsets.txt"))
    offsets.flags.writeable = False
    return offsets


def schedule(graph: Graph) -> Array:
    """The rows in the order of their updates: those that tell most, soonest, come first.

    A row says nothing while two of its columns are unknown, and less the more columns it has.
    """
    punctured = np.bincount(graph.row, graph.column < PUNCTURED_COLUMNS)
    return np.lexsort((graph.degrees, punctured, np.arange(graph.rows) < CORE_ROWS))


class Decoder:
    """LLRs, contiguous float32 (blocks, n), to a `Decoded`."""

    def __init__(self, graph: Graph, iterations: int, offsets: Array) -> None:
        self._graph, self._iterations = graph, iterations
        self._grace = 1 + int(_GRACE / (graph.rows * graph.lifting) ** 0.5)
        self._coarse_first = graph.lifting >= _COARSE_LIFTING and iterations > _COARSE_ITERATIONS
        rows = schedule(graph)
        edges = np.argsort(np.argsort(rows)[graph.row], kind="stable")
        self._edges = _table(graph.column[edges], graph.shift[edges])
        degrees = graph.degrees[rows]
        self._layers = _table(degrees, np.rint(offsets[offset_rows(degrees)] * STEPS_PER_LLR))
        shortened = np.arange(len(graph.sent)) == graph.information_columns - 1
        self._columns = _table(np.cumsum(graph.sent) - graph.sent, graph.sent, shortened)

    def __call__(self, llrs: Array, soft: bool) -> Decoded:
        decoded = self._run(llrs, soft)
        if not decoded.valid.all():
            self._rescale_failures(llrs, decoded, soft)
        return decoded

    def _run(self, llrs: Array, soft: bool) -> Decoded:
        """In 16 bits. Hard decisions are tried in 8 first, which settles most blocks sooner."""
        if soft or not self._coarse_first:
            return self._kernel(llrs, self._iterations, soft)
        decoded = self._kernel(llrs, _COARSE_ITERATIONS, coarse=True)
        unsettled = np.flatnonzero(~decoded.valid & (decoded.iterations == _COARSE_ITERATIONS))
        if len(unsettled):
            fine = self._kernel(llrs[unsettled], self._iterations)
            decoded.bits[unsettled], decoded.valid[unsettled] = fine.bits, fine.valid
            decoded.iterations[unsettled] += fine.iterations
        return decoded

    def _kernel(
        self, llrs: Array, iterations: int, soft: bool = False, coarse: bool = False
    ) -> Decoded:
        graph = self._graph.k, self._graph.lifting, self._edges, self._layers, self._columns
        limits = iterations, self._grace, _PACE
        return Decoded(*_native.ldpc_decode(llrs, *graph, CORE_ROWS, *limits, soft, coarse))

    def _rescale_failures(self, llrs: Array, decoded: Decoded, soft: bool) -> None:
        """Decode again the failed blocks whose scale is implausible, such as ±1 or 8-bit steps."""
        failed = np.flatnonzero(~decoded.valid)
        with np.errstate(all="ignore"):
            gains = self._gains(llrs[failed, :: max(1, self._graph.n // _LLRS_JUDGED)])
            low, high = _PLAUSIBLE_GAINS
            wanted = ((gains > 0) & (gains < low)) | ((gains > high) & (gains < np.inf))
            failed, gains = failed[wanted], gains[wanted, None]
            if not len(failed):
                return
            again = self._run(llrs[failed] * gains, soft)
            mended = failed[again.valid]
            decoded.llrs[mended] = again.llrs[again.valid] / gains[again.valid]
        decoded.bits[mended], decoded.valid[mended] = again.bits[again.valid], True
        decoded.iterations[failed] += again.iterations

    def _gains(self, llrs: Array) -> Array:
        """What brings each row's median magnitude, erasures aside, to that at the code's threshold.

        BPSK's mean LLR is twice the SNR, and the code works 1 dB above Shannon's SNR of 4^rate - 1.
        """
        sizes = np.sort(np.where(np.isnan(llrs), 0, np.abs(llrs)))
        middle = (np.sum(sizes == 0, axis=1) + sizes.shape[1] - 1) // 2
        wanted = 0.6 + 2.5 * (4 ** (self._graph.k / self._graph.n) - 1)
        return np.float32(wanted) / sizes[np.arange(len(sizes)), middle]


def _table(*columns: Array) -> Array:
    return np.column_stack(columns).astype(np.int32)
