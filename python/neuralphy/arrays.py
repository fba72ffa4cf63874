"""Array types, and the conversions between coordinates, samples, labels, bits and phases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.Generator


def to_samples(coordinates: Array) -> Array:
    """Real (..., N) to complex (..., ceil(N/2)). For odd N the last Q is zero."""
    if coordinates.shape[-1] % 2:
        coordinates = np.concatenate([coordinates, np.zeros_like(coordinates[..., :1])], axis=-1)
    dtype = np.result_type(coordinates.dtype, np.float32)
    return np.ascontiguousarray(coordinates, dtype).view(np.result_type(dtype, np.complex64))


def to_coordinates(samples: Array, n: int) -> Array:
    """Complex samples of whole symbols, in any shape, to real (symbols, n). A view if possible."""
    samples = np.ascontiguousarray(samples)
    return samples.view(samples.real.dtype).reshape(-1, n + n % 2)[:, :n]


def to_bits(labels: Array, bits: int) -> Array:
    """Labels (...) to uint8 bits (..., bits), most significant first."""
    return ((labels[..., None] >> np.arange(bits - 1, -1, -1)) & 1).astype(np.uint8)


def from_bits(bits: Array) -> Array:
    """Bits (..., bits), most significant first, to labels (...)."""
    return bits @ (1 << np.arange(bits.shape[-1] - 1, -1, -1))


def phasors(turns: Array) -> Array:
    """exp(2πj turns) as complex64, several times quicker than `np.exp`."""
    if turns.dtype != np.float32:
        turns = (turns - np.rint(turns)).astype(np.float32)
    angles = turns * np.float32(2 * np.pi)
    out = np.empty(angles.shape, np.complex64)
    out.real, out.imag = np.cos(angles), np.sin(angles)
    return out
