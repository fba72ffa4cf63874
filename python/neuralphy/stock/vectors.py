"""PMT's uniform vectors as arrays. Its own conversions go through a Python list."""

from typing import Any

import numpy as np
import pmt

from neuralphy.arrays import Array
from neuralphy.stock.runtime import view

_TYPES = {"c32": "c8", "f32": "f4", "u8": "u1", "c64": "c16", "f64": "f8"}
_TYPES |= {"s8": "i1", "s16": "i2", "s32": "i4", "s64": "i8", "u16": "u2", "u32": "u4", "u64": "u8"}
_TESTS = {np.dtype(name): getattr(pmt, f"is_{code}vector") for code, name in _TYPES.items()}
_MAKERS = {np.dtype(name): getattr(pmt, f"make_{code}vector") for code, name in _TYPES.items()}


def to_array(vector: Any) -> Array:
    """A copy of the numbers in a uniform vector, in their own type."""
    dtype = next(dtype for dtype, holds in _TESTS.items() if holds(vector))
    if not (count := pmt.length(vector)):
        return np.empty(0, dtype)
    return view(pmt.uniform_vector_elements(vector, 0), dtype, count).copy()


def to_vector(array: Array) -> Any:
    """A uniform vector of the array's type, with its numbers laid flat.

    >>> to_array(to_vector(np.array([[1, -2]], np.int16)))
    array([ 1, -2], dtype=int16)
    """
    vector = _MAKERS[array.dtype](array.size, 0)
    if array.size:
        memory = pmt.uniform_vector_writable_elements(vector, 0)
        view(memory, array.dtype, array.size)[:] = array.ravel()
    return vector
