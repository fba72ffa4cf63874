"""The layered decoder's schedule and corrections. Its inner loop is in lib/ldpc/."""

from typing import NamedTuple

import numpy as np

from neuralphy import _native
from neuralphy.arrays import Array
from neuralphy.coding.ldpc.graph import CORE_ROWS, PUNCTURED_COLUMNS, Graph

_PATIENCE = 6


class Decoded(NamedTuple):
    """What the decoder found, with a row or an entry for each block."""

    bits: Array
    """uint8 (blocks, k)."""
    llrs: Array
    """The posterior LLRs of the sent bits: float32 (blocks, n)."""
    valid: Array
    """Whether the decoder reached a codeword: bool (blocks,)."""
    iterations: Array
    """How many iterations were run: int32 (blocks,)."""


def schedule(graph: Graph) -> Array:
    """The rows in the order of their updates: those that tell most, soonest, come first.

    A row says nothing while two of its columns are unknown, and less the more columns it has.
    """
    punctured = np.bincount(graph.row, graph.column < PUNCTURED_COLUMNS)
    return np.lexsort((graph.degrees, punctured, np.arange(graph.rows) < CORE_ROWS))


class Decoder:
    """LLRs, contiguous float32 (blocks, n), to a `Decoded`."""

    def __init__(self, graph: Graph, iterations: int) -> None:
        self._graph, self._iterations = graph, iterations
        rows = schedule(graph)
        edges = np.argsort(np.argsort(rows)[graph.row], kind="stable")
        self._edges = _table(graph.column[edges], graph.shift[edges])
        degrees = graph.degrees[rows]
        self._layers = _table(degrees, np.full(graph.rows, 32), degrees // 6)
        shortened = np.arange(len(graph.sent)) == graph.information_columns - 1
        self._columns = _table(np.cumsum(graph.sent) - graph.sent, graph.sent, shortened)

    def __call__(self, llrs: Array, soft: bool) -> Decoded:
        graph = self._graph
        tables = self._edges, self._layers, self._columns
        limits = self._iterations, _PATIENCE
        return Decoded(
            *_native.ldpc_decode(llrs, graph.k, graph.lifting, *tables, CORE_ROWS, *limits, soft)
        )


def _table(*columns: Array) -> Array:
    return np.column_stack(columns).astype(np.int32)
