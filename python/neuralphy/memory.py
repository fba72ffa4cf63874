"""Keeping the memory of one batch's arrays for the next batch."""

import functools

import numpy as np


@functools.cache
def reuse_freed_memory() -> None:
    """Stop glibc from handing a batch's arrays back to the system, which can halve our speed.

    It keeps up to twice the largest block that it has seen freed (see `M_MMAP_THRESHOLD` in
    mallopt(3)), so it is shown one of 16 MiB. The block is never touched.
    """
    np.empty(1 << 24, np.uint8)
