"""A batch whose frames were read in different ways."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.waveform import Reception


class Parts(Reception):
    """Joins receptions, each with the rising rows that it has in the batch."""

    def __init__(self, parts: Sequence[tuple[Array, Reception]]) -> None:
        self._parts = parts
        self.symbols = self._joined([part.symbols for _, part in parts], 0)
        self.noise = self._joined([part.noise for _, part in parts], 1)

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        order, described = [], []
        for chosen, own, part in self._among(rows):
            cells = chosen, slice(part.symbols.shape[1])
            doubt = None if variance is None else variance[cells]
            order += np.arange(len(rows))[chosen].tolist()
            described.append(part.describe(own, mean[cells], doubt, in_full))
        if len(described) == 1:
            return described[0]
        columns = {name: [x for each in described for x in each[name]] for name in described[0]}
        places = np.argsort(order).tolist()
        return {name: [values[place] for place in places] for name, values in columns.items()}

    def refined(self, rows: Array, mean: Array, variance: Array) -> "Parts":
        parts = []
        for chosen, own, part in self._among(rows):
            cells = chosen, slice(part.symbols.shape[1])
            refined = part.refined(own, mean[cells], variance[cells])
            assert refined
            parts.append((np.arange(len(rows))[chosen], refined))
        return Parts(parts)

    def frame_llrs(self, network: Any) -> Array:
        return self._joined([part.frame_llrs(network) for _, part in self._parts], 0)

    def _among(self, rows: Array) -> Iterator[tuple[Array | slice, Array, Reception]]:
        """For each part that has some of `rows`: which of them, and their rows in the part."""
        if len(self._parts) == 1:
            yield slice(None), rows, self._parts[0][1]
            return
        for members, part in self._parts:
            if len(chosen := np.flatnonzero(np.isin(rows, members))):
                yield chosen, np.searchsorted(members, rows[chosen]), part

    def _joined(self, arrays: list[Array], padding: float) -> Array:
        if len(arrays) == 1:
            return arrays[0]
        shape = sum(map(len, arrays)), max(array.shape[1] for array in arrays)
        joined = np.full(shape, padding, arrays[0].dtype)
        for (rows, _), array in zip(self._parts, arrays, strict=True):
            joined[rows, : array.shape[1]] = array
        return joined
