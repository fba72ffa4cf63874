"""The modems that training makes, and those that are shipped."""

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import neuralphy
from neuralphy import channels
from neuralphy.arrays import to_bits, to_samples
from neuralphy.errors import InputError
from neuralphy.models import resolve
from neuralphy.modem import Constellation, GaussianModem, NeuralModem, PaddedModem, metrics, qam
from neuralphy.train.export import dense, export_network, seeded
from support.commands import python

RNG = np.random.default_rng(0)


def llrs_of(scores):
    bits = to_bits(np.arange(scores.shape[1]), scores.shape[1].bit_length() - 1).T == 1
    return np.transpose([logsumexp(scores[:, b], 1) - logsumexp(scores[:, ~b], 1) for b in bits])


def neural(widths, span_db, activation=torch.nn.ReLU):
    with seeded(1):
        network = dense(widths, activation)
    return network, NeuralModem(qam(16).points, export_network(network), 0.1, span_db)


@pytest.mark.parametrize(
    ("widths", "span_db"), [([2, 16], 0), ([2, 9, 16], 0), ([3, 40, 9, 16], 6)]
)
def test_a_neural_modem_is_its_torch_network(widths, span_db):
    network, modem = neural(widths, span_db)
    modem = resolve(modem.to_bytes(), "modem")
    y, ratio = RNG.normal(size=(9000, 2)), 10 ** RNG.uniform(-0.6, 0.6, (9000, 1))

    def scores(ratio):
        inputs = np.hstack([y, 10 * np.log10(ratio) / 6])[:, : widths[0]]
        return network(torch.tensor(inputs).float()).detach().numpy() / ratio

    np.testing.assert_allclose(modem.llr(y, 0.1 * ratio), llrs_of(scores(ratio)), atol=0.01)
    assert np.mean(modem.decide(y) == scores(1 + 0 * ratio).argmax(axis=1)) > 0.999


def test_a_neural_modem_zeroes_only_the_symbols_that_are_not_finite():
    _, modem = neural([2, 8, 16], 0, torch.nn.Tanh)
    llrs = modem.llr([[np.inf, 0], [0.5, 0.5], [0, np.nan]], 0.1)
    assert llrs.any(axis=1).tolist() == [False, True, False]
    assert modem.llr(np.empty(0, complex), 0.1).shape == (0, 4)


def test_a_network_that_does_not_fit_its_points_is_refused():
    with pytest.raises(InputError, match="16 linear scores"):
        neural([2, 8, 15], 0)


def test_a_padded_modem_uses_the_spare_q_when_it_is_given():
    means, factors = RNG.normal(size=(8, 4)), 0.3 * RNG.normal(size=(8, 4, 4))
    spreads = factors @ factors.transpose(0, 2, 1)
    modem = resolve(PaddedModem(RNG.normal(size=(8, 3)), means, spreads, 1).to_bytes(), "modem")
    y = RNG.normal(size=(50, 4))
    for given, n in [(to_samples(y).reshape(-1), 4), (y[:, :3], 3)]:
        scores = [
            multivariate_normal.logpdf(y[:, :n], mean[:n], spread[:n, :n] + 0.25 * np.eye(n))
            for mean, spread in zip(means, spreads, strict=True)
        ]
        np.testing.assert_allclose(modem.llr(given, 0.5), llrs_of(np.transpose(scores)), atol=0.02)


@pytest.mark.parametrize("offset", [1e2, 1e4, 1e6])
def test_a_gaussian_modem_keeps_its_precision_far_from_zero(offset):
    points, spreads = qam(16).points, np.tile(np.diag([0.01, 0.03]), (16, 1, 1))
    near, far = (GaussianModem(points, points + shift, spreads, 0.05) for shift in (0, offset))
    y = RNG.normal(size=(500, 2))
    np.testing.assert_allclose(far.llr(y + offset, 0.05), near.llr(y, 0.05), 1e-3, 0.01)
    assert (far.decide(y + offset) == near.decide(y)).all()


def test_ae_7_4_beats_hamming():
    generator = np.hstack([np.eye(4), [[1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1]]])
    hamming = Constellation(2 * (to_bits(np.arange(16), 4) @ generator % 2) - 1)
    modem, snrs_db = neuralphy.load("ae-7-4"), np.arange(9) + 10 * np.log10(8 / 7)
    ratios = metrics.awgn_ser(modem, snrs_db) / metrics.awgn_ser(hamming, snrs_db)
    assert modem.energy == pytest.approx(3.5)
    assert ratios.max() <= 1
    assert ratios[5] <= 0.95


@pytest.mark.parametrize("snr_db", [12, 18, 24])
def test_ae_64_amplifier_is_good_and_calibrated(snr_db):
    modem, n0 = neuralphy.load("ae-64-amplifier"), 10 ** (-snr_db / 10)
    labels = np.arange(400_000) % 64
    x = modem.modulate(labels)
    llrs = modem.llr(channels.channel_a(n0)(x, 0), n0)
    softer, gmi, harder = (metrics.gmi_from_llrs(s * llrs, labels) for s in (0.93, 1, 1.07))
    assert np.abs(x).max() <= 4
    assert gmi > max(softer, harder)
    assert (gmi >= 0.8 * 6) == (snr_db >= 18)


def test_a_trained_network_runs_without_torch(tmp_path):
    neural([2, 8, 16], 0)[1].save(path := tmp_path / "neural.safetensors")
    code = "import sys, neuralphy; neuralphy.load(sys.argv[1]).llr([1j], 1); print(*sys.modules)"
    modules = python("-c", code, path).out.split()
    assert "neuralphy.modem.neural" in modules
    assert "torch" not in modules
