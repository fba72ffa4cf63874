"""Cutting a stream into the rows of a model."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array


class Windows:
    """Windows of `length` items that start `step` apart, from items that wait in a buffer.

    The stream is taken to begin with `lead` zeros. The caller drops only the items that `advance`
    names, so the overlap stays in the buffer.

    >>> windows = Windows(length=3, step=2)
    >>> windows.rows(np.arange(1, 5), windows.count(4, ended=True)).tolist()
    [[1, 2, 3], [3, 4, 0]]
    """

    def __init__(self, length: int, step: int, lead: int = 0) -> None:
        self.length, self.step, self.lead = length, step, lead
        self.reset()

    def reset(self) -> None:
        self._zeros = self.lead
        self.covered = 0
        """How many of the waiting items an earlier window has answered for."""

    def needed(self, rows: int) -> int:
        """The waiting items that make `rows` whole windows."""
        return self.length - self._zeros + (rows - 1) * self.step

    def count(self, items: int, ended: bool) -> int:
        """The windows in so many waiting items. At the stream's end, every item gets one."""
        if not ended:
            return max(0, (items - self.needed(1)) // self.step + 1)
        return 0 if items <= self.covered else self.row_of(items - 1) + 1

    def row_of(self, index: int) -> int:
        """The window that answers for a waiting item.

        With a lead, that is the one whose middle holds it. Otherwise it is the first to hold it.
        """
        return max(0, (index - self.reach(0)) // self.step)

    def reach(self, rows: int) -> int:
        """The waiting items that are answered for after `rows` windows."""
        first = self.lead - self._zeros if self.lead else self.length - self.step
        return first + rows * self.step

    def rows(self, items: Array, count: int) -> Array:
        """(count, numbers), with zeros for what lies before the stream or after its end."""
        missing = max(0, self.needed(count) - len(items))
        if self._zeros or missing:
            items = np.pad(items, [(self._zeros, missing)] + [(0, 0)] * (items.ndim - 1))
        if self.step == self.length:
            return items[: count * self.step].reshape(count, -1)
        return sliding_window_view(items, self.length)[:: self.step][:count]

    def advance(self, count: int, items: int) -> int:
        """Move on by `count` windows, and return how many of the waiting `items` to drop."""
        dropped = min(items, max(0, count * self.step - self._zeros))
        self.covered = self.reach(count) - dropped
        self._zeros = max(0, self._zeros - count * self.step)
        return dropped
