"""The checks on counts of cells and connections."""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError, finite

MAX_CLASSES = 64
_LARGEST = 1e18


def amounts(name: str, values: ArrayLike, size: int | None = None) -> Array:
    """`values` as a new float vector, none negative. With `size`, one for each class."""
    try:
        vector = np.array(values)
    except ValueError:
        vector = np.array(None)
    if vector.dtype.kind not in "iuf" or vector.ndim != 1 or not vector.size:
        raise InputError(f"{name} must be a list of real numbers, not {values!r:.60}")
    if size is not None and len(vector) != size:
        raise InputError(f"{name} must hold one number a class, {size} in all, not {len(vector)}")
    if not (vector.min() >= 0 and vector.max() < _LARGEST):
        index = np.flatnonzero(~((vector >= 0) & (vector < _LARGEST)))[0]
        raise InputError(
            f"{name} must be finite and not negative, but number {index + 1} is {vector[index]:g}"
        )
    return vector.astype(float, copy=False)


def total(name: str, cells: ArrayLike, classes: int) -> float:
    """One number of cells, or the sum of one for each class."""
    return finite(name, cells) if np.isscalar(cells) else float(amounts(name, cells, classes).sum())


def class_index(kind: object, classes: int) -> int:
    if not isinstance(kind, int | np.integer) or not 0 <= kind < classes:
        raise InputError(f"unknown class {kind!r}: the classes are numbered 0 to {classes - 1}")
    return int(kind)
