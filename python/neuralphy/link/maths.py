"""Small array operations, in the forms that NumPy runs fastest."""

import numpy as np

from neuralphy.arrays import Array, phasors

TINY = 1e-30


def oscillators(frequencies: Array, count: int) -> Array:
    """exp(2πj f n) for each frequency and n = 0 ... count - 1: complex64 (..., count)."""
    return phasors(frequencies[..., None] * np.arange(count))


def power(values: Array) -> Array:
    """|values|²."""
    return np.square(np.abs(values))


def energy(values: Array, axes: int = 1) -> Array:
    """The sum of |values|² over the last `axes` axes of a complex64 array."""
    parts = np.ascontiguousarray(values).reshape(*values.shape[:-axes], -1).view(np.float32)
    return np.einsum("...n,...n->...", parts, parts)


def window_sums(values: Array, width: int) -> Array:
    """The sum of each `width` neighbours on the last axis. No rounding is carried along it."""
    count = values.shape[-1] - width + 1
    total, covered, size = np.zeros_like(values[..., :count]), 0, 1
    while size <= width:
        if width & size:
            total += values[..., covered : covered + count]
            covered += size
        if 2 * size <= width:
            values = values[..., :-size] + values[..., size:]
        size *= 2
    return total
