"""The one inference pass: a stack of dense layers, run in NumPy."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError, one_of
from neuralphy.models.model import Parts

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0, out=x),
    "tanh": lambda x: np.tanh(x, out=x),
}
# Rows are run in blocks whose widest layer holds this many numbers, so that it stays in cache.
_BLOCK_NUMBERS = 1 << 16


@dataclass(frozen=True)
class Layer:
    """activation(x @ weight.T + bias), with `weight` (outputs, inputs) as in torch."""

    weight: Array
    bias: Array
    activation: str = "linear"

    def __post_init__(self) -> None:
        one_of("the activation", self.activation, _ACTIVATIONS)
        if self.weight.ndim != 2 or self.bias.shape != self.weight.shape[:1]:
            raise InputError(f"weights {self.weight.shape} do not fit biases {self.bias.shape}")


class Network:
    """A feed-forward network in float32: (rows, inputs) to (rows, outputs)."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        if not layers:
            raise InputError("a network needs at least one layer")
        for before, after in itertools.pairwise(layers):
            if len(before.weight) != after.weight.shape[1]:
                raise InputError(f"layer {before.weight.shape} cannot feed {after.weight.shape}")
        self.layers = [
            Layer(np.array(x.weight, np.float32), np.array(x.bias, np.float32), x.activation)
            for x in layers
        ]
        self.widths = [layers[0].weight.shape[1], *(len(layer.bias) for layer in layers)]

    @property
    def parameter_count(self) -> int:
        return sum(layer.weight.size + layer.bias.size for layer in self.layers)

    def __call__(self, x: Array) -> Array:
        x = np.asarray(x, np.float32)
        rows = max(256, _BLOCK_NUMBERS // max(self.widths))
        if len(x) <= rows:
            return self._forward(x)
        out = np.empty((len(x), self.widths[-1]), np.float32)
        for start in range(0, len(x), rows):
            out[start : start + rows] = self._forward(x[start : start + rows])
        return out

    def _forward(self, x: Array) -> Array:
        for layer in self.layers:
            x = x @ layer.weight.T
            x += layer.bias
            x = _ACTIVATIONS[layer.activation](x)
        return x

    def parts(self, prefix: str) -> Parts:
        """This network's share of a model's parts, with every key under `prefix`."""
        tensors = {}
        for index, layer in enumerate(self.layers):
            tensors[f"{prefix}.{index}.weight"] = layer.weight
            tensors[f"{prefix}.{index}.bias"] = layer.bias
        return tensors, {f"{prefix}.activations": [layer.activation for layer in self.layers]}

    @classmethod
    def from_parts(
        cls, prefix: str, tensors: dict[str, Array], config: dict[str, Any]
    ) -> "Network":
        return cls(
            [
                Layer(tensors[f"{prefix}.{i}.weight"], tensors[f"{prefix}.{i}.bias"], activation)
                for i, activation in enumerate(config[f"{prefix}.activations"])
            ]
        )
