"""Users' samples as the kernel wants them."""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError


def as_samples(name: str, values: ArrayLike, batched: bool = False) -> Array:
    """Finite float64 (B, d), or (K, B, d) if `batched`.

    Further axes are flattened into d, and a complex number becomes two coordinates.
    """
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the samples of {name} are not all of one size") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} must hold real or complex numbers, not {array.dtype}")
    leading = 2 if batched else 1
    if array.ndim < leading or 0 in array.shape[leading - 1 :]:
        shape = "(sets, samples, dimensions)" if batched else "(samples, dimensions)"
        raise InputError(f"{name} must be {shape} with at least one sample, not {array.shape}")
    finite = np.isfinite(array)
    if not finite.all():
        index = ", ".join(map(str, np.unravel_index(finite.argmin(), array.shape)))
        raise InputError(f"{name} holds NaN or infinity, first at index [{index}]")
    array = np.ascontiguousarray(array, complex if array.dtype.kind == "c" else float)
    dimensions = int(np.prod(array.shape[leading:]))
    return array.reshape(*array.shape[:leading], dimensions).view(float)
