"""Small array operations, in the forms that NumPy runs fastest."""

import numpy as np

from neuralphy.arrays import Array, phasors

TINY = 1e-30


def oscillators(frequencies: Array, count: int) -> Array:
    """exp(2πj f n) for each frequency and n = 0 ... count - 1: complex64 (frames, count)."""
    return phasors(frequencies[:, None] * np.arange(count))


def power(values: Array) -> Array:
    """|values|²."""
    return np.square(np.abs(values))


def energy(values: Array) -> Array:
    """The sum of |values|² over all axes of a complex64 array but the first."""
    parts = np.ascontiguousarray(values).reshape(len(values), -1).view(np.float32)
    return np.einsum("fn,fn->f", parts, parts)


def moving_sums(values: Array, reach: Array) -> Array:
    """For each entry of (frames, n), the sum of those within its frame's `reach` of it."""
    count, n = values.shape
    totals = np.zeros((count, n + 1), np.result_type(values, np.float64))
    np.cumsum(values, axis=1, dtype=totals.dtype, out=totals[:, 1:])
    rows, at = np.arange(count)[:, None], np.arange(n)
    last, first = np.minimum(at + reach[:, None] + 1, n), np.maximum(at - reach[:, None], 0)
    return totals[rows, last] - totals[rows, first]
