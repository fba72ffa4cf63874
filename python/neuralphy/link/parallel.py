"""Sharing batches with a second thread. NumPy and our kernels release the interpreter lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A third thread would mostly wait for the lock.
_helper = ThreadPoolExecutor(1, "neuralphy")


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item. The caller works from the front, and the helper from the back."""
    if len(items) < 2 or len(os.sched_getaffinity(0)) < 2:
        return [function(item) for item in items]
    try:
        futures = [_helper.submit(function, item) for item in items[:0:-1]][::-1]
    except RuntimeError:  # The interpreter is shutting down.
        return [function(item) for item in items]
    results = [function(items[0])]
    for item, future in zip(items[1:], futures, strict=True):
        results.append(function(item) if future.cancel() else future.result())
    return results
