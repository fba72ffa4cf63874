"""The files beside this one stand for what users have saved, so they are never written again."""

import re
from pathlib import Path

import numpy as np
import pytest

import neuralphy
from neuralphy.models import file, resolve
from neuralphy.modem import GaussianModem, NeuralModem, qam
from support.data import ROOT
from support.released import outputs

FOLDER = Path(__file__).parent / "version-1"
SAVED = sorted(FOLDER.parent.glob("version-*/*.safetensors"))


def test_every_kind_has_a_released_file():
    source = "".join(path.read_text() for path in (ROOT / "python").rglob("*.py"))
    assert set(re.findall(r'^    kind = "(\w+\.\w+)"', source, re.M)) == {x.stem for x in SAVED}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_released_file_opens_with_nothing_lost(path):
    saved, model = file.read(path), neuralphy.load(path)
    tensors, config = model.parts()
    assert (model.kind, model.quality) == (path.stem, saved.quality)
    assert config.items() >= saved.config.items()
    for key, tensor in saved.tensors.items():
        assert np.array_equal(tensors[key], tensor), key


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_released_file_computes_what_it_did(path):
    for name, found in outputs(neuralphy.load(path)).items():
        expected = np.load(path.with_name("outputs.npz"))[f"{path.stem} {name}"]
        np.testing.assert_allclose(np.add(found, 0.0), expected + 0.0, 3e-3, 1e-4, err_msg=name)


@pytest.mark.parametrize("kind", ["gaussian", "neural", "padded"])
def test_only_a_decoder_that_we_trained_gives_way_to_distance(kind):
    ours = file.read(FOLDER / f"modem.{kind}.safetensors")
    built_by_the_user = file.Record(ours.kind, ours.tensors, ours.config, "", {"mine": 1.0})
    assert ours.config["for_carriers"] is False
    assert not resolve(file.encode(ours), "modem").for_carriers
    assert resolve(file.encode(built_by_the_user), "modem").for_carriers


def test_a_decoder_that_the_user_builds_runs_on_carriers():
    points, network = qam(4).points, neuralphy.load(FOLDER / "modem.neural.safetensors").network
    for modem in (
        GaussianModem(points, points, np.zeros((4, 2, 2)), 1),
        NeuralModem(points, network, 1),
    ):
        modem.quality = {"ser": 0.1, "snr_db": 3}
        assert modem.for_carriers
        assert resolve(modem.to_bytes(), "modem").for_carriers
    assert not neuralphy.load("ae-64-amplifier").for_carriers
