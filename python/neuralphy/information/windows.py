"""Cutting streams into windows, and measuring those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import integer, positive
from neuralphy.information import exact
from neuralphy.information.renyi import Measures, native_width
from neuralphy.information.samples import as_samples

MAX_WINDOW = 4096


class Window(NamedTuple):
    offset: int
    """The place of its first item in the stream."""
    streams: list[Array]


class WindowMeter:
    """Measures one or two streams over windows that lie end to end.

    `cut` and `measure` may run on different threads. A chunk gives no more than its newest `burst`
    windows. `skipped` counts the others, and those that hold NaN or infinity.
    """

    def __init__(self, size: int, alpha: float, sigma: float | None) -> None:
        self.size = integer("window", size, 2, MAX_WINDOW)
        self.burst = min(64, MAX_WINDOW // self.size)
        self.skipped = 0
        self._alpha, self._sigma = positive("alpha", alpha), native_width(sigma)
        self._items = 0
        self._partial: list[list[Array]] = []

    def cut(self, chunks: Sequence[Array]) -> list[Window]:
        """Copies of the windows that end in these chunks, which are equally long."""
        begin, self._items = self._items, self._items + len(chunks[0])
        first, end = begin // self.size, self._items // self.size
        offsets = range(max(first, end - self.burst) * self.size, end * self.size, self.size)
        windows = []
        for offset in offsets:
            piece = [chunk[max(0, offset - begin) : offset + self.size - begin] for chunk in chunks]
            pieces = [*self._partial, piece] if offset < begin else [piece]
            streams = [np.concatenate(parts) for parts in zip(*pieces, strict=True)]
            if all(np.isfinite(stream).all() for stream in streams):
                windows.append(Window(offset, streams))
        self.skipped += end - first - len(windows)
        if end > first:
            self._partial = []
        self._partial.append([chunk[max(0, end * self.size - begin) :].copy() for chunk in chunks])
        return windows

    def measure(self, windows: Sequence[Window]) -> list[dict[str, float]]:
        """S(x) of each window, and for two streams S(x | y) and I(x; y); on one core."""
        streams = zip(*(window.streams for window in windows), strict=True)
        variables = [as_samples("the window", stream, batched=True) for stream in streams]
        sigmas = [self._sigma] * len(variables)
        if len(variables) == 1:
            bits = exact.group_entropies(variables, sigmas, [[0]], self._alpha, 1)
            return [{"entropy": value} for value in bits[:, 0].tolist()]
        bits = exact.group_entropies(variables, sigmas, [[0], [1], [0, 1]], self._alpha, 1)
        return [
            {
                "entropy": pair.x,
                "conditional_entropy": pair.x_given_y,
                "mutual_information": pair.mutual_information,
            }
            for pair in map(Measures._make, bits.tolist())
        ]
