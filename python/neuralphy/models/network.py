"""Our own networks: stacks of dense layers, saved as their weights and run on ONNX Runtime."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError, one_of
from neuralphy.models import runtime
from neuralphy.models.model import Parts

_OPERATORS = {"linear": "Identity", "relu": "Relu", "tanh": "Tanh"}
# Rows are run in blocks whose widest layer holds this many numbers, so that it stays in cache.
_BLOCK_NUMBERS = 1 << 16


@dataclass(frozen=True)
class Layer:
    """activation(x @ weight.T + bias), with `weight` (outputs, inputs) as in torch."""

    weight: Array
    bias: Array
    activation: str = "linear"

    def __post_init__(self) -> None:
        one_of("the activation", self.activation, _OPERATORS)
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
        self._session = runtime.session(self._graph(), threads=1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.layers,)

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
        return self._session.run(None, {"x0": x})[0]

    def _graph(self) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        nodes, weights = [], []
        for i, layer in enumerate(self.layers):
            weights.append(numpy_helper.from_array(layer.weight, f"w{i}"))
            weights.append(numpy_helper.from_array(layer.bias, f"b{i}"))
            nodes.append(helper.make_node("Gemm", [f"x{i}", f"w{i}", f"b{i}"], [f"y{i}"], transB=1))
            nodes.append(helper.make_node(_OPERATORS[layer.activation], [f"y{i}"], [f"x{i + 1}"]))
        first, last = (
            helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, ["rows", self.widths[i]])
            for i in (0, len(self.layers))
        )
        graph = helper.make_graph(nodes, "dense", [first], [last], weights)
        versions = [helper.make_opsetid("", 17)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()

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
