"""ONNX files, through the function and the command; and files that must be refused."""

import io
import pickle

import numpy as np
import pytest
import torch
from onnx import helper, numpy_helper

import neuralphy
from neuralphy.errors import InputError
from neuralphy.models import file, graph, onnx_file, resolve
from neuralphy.models.imported import ImportedNetwork
from neuralphy.modem.imported import ImportedModem
from support import commands
from support.networks import linear, node, onnx_model, saved, tensor, with_weights_in

QPSK = neuralphy.load("qpsk")
Y = np.random.default_rng(0).normal(size=(50, 2))
GAIN = 2 * np.sqrt(2) * np.eye(2)
PORTS = [tensor("x", ["n", 2])], [tensor("y", ["n", 2])]


def qpsk_demapper(sign=1, batch="n", dtype=np.float32):
    """Its inputs are in the other order, so only their names can place them."""
    nodes = [node("MatMul", "y w", "scaled"), node("Div", "scaled n0", "llrs")]
    inputs = [tensor("n0", [batch, 1], dtype), tensor("y", [batch, 2], dtype)]
    model = onnx_model(nodes, inputs, [tensor("llrs", [batch, 2], dtype)])
    model.graph.initializer.append(numpy_helper.from_array((sign * GAIN).astype(dtype), "w"))
    return model


@pytest.mark.parametrize("batch", ["n", 1, 32])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_any_batch_size_and_precision_is_imported(tmp_path, batch, dtype):
    modem = neuralphy.from_onnx(saved(qpsk_demapper(1, batch, dtype), tmp_path), modem="qpsk")
    np.testing.assert_allclose(modem.llr(Y, 0.3), QPSK.llr(Y, 0.3), 0.01, 0.01)


def test_weights_beside_the_model_are_taken_in_and_comments_are_left_out(tmp_path):
    model, weights = with_weights_in(qpsk_demapper(), "model.onnx.data")
    model.graph.node[0].doc_string = "File /home/private/notebook.py"
    (tmp_path / "model.onnx.data").write_bytes(weights)
    data = neuralphy.from_onnx(saved(model, tmp_path), modem="qpsk").to_bytes()
    (tmp_path / "model.onnx.data").unlink()
    np.testing.assert_allclose(resolve(data, "modem").llr(Y, 1), QPSK.llr(Y, 1), 1e-3, 1e-3)
    assert b"private" not in data


