"""Grouping frames of different lengths, so that NumPy can work on many at once."""

from collections.abc import Iterator

import numpy as np

from neuralphy.arrays import Array
from neuralphy.ofdm.framing.base import groups

BATCH_SAMPLES = 1 << 16  # More would fall out of the cache; fewer would spend the time in Python.


def batches(
    symbols: Array, symbol_len: int, samples: int = BATCH_SAMPLES
) -> Iterator[tuple[int, Array]]:
    """A padded length in symbols, and the rows of some frames that are padded to it.

    The lengths are 4, 6, 8, 12, 16, 24 ... They follow from each frame alone, so that its
    neighbours cannot change its result.
    """
    step = 1 << np.maximum(np.frexp(symbols)[1] - 2, 1)
    for padded, rows in groups(-(-symbols // step) * step):
        for part in slices(len(rows), padded * symbol_len, samples):
            yield padded, rows[part]


def slices(count: int, samples_each: int, samples: int = BATCH_SAMPLES) -> list[slice]:
    """`count` rows in nearly equal parts of about `samples` each."""
    parts = min(count, max(1, round(count * samples_each / samples)))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
