"""Changes to a graph that keep its meaning, and get round what ONNX Runtime lacks."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from neuralphy.errors import InputError
from neuralphy.importing.role import Role
from neuralphy.models.imported import ImportedNetwork
from neuralphy.models.onnx_file import within


def runnable(model: Any, source: str, role: Role) -> ImportedNetwork:
    """The network of a checked `ModelProto`, which is changed in place."""
    _shift_log_sums(model)
    try:
        network = ImportedNetwork(model.SerializeToString(), source)
        network.output_shapes(role.example(3, 12, np.random.default_rng(0)))
    except InputError:  # Any other cause is met again, and reported, when the network is used.
        _narrow_floats(model)
        network = ImportedNetwork(model.SerializeToString(), source)
    return network


def _shift_log_sums(model: Any) -> None:
    """Write each logsumexp(x) as logsumexp(x - max x) + max x.

    ONNX Runtime shifts by 0 when the first term is -inf, and the sum then underflows. That is how
    a demapper masks the points of one bit value, so its LLRs would be infinite at high SNR.
    """
    bodies = [x for x in within(model) if isinstance(x, onnx.GraphProto | onnx.FunctionProto)]
    for body in reversed(bodies):  # Inner ones first, since inserting a node may move others.
        for place, node in reversed(list(enumerate(body.node))):
            if node.op_type == "ReduceLogSumExp" and node.input and node.output:
                steps = _shifted(node)
                del body.node[place]
                for step in reversed(steps):
                    body.node.insert(place, step)


def _shifted(node: Any) -> list[Any]:
    (x, *axes), steps = node.input, list[Any]()

    def step(operator: str, *inputs: str, attributes: Any = ()) -> str:
        steps.append(helper.make_node(operator, inputs, [f"{node.output[0]}/{len(steps)}"]))
        steps[-1].attribute.extend(attributes)
        return str(steps[-1].output[0])

    keeping_axes = [each for each in node.attribute if each.name != "keepdims"]
    peak = step("ReduceMax", x, *axes, attributes=keeping_axes)
    # An infinite peak is replaced by its sign, which has its type.
    peak = step("Where", step("IsNaN", step("Sub", peak, peak)), step("Sign", peak), peak)
    total = step("ReduceLogSumExp", step("Sub", x, peak), *axes, attributes=node.attribute)
    step("Add", total, step("ReduceMax", peak, *axes, attributes=node.attribute))
    steps[-1].output[0] = node.output[0]
    return steps


def _narrow_floats(model: Any) -> None:
    """Compute in float32 what was float64, in which many operators are missing."""
    wide, narrow = onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT
    for part in within(model):
        if isinstance(part, onnx.TensorProto) and part.data_type == wide:
            with np.errstate(over="ignore"):
                values = numpy_helper.to_array(part).astype(np.float32)
            part.CopyFrom(numpy_helper.from_array(values, part.name))
        elif isinstance(part, onnx.TypeProto.Tensor) and part.elem_type == wide:
            part.elem_type = narrow
        elif isinstance(part, onnx.AttributeProto) and (part.name, part.i) == ("to", wide):
            part.i = narrow