def test_the_command_reports_imports_as_given_and_mends_on_request(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = "import", saved(qpsk_demapper(-1), tmp_path), "--modem", "qpsk"
    result = commands.neuralphy(*words)
    assert result.code == 0
    assert all(text in result.out for text in ["other sign", "built_in_gmi", "symbols_a_second"])
    assert neuralphy.load("model.safetensors").llr([1 + 1j], 1).max() < 0
    assert "already exists" in commands.neuralphy(*words).err
    assert "note" not in commands.neuralphy(*words, "--llr-scale", "-1", "--force").out
    assert neuralphy.load("model.safetensors").llr([1 + 1j], 1).min() > 0
    assert "--pilots is not for" in commands.neuralphy(*words, "--pilots", "1,2", "--force").err
    assert "needs the option modem" in commands.neuralphy(*words[:2], "--force").err
    assert "neuralphy import" in commands.neuralphy("show", "model.onnx").err


def test_the_command_imports_the_other_roles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(linear(QPSK.points), tmp_path, "encoder.onnx")
    saved(linear(5 * QPSK.points.T), tmp_path, "decoder.onnx")
    ports = [tensor("x", ["n", "length", 2])], [tensor("y", ["n", "length", 2])]
    saved(onnx_model([node("Identity", "x", "y")], *ports), tmp_path, "same.onnx")
    for line in [
        "decoder.onnx --role autoencoder --encoder encoder.onnx -o a",
        "same.onnx --role estimator --fft-len 16 --pilots=-6..6 -o b",
        "same.onnx --role predistorter --amplifier rapp -o c",
    ]:
        assert commands.neuralphy("import", *line.split()).code == 0
    assert (neuralphy.load("a").decide(Y) == QPSK.decide(Y)).all()
    assert str(neuralphy.load("b").grid) == "FFT 16, pilots -6..6, carriers -6..6"
    assert neuralphy.load("c").process([0.5j]) == [0.5j]


def with_nodes(*nodes, **weights):
    return onnx_model(nodes, *PORTS, **weights)


def custom(inside_a_branch):
    strange = node("Mine", "x", "z" if inside_a_branch else "y", domain="org.example")
    if not inside_a_branch:
        return with_nodes(strange)
    branch = helper.make_graph([strange], "branch", [], [tensor("z", None)])
    return with_nodes(node("If", "c", "y", then_branch=branch, else_branch=branch), c=True)


def endless():
    inputs = [tensor("i", [], np.int64), tensor("go", [], bool), tensor("a", None)]
    outputs = [tensor("again", [], bool), tensor("b", None)]
    body = helper.make_graph(
        [node("Identity", "go", "again"), node("Neg", "a", "b")], "body", inputs, outputs
    )
    return with_nodes(node("Loop", "count c x", "y", body=body), count=2**62, c=True)


def nested_functions(depth, calls):
    """Each function calls the next one `calls` times. With a depth of 1, it calls itself."""
    model = with_nodes(node("f0", "x", "y", domain="own"))
    for k in range(depth):
        operator, domain = (f"f{(k + 1) % depth}", "own") if k < 29 else ("Neg", "")
        body = [node(operator, f"t{i}", f"t{i + 1}", domain=domain) for i in range(calls)]
        model.functions.append(
            helper.make_function("own", f"f{k}", ["t0"], [f"t{calls}"], body, [])
        )
    return model


def claiming(dims):
    model = linear(GAIN)
    model.graph.initializer[0].dims[:] = dims
    return model


def torch_saved():
    torch.save(torch.nn.Linear(2, 2), data := io.BytesIO())
    return data.getvalue()


GIANT = [
    node("ConstantOfShape", "size", "a"),
    node("ReduceSum", "a", "b", keepdims=0),
    node("Add", "x b", "y"),
]
REFUSED = {
    "empty": (b"", "empty or damaged"),
    "text": (b"y = f(x)\n", "not an ONNX model"),
    "cut": (linear(GAIN).SerializeToString()[:-20], "truncated or damaged"),
    "pickle": (pickle.dumps({}), r"pickle.*\n +module.eval\(\)\n +torch.onnx.export"),
    "torch": (torch_saved(), "TorchScript"),
    "ours": (QPSK.to_bytes(), "neuralphy model file"),
    "custom": (custom(False), "custom operator 'org.example.Mine'"),
    "hidden custom": (custom(True), "custom operator"),
    "unknown": (with_nodes(node("Wavelet", "x", "y")), "cannot be run.*Wavelet"),
    "unjoined": (with_nodes(node("Add", "x gone", "y")), "cannot be run.*gone"),
    "short weights": (claiming([2, 3]), "cannot be run"),
    "giant weights": (claiming([2, 10**10]), "too large"),
    "giant constant": (with_nodes(*GIANT, size=[10**5, 10**6]), "too large"),
    "giant batch": (linear(GAIN, 10**10), "too large"),
    "endless": (endless(), "too slow"),
    "recursive": (nested_functions(1, 1), "call themselves"),
    "exploding": (nested_functions(30, 2), "over 100,000 operators"),
    "wide input": (linear(np.ones((3, 2))), r"input 'x' \(free, 3\).*\(3, 2\)"),
    "wide output": (linear(np.ones((2, 3))), r"rows of the shape \(3,\)"),
    "no rows": (with_nodes(node("ReduceSum", "x", "y")), "a row for each row"),
    "strings": (
        onnx_model(
            [node("Identity", "x", "y")], [tensor("x", [1], object)], [tensor("y", [1], object)]
        ),
        "not a tensor of",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_network_is_refused_in_silence(tmp_path, monkeypatch, capfd, name):
    monkeypatch.setattr(graph, "MAX_SECONDS", 0.1 if name == "endless" else 10)
    content, cause = REFUSED[name]
    path = tmp_path / "bad.onnx"
    path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    with pytest.raises(InputError, match=f"bad.onnx .*{cause}"):
        neuralphy.from_onnx(path, modem="qpsk")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("place", ["initialiser", "constant"])
@pytest.mark.parametrize("location", ["../other.data", "{}/other.data", "link.data", "notes.txt"])
def test_no_file_is_read_but_weights_beside_the_model(tmp_path, location, place):
    model, weights = with_weights_in(linear(GAIN), location.format(tmp_path))
    if place == "constant":
        model.graph.node.insert(0, node("Constant", "", "w", value=model.graph.initializer.pop()))
    (folder := tmp_path / "models").mkdir()
    for path in tmp_path / "other.data", folder / "notes.txt":
        path.write_bytes(weights)
    (folder / "link.data").symlink_to(tmp_path / "other.data")
    with pytest.raises(InputError, match="asks for the file"):
        neuralphy.from_onnx(saved(model, folder), modem="qpsk")


def test_missing_short_and_long_weights_are_refused(tmp_path, monkeypatch):
    model, weights = with_weights_in(linear(GAIN), "w.data")
    model.graph.initializer[0].external_data.add(key="length", value=str(len(weights)))
    with pytest.raises(InputError, match="not beside it"):
        onnx_file.read(path := saved(model, tmp_path))
    (tmp_path / "w.data").write_bytes(weights[:-1])
    with pytest.raises(InputError, match="truncated"):
        onnx_file.read(path)
    (tmp_path / "w.data").write_bytes(weights)
    monkeypatch.setattr(onnx_file, "MAX_BYTES", path.stat().st_size + 1)
    with pytest.raises(InputError, match="too large"):
        onnx_file.read(path)


def test_a_model_file_is_held_to_the_same_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good = neuralphy.from_onnx(saved(qpsk_demapper(), tmp_path), modem="qpsk")
    outside, weights = with_weights_in(qpsk_demapper(), "w.data")
    (tmp_path / "w.data").write_bytes(weights)
    for model, cause in (outside, "asks for the file"), (custom(True), "custom operator"):
        record = file.decode(good.to_bytes(), "good")
        record.tensors["onnx"] = np.frombuffer(model.SerializeToString(), np.uint8)
        with pytest.raises(InputError, match=cause):
            resolve(file.encode(record), "modem")


@pytest.mark.filterwarnings("ignore::neuralphy.importing.NetworkWarning")
def test_a_file_with_any_byte_changed_opens_or_is_refused(tmp_path):
    data, refused = qpsk_demapper().SerializeToString(), 0
    rng = np.random.default_rng(0)
    for place in range(len(data)):
        changed = data[:place] + rng.bytes(1) + data[place + 1 :]
        try:
            ImportedModem(QPSK.points, ImportedNetwork(changed), 1)
        except InputError:
            refused += 1
    assert 0 < refused < len(data)


@pytest.mark.filterwarnings("ignore")
def test_the_advice_on_pickles_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = "\n".join(line.strip() for line in file.PICKLE_ADVICE.splitlines()[1:])
    exec(lines, {"torch": torch, "module": torch.nn.Linear(2, 2), "x": torch.ones(3, 2)})
    assert graph.Graph(onnx_file.read("network.onnx"), "").inputs[0].shape == (None, 2)


def test_onnx_runtime_reports_to_nobody():
    code = "import os, neuralphy; os.environ.pop('ORT_DISABLE_TELEMETRY', 0)"
    code += "; neuralphy.load('chanest-comb16-64'); print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert commands.python("-c", code).out == "1\n"
