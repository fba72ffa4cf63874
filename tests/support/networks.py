"""Networks as users would bring them: small torch modules, and ONNX files built by hand."""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

import neuralphy
from neuralphy.arrays import to_bits


class Formula(torch.nn.Module):
    """A module that calls `function(layers, *inputs)`."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, torch.nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(self.layers, *inputs)


class ExactDemapper(torch.nn.Module):
    """The textbook's LLRs, and then `spoil`."""

    def __init__(self, modem="qam-16", spoil=lambda llrs: llrs):
        super().__init__()
        modem = neuralphy.load(modem)
        bits = to_bits(np.arange(modem.m), modem.bits_per_symbol).T
        self.register_buffer("points", torch.tensor(modem.points, dtype=torch.float32))
        self.register_buffer("barred", torch.tensor(np.array([1.0 - bits, bits]) * -1e9).float())
        self.spoil = spoil

    def forward(self, y, n0):
        scores = -((y[..., None, :] - self.points) ** 2).sum(-1) / n0
        ones, zeros = ((scores[..., None, :] + barred).logsumexp(-1) for barred in self.barred)
        return self.spoil(ones - zeros)


class ExactReceiver(ExactDemapper):
    """Maximum-ratio combining with our channel estimate, and the textbook's LLRs."""

    def forward(self, cells, channel, n0):
        (a, b), (c, d) = cells.unbind(-1), channel.unbind(-1)
        power = (c * c + d * d).sum(1)[..., None] + 1e-6
        y = torch.stack([a * c + b * d, b * c - a * d], -1).sum(1) / power
        return super().forward(y, n0[:, None, None, None] / power)


def node(operator, inputs, outputs, **attributes):
    return helper.make_node(operator, inputs.split(), outputs.split(), **attributes)


def tensor(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def onnx_model(nodes, inputs, outputs, **weights):
    """A `ModelProto`. Weights that are not integers are float32."""
    arrays = {name: np.asarray(value) for name, value in weights.items()}
    initialisers = [
        numpy_helper.from_array(x.astype(np.float32) if x.dtype == float else x, name)
        for name, x in arrays.items()
    ]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initialisers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def saved(model, folder, name="model.onnx"):
    (folder / name).write_bytes(model.SerializeToString())
    return folder / name


def linear(weights, batch="n"):
    """y = x @ weights."""
    inputs, outputs = np.shape(weights)
    ports = [tensor("x", [batch, inputs])], [tensor("y", [batch, outputs])]
    return onnx_model([node("MatMul", "x w", "y")], *ports, w=weights)


def with_weights_in(model, location):
    """The model, with its first weights said to lie in the file `location`, and their bytes."""
    weights = model.graph.initializer[0]
    data = weights.raw_data
    onnx.external_data_helper.set_external_data(weights, str(location))
    weights.ClearField("raw_data")
    return model, data
