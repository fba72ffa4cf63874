import numpy as np
import pytest
import torch

import neuralphy
from neuralphy import channels
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, NeuralModem, metrics, qam
from neuralphy.train import autoencoder
from neuralphy.train.modems import shaping
from neuralphy.train.modems.dense_decoder import paper_networks
from neuralphy.train.modems.task import Task
from support import commands


def error_rate(modem, channel, n0):
    labels = np.arange(20_000) % modem.m
    y = channels.AWGN(n0)(channel(modem.modulate(labels).reshape(len(labels), -1)), 1)
    return np.mean(modem.decide(y) != labels)


def test_in_white_noise_it_beats_qam_and_has_useful_labels():
    done = []
    modem = autoencoder(16, snr_db=14, steps=100, progress=done.append)
    assert isinstance(modem, Constellation)
    assert modem.energy == pytest.approx(1)
    assert metrics.awgn_ser(modem, 14) < 0.85 * metrics.awgn_ser(qam(16), 14)
    assert modem.quality["ser"] == pytest.approx(metrics.awgn_ser(modem, 14), rel=0.1)
    assert metrics.awgn_gmi(modem, 10) > metrics.awgn_gmi(qam(16), 10) - 0.15
    assert done == sorted(done)
    assert done[-1] == pytest.approx(1)


def test_with_too_few_errors_to_learn_from_it_still_spreads_the_points():
    tetrahedron = 8 / 3
    assert metrics.distance_ratio(autoencoder(4, 3, snr_db=60, steps=80)) > 0.95 * tetrahedron


def test_importance_sampling_measures_a_rare_loss_without_bias():
    task = Task(4, 2, "bits", 0.1, None, None, np.random.default_rng(0))
    cost = shaping.measured_cost(task, task.tensor([qam(4).points]), 0.1).item()
    assert cost == pytest.approx(1 - metrics.awgn_gmi(qam(4), 10) / 2, rel=0.05)


def test_the_seed_alone_decides_the_result():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        prints = [autoencoder(3, decoder="paper", steps=2, seed=s).fingerprint() for s in (1, 1, 2)]
    assert prints[0] == prints[1] != prints[2]
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


def test_points_stay_on_the_near_side_of_an_amplifier_that_folds_back():
    modem = autoencoder(
        16, channel="saleh, awgn(0.04)", loss="bits", decoder="gaussian", peak=6, steps=80
    )
    assert np.abs(modem.modulate(np.arange(16))).max() < 1.3
    assert modem.n0 == 0.04
    assert modem.quality["gmi"] > 3.45


def test_an_odd_dimension_survives_a_right_angle():
    modem = autoencoder(2, 1, channel="rotation(90)", snr_db=12, decoder="gaussian", steps=10)
    assert error_rate(modem, lambda x: 1j * x, 0.06) < 0.001


def test_a_dense_decoder_is_chosen_where_the_scatter_is_not_gaussian():
    turning = channels.PhaseNoise(9.0).link()
    modem = autoencoder(3, channel="phase_noise(9)", snr_db=20, steps=60)
    assert isinstance(modem, NeuralModem)
    assert error_rate(modem, turning, 0.01) < 0.01


def test_a_users_module_is_a_channel_and_is_left_alone():
    class Squash(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weak = torch.nn.Parameter(torch.tensor(0.01))

        def forward(self, x):
            return torch.complex(x.real, self.weak * x.imag)

    module = Squash()
    modem = autoencoder(4, channel=module, snr_db=12, decoder="gaussian", steps=60)
    assert np.mean(modem.points[:, 1] ** 2) < 0.02
    assert module.weak.grad is None


def test_a_module_with_memory_is_measured_on_random_data():
    def echo(x):
        return x + 0.35 * x.roll(1, 0)

    modem = autoencoder(16, channel=echo, snr_db=20, loss="bits", decoder="gaussian", steps=30)
    labels = np.random.default_rng(1).integers(16, size=50_000)
    y = channels.AWGN(0.01)(echo(torch.from_numpy(modem.modulate(labels))).numpy(), 1)
    gmi = metrics.gmi_from_llrs(modem.llr(y, 0.01), labels)
    assert modem.quality["gmi"] == pytest.approx(gmi, abs=0.03)
    assert not modem.for_carriers


def test_the_papers_network_has_its_size_and_learns():
    assert sum(p.numel() for net in paper_networks(16, 2) for p in net.parameters()) == 626
    modem = autoencoder(8, decoder="paper", snr_db=14, steps=60)
    assert modem.network.widths == [2, 8, 8]
    assert modem.quality["ser"] < 0.02


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"m": 1}, "M must be"),
        ({"m": 10**6}, "M must be"),
        ({"m": 6, "loss": "bits"}, "power of two"),
        ({"m": 512, "decoder": "dense"}, "up to 256"),
        ({"snr_db": float("nan")}, "finite"),
        ({"peak": 0}, "greater than zero"),
        ({"device": "abacus"}, "device 'abacus'"),
        ({"channel": "awgn(0.1)", "snr_db": 3}, "give only one"),
        ({"channel": 7}, "torch module"),
        ({"channel": torch.nn.Linear(2, 2)}, "takes complex"),
        ({"channel": torch.abs}, "gave torch.float32"),
        ({"channel": torch.Tensor.detach}, "over_channel"),
        ({"channel": lambda x: x / 0}, "NaN"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        autoencoder(**{"m": 4, "steps": 2} | settings)


def test_the_command_saves_a_modem_and_its_planes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["train", "autoencoder", "-m", "4", "--channel", "rapp", "--steps", "3"]
    assert commands.neuralphy(*words, "--planes", "planes.safetensors").code == 0
    assert neuralphy.load("autoencoder-4x2.safetensors").command.startswith("neuralphy train")
    layers = neuralphy.load("planes.safetensors").layers
    assert layers == ["sent", "received", "decoder 1", "decoder 2"]
    assert "--force" in commands.neuralphy(*words).err
    assert "text table" in commands.neuralphy(*words, "-o", "modem.csv").err
