"""Systematic encoding, which the staircase of the core's parity columns makes direct."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.coding.ldpc.graph import CORE_ROWS, PUNCTURED_COLUMNS, Graph

_BITS_AT_ONCE = 1 << 17  # The working arrays of this many stay in the cache.


class Encoder:
    """Information bits (blocks, k) to sent bits (blocks, n), both uint8."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        information = graph.information_columns
        core = graph.row < CORE_ROWS
        self._core = self._terms(core & (graph.column <= information), range(CORE_ROWS))
        self._extension = self._terms(
            ~core & (graph.column < information + CORE_ROWS), range(CORE_ROWS, graph.rows)
        )
        # The first parity column has three edges in the core, of which two cancel in their sum.
        first = core & (graph.column == information)
        self._first_edges = list(zip(graph.row[first], graph.shift[first], strict=True))
        self._first_shift = int(np.bitwise_xor.reduce(graph.shift[first]))

    def _terms(self, chosen: Array, rows: range) -> tuple[Array, Array]:
        """The chosen edges' columns and shifts, (degree, rows), padded with a column of zeros."""
        graph = self._graph
        row = graph.row[chosen] - rows.start
        place = np.arange(len(row)) - np.searchsorted(row, row)
        columns = np.full((place.max(initial=0) + 1, len(rows)), -1)
        shifts = np.zeros_like(columns)
        columns[place, row], shifts[place, row] = graph.column[chosen], graph.shift[chosen]
        return columns, shifts

    def __call__(self, bits: Array) -> Array:
        sent = np.empty((len(bits), self._graph.n), np.uint8)
        step = _BITS_AT_ONCE // self._graph.k
        for start in range(0, len(bits), step):
            self._encode(bits[start : start + step], sent[start : start + step])
        return sent

    def _encode(self, bits: Array, sent: Array) -> None:
        graph, blocks = self._graph, len(bits)
        z, information = graph.lifting, graph.information_columns
        padded = np.zeros((blocks, information * z), np.uint8)
        padded[:, : graph.k] = bits
        # Each column is held twice over, so that a window on it is a cyclic shift.
        rings = np.zeros((blocks, information + CORE_ROWS + 1, 2, z), np.uint8)
        rings[:, :information] = padded.reshape(blocks, information, 1, z)
        shifted: Array = np.ndarray(
            (rings.shape[1], z, blocks, z), np.uint8, rings, strides=(2 * z, 1, rings.strides[0], 1)
        )

        sums = np.bitwise_xor.reduce(shifted[self._core])
        total = np.bitwise_xor.reduce(sums)
        rings[:, information] = np.roll(total, self._first_shift, axis=1)[:, None]
        for row, shift in self._first_edges:
            sums[row] ^= shifted[information, shift]
        for row in range(CORE_ROWS - 1):
            rings[:, information + 1 + row] = sums[row][:, None]
            sums[row + 1] ^= sums[row]
        extension = np.bitwise_xor.reduce(shifted[self._extension]).swapaxes(0, 1)

        parity = np.concatenate([rings[:, information:-1, 0], extension], axis=1)
        systematic = graph.k - PUNCTURED_COLUMNS * z
        sent[:, :systematic] = bits[:, -systematic:]
        sent[:, systematic:] = parity.reshape(blocks, -1)[:, : graph.n - systematic]
