"""The known symbols since the channel last changed."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from neuralphy.arrays import Array
from neuralphy.train.demappers.known import Known
from neuralphy.train.demappers.screen import ROUGHNESS

HELD_OUT_EVERY = 8
# How often one place in a steady window may look like a change, if errors were Gaussian.
_FALSE_CHANGE = 1e-9
_MOST_PLACES = 32


@dataclass(frozen=True)
class Block:
    """Symbols that arrived together. `gram` is ZᵀZ for Z = [terms of the points, y]."""

    training: Known
    held_out: Known
    gram: Array
    count: int


class Window:
    """At most `capacity` recent symbols, cut wherever the channel differs before and after.

    The test is Chow's: two regressions of y on `terms`, one on each side of a place, against one
    for the whole. It finds a jump in the block that shows it, and shortens the window under a slow
    drift for as long as the drift costs more than the noise of fewer symbols.
    """

    def __init__(self, terms: Array, capacity: int, rng: np.random.Generator) -> None:
        self.blocks: deque[Block] = deque()
        self.count = 0
        self._terms, self._capacity, self._rng = terms, capacity, rng

    def append(self, known: Known) -> list[Block]:
        """Add a block, and return those that it pushed out."""
        z = np.hstack([self._terms[known.labels], known.y])
        order, split = self._rng.permutation(len(known)), len(known) // HELD_OUT_EVERY
        self.blocks.append(Block(known[order[split:]], known[order[:split]], z.T @ z, len(known)))
        self.count += len(known)
        expired = []
        while self.count > self._capacity and len(self.blocks) > 1:
            expired.append(self._pop())
        return expired

    def cut_at_change(self) -> bool:
        """Forget all before the latest change, and say whether there was one."""
        changed = False
        while place := self._change():
            changed = True
            for _ in range(place):
                self._pop()
        return changed

    def held_out(self, most: int) -> Known:
        """The latest symbols that no fit has seen."""
        return Known.join([block.held_out for block in self.blocks])[-most:]

    def _pop(self) -> Block:
        self.count -= self.blocks[0].count
        return self.blocks.popleft()

    def _change(self) -> int:
        """How many blocks lie before the likeliest change, or 0."""
        if len(self.blocks) < 2:
            return 0
        ages = np.unique(np.geomspace(1, len(self.blocks) - 1, _MOST_PLACES).round().astype(int))
        places = len(self.blocks) - ages
        grams = np.array([block.gram for block in self.blocks])
        # Each side has its own sum: after a fall in gain, a difference would be all rounding.
        before, after = grams.cumsum(axis=0)[places - 1], grams[::-1].cumsum(axis=0)[ages - 1]
        counts = np.cumsum([block.count for block in self.blocks])[places - 1]
        k = self._terms.shape[1]
        n = grams.shape[1] - k
        # What the terms cannot follow varies with the labels of a block, and is no change.
        floor = ROUGHNESS * self.blocks[-1].training.y.var(axis=0).sum()

        def variances(gram: Array, count: Array | int) -> Array:
            terms, cross = gram[:, :k, :k] + 1e-9 * np.eye(k), gram[:, :k, k:]
            explained = np.sum(cross * np.linalg.solve(terms, cross), axis=(1, 2))
            error = np.trace(gram[:, k:, k:], axis1=1, axis2=2) - explained
            return np.maximum(error, 0) / np.maximum(count - k, 1) + floor

        whole = variances(before[:1] + after[:1], self.count)
        statistic = k * n + sum(
            n * (count - k) * np.log(whole / variances(gram, count))
            for gram, count in ((before, counts), (after, self.count - counts))
        )
        best = int(np.argmax(statistic))
        return int(places[best]) if statistic[best] > chdtri(k * n + 1, _FALSE_CHANGE) else 0
