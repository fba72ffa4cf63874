"""GRC draws the ports that the model has."""

import runpy

import numpy as np
import pytest

from support.data import ROOT
from support.networks import linear, node, onnx_model, saved, tensor

DEFINITIONS = runpy.run_path(str(ROOT / "tests" / "grc" / "test_definitions.py"))
platform, placed, errors_of = (DEFINITIONS[name] for name in ("platform", "placed", "errors_of"))


def several():
    nodes = [node("Mul", "x gain", "y"), node("ArgMax", "x", "best", axis=1)]
    inputs = [tensor("x", ["n", 8, 2], np.float16), tensor("gain", ["n", 1, 1], np.float16)]
    outputs = [tensor("y", None, np.float16), tensor("best", None, np.int64)]
    return onnx_model(nodes, inputs, outputs)


def drawn(block):
    sides = block.active_sinks, block.active_sources
    return [", ".join(f"{port.dtype} {port.vlen}" for port in ports) for ports in sides]


@pytest.mark.parametrize(
    ("fields", "inputs", "outputs"),
    [
        ({}, "float 16, float 1", "float 16, s64 2"),
        ({"complex_inputs": "True", "narrow": "True"}, "complex 8, float 1", "float 16, int 2"),
        ({"mode": "streams", "complex_outputs": "['y']"}, "float 1, float 1", "complex 1, s64 1"),
        ({"constants": "{'gain': 2}"}, "float 16", "float 16, s64 2"),
        ({"mode": "pdus"}, "message 1", "message 1"),
    ],
)
def test_ports_follow_the_model_and_the_fields(platform, tmp_path, fields, inputs, outputs):
    path = saved(several(), tmp_path, """it's a "net"); ${1} #.onnx""")
    block = placed(platform, "inference", path=str(path), **fields)
    assert not errors_of(block)
    assert drawn(block) == [inputs, outputs]
    assert not block.parent.evaluate(block.templates.render("make")).error


def test_ports_follow_a_file_that_changes_and_outlast_one_that_goes(platform, tmp_path):
    for width in 3, 5:
        path = saved(linear(np.eye(width)), tmp_path)
        assert drawn(placed(platform, "inference", path=str(path))) == [f"float {width}"] * 2
    path.unlink()
    for mode in "pdus", "vectors":
        block = placed(platform, "inference", path=str(path), mode=mode)
        assert ["there is no ONNX file" in error for error in errors_of(block)] == [True]
    assert len(block.active_sinks) == 8
