"""Small array operations, in the forms that NumPy runs fastest."""

import math

import numpy as np

from neuralphy.arrays import Array, phasors

TINY = 1e-30


def oscillators(frequencies: Array, count: int) -> Array:
    """exp(2πj f n) for each frequency and n = 0 ... count - 1: complex64 (..., count)."""
    if count * frequencies.size < 4096:
        return phasors(frequencies[..., None] * np.arange(count))
    # A product is several times quicker than a sine and a cosine.
    step = math.isqrt(count - 1) + 1
    coarse = phasors(frequencies[..., None, None] * np.arange(0, count, step)[:, None])
    fine = phasors(frequencies[..., None, None] * np.arange(step))
    return (coarse * fine).reshape(*frequencies.shape, -1)[..., :count]


def power(values: Array) -> Array:
    """|values|²."""
    return np.square(np.abs(values))


def energy(values: Array, axes: int = 1) -> Array:
    """The sum of |values|² over the last `axes` axes of an array."""
    parts = np.ascontiguousarray(values).reshape(*values.shape[:-axes], -1).view(values.real.dtype)
    return np.einsum("...n,...n->...", parts, parts)


def without_spikes(samples: Array) -> Array:
    """Zero, in place, what is absurdly far above unit power, or later products overflow."""
    with np.errstate(all="ignore"):
        if not energy(samples, samples.ndim) < 1e10:
            samples[~(np.abs(samples) < 1e5)] = 0
    return samples


def window_sums(values: Array, width: int) -> Array:
    """The sum of each `width` neighbours on the last axis. No rounding is carried along it."""
    count = values.shape[-1] - width + 1
    parts, covered, size = [], 0, 1
    while size <= width:
        if width & size:
            parts.append(values[..., covered : covered + count])
            covered += size
        if 2 * size <= width:
            values = values[..., :-size] + values[..., size:]
        size *= 2
    return sum(parts[1:], parts[0])
