"""How a row of an ONNX model's tensor looks to a flowgraph."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.models.graph import Tensor

_CARRIED_AS = {"float16": "float32", "bool": "uint8"}
_NARROWED = {"float64": "float32", "int64": "int32", "uint64": "uint32"}


@dataclass(frozen=True)
class Port:
    """A flowgraph carries each row flat, as `size` numbers of `dtype`."""

    tensor: Tensor
    shape: tuple[int, ...]
    """Of one row in the model. It may hold a -1, which each PDU fills."""
    pair_axis: int | None = None
    """The axis of `shape` that holds I and Q, if the port is complex."""
    narrow: bool = False
    """Whether 64-bit numbers are carried in 32 bits."""

    @cached_property
    def dtype(self) -> "np.dtype[Any]":
        if self.pair_axis is not None:
            return np.dtype(np.complex64)
        name = self.tensor.dtype.name
        return np.dtype((_CARRIED_AS | (_NARROWED if self.narrow else {})).get(name, name))

    @cached_property
    def size(self) -> int:
        return abs(math.prod(self.shape)) // (1 if self.pair_axis is None else 2)

    @cached_property
    def is_laid_out_alike(self) -> bool:
        """Whether the flowgraph's bytes are the model's."""
        if self.pair_axis is None:
            return self.dtype == self.tensor.dtype
        return self.tensor.dtype == np.float32 and self.pair_axis == len(self.shape) - 1

    def to_model(self, rows: Array) -> Array:
        """(rows, size) to the model's contiguous (rows, *shape). It is a view if possible."""
        if self.pair_axis is None:
            shaped = rows.reshape(len(rows), *self.shape)
        else:
            others = np.delete(self.shape, self.pair_axis)
            shaped = np.ascontiguousarray(rows).view(np.float32).reshape(len(rows), *others, 2)
            shaped = np.moveaxis(shaped, -1, 1 + self.pair_axis)
        return np.ascontiguousarray(shaped, self.tensor.dtype)

    def from_model(self, values: Array, rows: int) -> Array:
        """The model's output for `rows` rows, as (rows, size). It is yet to be cast to `dtype`."""
        if self.pair_axis is not None:
            paired = np.moveaxis(values, self.pair_axis - len(self.shape), -1)
            values = np.ascontiguousarray(paired, np.float32).view(np.complex64)
        return values.reshape(rows, -1)


def pair_axis(tensor: Tensor, shape: tuple[int, ...]) -> int | None:
    """Where a row of floats could hold I and Q: last, or else first, as convolutions like."""
    axes = [k for k, size in enumerate(shape) if size == 2 and tensor.dtype.kind == "f"]
    if len(shape) - 1 in axes:
        return len(shape) - 1
    return axes[0] if axes and math.prod(shape[: axes[0]]) == 1 else None
