import numpy as np
import pytest

import neuralphy
from neuralphy.channels.multipath import ENSEMBLE_E
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError
from neuralphy.ofdm.equaliser import Allocation, Equaliser, plane_points
from neuralphy.ofdm.layout import OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS

LAYOUT = Allocation(64, 16, OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS)
NO_PILOTS = Allocation(64, 16, OCCUPIED_CARRIERS, (), ())
DATA = np.array(OCCUPIED_CARRIERS[0]) + 32
MODEM = neuralphy.load("qam-16")


def link(layout, n0, frames=30, symbols=70):
    rng = np.random.default_rng(0)
    x = np.tile(layout.cells(0, symbols)[0], (frames, 1, 1))
    x[..., DATA] = rng.choice(MODEM.modulate(np.arange(16)), (frames, symbols, len(DATA)))
    h = ENSEMBLE_E.responses(64, frames, rng)
    return x, h, x * h[:, None] + np.sqrt(n0) * complex_normal(rng, x.shape)


@pytest.mark.parametrize(
    ("layout", "rate", "jitter", "clock_ppm"),
    [(LAYOUT, 0, 0, 0), (LAYOUT, 0.1, 0, 0), (LAYOUT, -0.03, 0.02, 20), (NO_PILOTS, 0.02, 0.01, 0)],
)
def test_drift_costs_little_against_perfect_knowledge(layout, rate, jitter, clock_ppm):
    n0 = 0.01
    x, h, y = link(layout, n0)
    times = np.arange(1, x.shape[1] + 1)[:, None]
    walk = np.random.default_rng(1).normal(0, jitter, (*x.shape[:2], 1)).cumsum(axis=1)
    slip = 2 * np.pi * clock_ppm * 1e-6 * 80 * times * np.arange(-32, 32) / 64
    equaliser = Equaliser(layout, MODEM, h, n0)
    out = equaliser.process(y * np.exp(1j * (rate * times + walk + slip)))
    normalised = np.abs(out - x) ** 2 / equaliser.noise[:, None]
    assert normalised[..., DATA].mean() == pytest.approx(1.04, abs=0.07)


def test_each_carrier_has_its_own_noise_and_a_dead_one_has_no_information():
    _, h, y = link(LAYOUT, 0.1, frames=2)
    h[0, 40], h[1] = 0, np.nan
    equaliser = Equaliser(LAYOUT, MODEM, h, [0.1, 0.2])
    np.testing.assert_allclose(equaliser.noise[0, :40], 0.1 / np.abs(h[0, :40]) ** 2, rtol=1e-5)
    assert min(equaliser.noise[0, 40], *equaliser.noise[1]) > 1e11
    out = equaliser.process(y)
    assert np.isfinite(out).all()
    assert not out[1].any()


def test_a_nan_symbol_does_not_lose_the_phase():
    x, h, y = link(LAYOUT, 0, frames=1)
    y = y * np.exp(0.03j * np.arange(1, 71))[:, None]
    y[0, 20] = np.nan
    np.testing.assert_allclose(
        Equaliser(LAYOUT, MODEM, h, 0).process(y)[:, 21:], x[:, 21:], atol=0.02
    )


def test_a_modem_of_several_samples_is_refused():
    with pytest.raises(InputError, match="N = 4"):
        plane_points(neuralphy.modem.Constellation(np.eye(4)))


@pytest.mark.parametrize(("name", "snr_db"), [("qpsk", 8), ("qam-16", 15), ("qam-64", 22)])
def test_a_noisy_estimate_costs_no_more_errors_than_with_the_phase_known(name, snr_db):
    """The estimate's error on four pilots turns every symbol alike; only decisions can see that."""
    rng, modem, n0 = np.random.default_rng(0), neuralphy.load(name), 10 ** (-snr_db / 10)
    labels = rng.integers(modem.m, size=(400, 10, len(DATA)))
    x = np.tile(LAYOUT.cells(0, 10)[0], (400, 1, 1))
    x[..., DATA] = modem.modulate(labels).reshape(labels.shape)
    y = x + np.sqrt(n0) * complex_normal(rng, x.shape)
    h = 1 + np.sqrt(n0) * complex_normal(rng, (400, 64))
    drift = np.exp(1j * rng.normal(0, 0.02, (400, 1, 1)) * np.arange(1, 11)[:, None])
    tracked, known = (
        np.mean(modem.decide(cells[..., DATA].ravel()) != labels.ravel())
        for cells in (Equaliser(LAYOUT, modem, h, n0).process(y * drift), y / h[:, None])
    )
    assert tracked < 1.05 * known
