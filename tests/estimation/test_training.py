import shlex

import numpy as np
import pytest
import torch

import neuralphy
from neuralphy import channels, train
from neuralphy.channels.multipath import ENSEMBLE_E, Paths
from neuralphy.ofdm import FrameFormat
from neuralphy.ofdm.estimators import LMMSE, estimator_for, time_frequency_estimator
from neuralphy.ofdm.estimators.choice import training_command
from neuralphy.ofdm.estimators.mixture import NOISE_LEVELS
from neuralphy.ofdm.estimators.quality import nmse_at, nmse_db
from neuralphy.ofdm.grid import COMB16_64, PREAMBLE_64, Grid
from neuralphy.train.estimators.data import Batch
from neuralphy.train.estimators.mixture import Mixture
from support import commands
from support.packets import noisy, payloads, traffic


@pytest.mark.parametrize("grid", [PREAMBLE_64, COMB16_64], ids=str)
def test_torch_and_numpy_compute_the_same(grid):
    shipped, rng = estimator_for("learned", grid), np.random.default_rng(0)
    module = Mixture(grid, shipped.alignment, shipped.bank)
    with torch.no_grad():
        for parameter in module.gate.parameters():
            parameter.copy_(torch.tensor(rng.normal(0, 0.1, parameter.shape)))
    h = ENSEMBLE_E.responses(64, 200)[:, grid.carrier_index]
    y, t = Batch.of(h, grid, np.full(200, 15), rng).y, rng.choice(NOISE_LEVELS[60:], 200)
    aligned, bins = shipped.alignment(y, t)
    expected = module(torch.tensor(aligned), t, bins).detach().numpy()
    ls = Grid(64, grid.pilots).spread(y)
    actual = module.export().estimate(ls, t)[:, grid.carrier_index]
    assert nmse_db(actual, expected * shipped.alignment.restore[bins]) < -60


@pytest.mark.parametrize(
    "grid",
    [Grid(16, "-7..7"), Grid(128, "-50..-2/3,1,5,6..48/2", "-50..50"), Grid(128, "20..51")],
    ids=["small", "irregular", "off-centre"],
)
def test_a_short_training_beats_lmmse_on_other_grids(grid):
    model = train.estimator(grid, steps=150)
    h = ENSEMBLE_E.responses(grid.fft_len, 2000, seed=9)[:, grid.carrier_index]
    lmmse = LMMSE(grid, ENSEMBLE_E.correlation(grid.fft_len))
    assert nmse_at(model, h, 10) < nmse_at(lmmse, h, 10) - 0.3


def test_a_seed_fixes_the_model():
    a, b, c = (train.estimator(Grid(16, "-7..7"), steps=2, seed=seed) for seed in (1, 1, 2))
    assert a.fingerprint() == b.fingerprint() != c.fingerprint()


def test_the_command_in_a_refusal_trains_a_model_that_is_accepted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = Grid(32, "-12..12/2", "-12..12")
    words = shlex.split(training_command(grid, cp_len=4))[1:]
    assert commands.neuralphy(*words, "--steps", 20, "--planes", "planes.safetensors").code == 0
    assert estimator_for("estimator.safetensors", grid).command.startswith("neuralphy train")
    assert neuralphy.load("planes.safetensors").kind.startswith("planes")
    assert commands.neuralphy("show", "estimator.safetensors", "chanest-paper-comb16-64").code == 0


def test_measured_responses_teach_the_shape_of_one_room(tmp_path):
    def room(count, seed):
        rng = np.random.default_rng(seed)
        gains = np.exp(2j * np.pi * rng.random((count, 1))) * np.array([0.7, 0.5j, -0.4, 0.3])
        h = Paths(gains, rng.uniform(0, 2, (count, 1)) + np.array([0, 3, 7.5, 12])).responses(64)
        return h[:, PREAMBLE_64.carrier_index]

    np.save(tmp_path / "room.npy", 900 * PREAMBLE_64.spread(room(200, 0)))
    arguments = "--responses", tmp_path / "room.npy", "--steps", 100, "-o", tmp_path / "m"
    assert commands.neuralphy("train", "estimator", *arguments).code == 0
    own, shipped = (estimator_for(m, PREAMBLE_64) for m in (tmp_path / "m", "learned"))
    assert nmse_at(own, room(500, 1), 5) < nmse_at(shipped, room(500, 1), 5) - 3


def test_the_reference_has_the_papers_shape_and_learns():
    model = train.paper_estimator(snr_db=10, steps=200)
    assert model.network.widths == [128, 64, 32, 16, 8, 16, 32, 64, 128]
    assert {layer.activation for layer in model.network.layers} == {"linear"}
    assert model.quality["nmse_db_at_snr_10"] < -4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--fft-len 4096", "from 16 to 2,048"),
        ("--fft-len 8", "from 16 to 2,048"),
        ("--pilots 0..60/4", "from -32 to 31"),
        ("--pilots 1,2 --comb 2", "not both"),
        ("--guard 32", "two pilots"),
        ("--profile TDL-X", "one of TDL-A"),
        ("--steps 0", "steps"),
        ("--doppler 250", "cycles a symbol"),
        ("--doppler 0.01 --network paper", "no --doppler"),
        ("--cp-len 100", "cp_len"),
        ("--responses few.npy", "at least 20"),
        ("--responses few.npy --profile EPA", "simulated channels"),
        ("--responses missing.npy", "no file"),
    ],
)
def test_bad_options_give_one_line(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("few.npy", np.ones((5, 64), complex))
    result = commands.neuralphy("train", "estimator", *arguments.split())
    assert result.code == 1
    assert cause in result.err
    assert not (tmp_path / "estimator.safetensors").exists()


def test_training_with_a_doppler_gives_the_receiver_its_own_network(tmp_path):
    arguments = "--doppler", 0.02, "--steps", 30, "--fft-len", 16, "-o", tmp_path / "m"
    assert commands.neuralphy("train", "estimator", *arguments).code == 0
    model = neuralphy.load(tmp_path / "m")
    assert model.quality["moving_snr_loss_db"] < model.quality["fixed_wiener_snr_loss_db"] - 0.5
    assert time_frequency_estimator(model, FrameFormat().layout).network is model.spectra


def test_a_recording_of_a_moving_channel_refines_the_network(tmp_path):
    format = FrameFormat(modem="qpsk", code="ldpc-1/2")
    sent = traffic(format, payloads(30, 200), idle=300)
    noisy(channels.parse("multipath(doppler=2.5e-4)")(sent, seed=0), 20).tofile(tmp_path / "air")
    frames = train.RecordedFrames.read(tmp_path / "air", format)
    model = frames.estimator(steps=30)
    shipped = neuralphy.load("chanest-preamble-64").spectra
    moved = np.abs(model.spectra.layers[0].weight - shipped.layers[0].weight).max()
    assert 0 < moved < 0.02
    assert model.quality["held_out_frames_after"] == model.quality["held_out_frames_before"] == 6
    assert model.quality["held_out_evm_gain_db"] > -0.2
