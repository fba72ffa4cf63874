"""The parity-check matrix of 3GPP TS 38.212 for k information bits of which n bits are sent."""

import functools
from pathlib import Path

import numpy as np

from neuralphy.arrays import Array

CORE_ROWS = 4
"""The first rows define a code of high rate. Every later row adds one column of parity bits."""
PUNCTURED_COLUMNS = 2
"""The first information columns are never sent."""

_INFORMATION_COLUMNS = {1: 22, 2: 10}
# Table 5.3.2-1: each lifting size, in order, with the index of its set.
_LIFTING_SETS = dict(
    sorted(
        (base << power, index)
        for index, base in enumerate((2, 3, 5, 7, 9, 11, 13, 15))
        for power in range(8)
        if base << power <= 384
    )
)


@functools.cache
def base_graph(number: int) -> Array:
    """int32 (edges, 10): the row, the column, and the shift in each lifting set."""
    return np.loadtxt(Path(__file__).with_name(f"base_graph_{number}.txt"), np.int32)


class Graph:
    """A base graph, lifted by Z and cut to the rows and columns that the n sent bits need.

    Edge e joins check i of `row[e]` to bit (i + `shift[e]`) mod Z of `column[e]`. Columns that hold
    only filler bits, which are zero, are left out. `sent[c]` bits of column c are sent.
    """

    def __init__(self, k: int, n: int) -> None:
        self.k, self.n = k, n
        self.number = _base_graph_for(k, n)
        self.lifting = z = _lifting_for(k, self.number)
        self.information_columns = -(-k // z)
        parity_bits = n - k + PUNCTURED_COLUMNS * z
        self.rows = max(CORE_ROWS, -(-parity_bits // z))

        table = base_graph(self.number)
        row, column = table[:, 0], table[:, 1]
        is_parity = column >= _INFORMATION_COLUMNS[self.number]
        kept = (row < self.rows) & (is_parity | (column < self.information_columns))
        fillers = _INFORMATION_COLUMNS[self.number] - self.information_columns
        self.row, self.column = row[kept], (column - fillers * is_parity)[kept]
        self.shift = table[kept, 2 + _LIFTING_SETS[z]] % z
        self.degrees = np.bincount(self.row)

        starts = z * np.arange(max(self.information_columns, self.rows))
        left = [k - starts[: self.information_columns], parity_bits - starts[: self.rows]]
        self.sent = np.concatenate(left).clip(0, z)
        self.sent[:PUNCTURED_COLUMNS] = 0


def _base_graph_for(k: int, n: int) -> int:
    """Clause 7.2.2."""
    return 2 if k <= 292 or (k <= 3824 and 100 * k <= 67 * n) or 4 * k <= n else 1


def _lifting_for(k: int, number: int) -> int:
    """Clause 5.2.2."""
    columns = 22 if number == 1 else 10 if k > 640 else 9 if k > 560 else 8 if k > 192 else 6
    return next(z for z in _LIFTING_SETS if columns * z >= k)
