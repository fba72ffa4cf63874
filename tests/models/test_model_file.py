import pickle
import re

import numpy as np
import pytest
import safetensors.numpy
import torch

import neuralphy
from neuralphy.errors import InputError
from neuralphy.files import writing
from neuralphy.models import Network, file, resolve, shipped_names
from neuralphy.models.model import _HOMES
from neuralphy.modem import Constellation
from neuralphy.train.export import dense, export_network, seeded
from support.data import ROOT

POINTS = np.array([[1.0, 0.0], [-1.0, 0.5]])


def version_1(tensors=None, **changes):
    """A file as docs/model-format.md describes it, written without our writer."""
    metadata = {
        "format": "neuralphy",
        "format_version": "1",
        "kind": "modem.constellation",
        "config": "{}",
        "command": "neuralphy design",
        "quality": '{"gmi": 0.5}',
    }
    return safetensors.numpy.save(tensors or {"points": POINTS}, metadata | changes)


def test_format_version_1_opens_whole(tmp_path):
    (tmp_path / "old.safetensors").write_bytes(version_1())
    model = neuralphy.load(tmp_path / "old.safetensors")
    assert (model.points == POINTS).all()
    assert (model.name, model.command, model.quality) == ("old", "neuralphy design", {"gmi": 0.5})


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_models_say_how_they_were_made_and_survive_saving(name, tmp_path):
    model = neuralphy.load(name)
    assert model.command.startswith("neuralphy ")
    assert model.quality
    model.save(tmp_path / "copy")
    assert neuralphy.load(tmp_path / "copy").fingerprint() == model.fingerprint()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it is empty"),
        (pickle.dumps({"points": POINTS}), "not in the safetensors format"),
        (safetensors.numpy.save({"points": POINTS}), "another program wrote it"),
        (version_1()[:-1], "truncated"),
        (version_1()[:40], "truncated"),
        (version_1(format_version="2"), "newer format version 2"),
        (version_1(kind="os.system"), "unknown kind 'os.system'"),
        (version_1({"other": POINTS}), "lacks 'points'"),
        (version_1({"points": POINTS * np.nan}), "holds NaN"),
        (version_1({"points": POINTS[:1]}), "damaged: .*M = 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_cause(tmp_path, data, message):
    (tmp_path / "bad.safetensors").write_bytes(data)
    with pytest.raises(InputError, match=f"bad.safetensors .*{message}"):
        neuralphy.load(tmp_path / "bad.safetensors")


def test_every_kind_is_in_the_manual_and_has_a_home_that_defines_it():
    page = (ROOT / "docs" / "model-format.md").read_text()
    for path in (ROOT / "python").rglob("*.py"):
        for family, variant in re.findall(r'^    kind = "(\w+)\.(\w+)"', path.read_text(), re.M):
            module = ".".join(path.relative_to(ROOT / "python").with_suffix("").parts)
            assert module.startswith(_HOMES.get(f"{family}.{variant}") or _HOMES[family])
            assert re.search(rf"{family}\.(.*`\.)?{variant}`", page)


def test_an_unknown_name_or_family_is_refused():
    with pytest.raises(InputError, match=r"unknown model 'qpks'\. Did you mean qpsk"):
        neuralphy.load("qpks")
    with pytest.raises(InputError, match=r"no model file at gone\.safetensors"):
        neuralphy.load("gone.safetensors")
    with pytest.raises(InputError, match="is no estimator"):
        resolve("qpsk", "estimator")


def test_a_transposed_tensor_is_saved_as_it_reads():
    record = file.Record("modem.constellation", {"points": POINTS.T}, {}, "", {})
    assert (file.decode(file.encode(record), "test").tensors["points"] == POINTS.T).all()


def test_a_file_is_replaced_only_when_forced(tmp_path):
    path = tmp_path / "model"
    path.write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        Constellation(POINTS).save(path)
    assert path.read_text() == "precious"
    Constellation(POINTS).save(path, force=True)
    assert (neuralphy.load(path).points == POINTS).all()


@pytest.mark.parametrize("name", ["q.csv", "q.npy", "q.onnx"])
def test_a_model_is_not_saved_under_another_formats_name(tmp_path, name):
    with pytest.raises(InputError, match=name):
        Constellation(POINTS).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with writing(path, force=True) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    path = tmp_path / "model"
    path.write_text("precious")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("activation", [torch.nn.ReLU, torch.nn.Tanh, None])
def test_the_inference_pass_equals_torch(activation):
    with seeded(0):
        module, x = dense([3, 200, 9, 4], activation), torch.randn(1000, 3)
    network = Network.from_parts("net", *export_network(module).parts("net"))
    network = pickle.loads(pickle.dumps(network))
    assert network(np.empty((0, 3))).shape == (0, 4)
    np.testing.assert_allclose(network(x.numpy()), module(x).detach(), atol=1e-5)
