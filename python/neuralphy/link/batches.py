"""Grouping frames, so that NumPy can work on many at once."""

from collections.abc import Hashable, Iterable
from typing import Any, TypeVar

import numpy as np

from neuralphy.arrays import Array

BATCH_SAMPLES = 1 << 19  # More would fall out of the cache; fewer would spend the time in Python.
Key = TypeVar("Key", bound=Hashable)


def groups(keys: Iterable[Key]) -> list[tuple[Key, Array]]:
    """Each distinct key, with the rows that have it."""
    keys = list(keys)
    distinct = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    if len(distinct) == 1:
        return [(keys[0], np.arange(len(keys)))]
    places = np.fromiter(map(distinct.__getitem__, keys), np.intp, len(keys))
    order, ends = np.argsort(places, kind="stable"), np.cumsum(np.bincount(places)).tolist()
    return [(key, order[a:b]) for key, a, b in zip(distinct, [0, *ends], ends, strict=False)]


def size_class(lengths: Any) -> Any:
    """Lengths rounded up to 4, 6, 8, 12, 16, 24 ... Frames of one class can share a batch.

    >>> size_class(np.array([5, 12, 13]))
    array([ 6, 12, 16])
    """
    step = 1 << np.maximum(np.frexp(lengths)[1] - 2, 1)
    return -(-lengths // step) * step


def batches(keys: Iterable[Key], samples: Array) -> list[Array]:
    """Rows that have one key, and about `BATCH_SAMPLES` of `samples` together."""
    return [
        rows[part]
        for _, rows in groups(keys)
        for part in slices(len(rows), int(samples[rows].max()))
    ]


def slices(count: int, samples_each: int) -> list[slice]:
    """`count` rows in nearly equal parts of about `BATCH_SAMPLES` each, paired for two threads."""
    parts = min(count, max(1, 2 * round(count * samples_each / (2 * BATCH_SAMPLES) + 0.2)))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
