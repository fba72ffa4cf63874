"""Combining antennas, against the textbook's interference rejection."""

import numpy as np
import pytest

from neuralphy.channels.noise import complex_normal
from neuralphy.link.combining import beams, combine, decorrelators, noise_covariance

FRAMES, CELLS = 40, 1000


def combined(h, x, noise):
    """The symbols and their claimed noise, with the covariance measured on `noise`."""
    matrices, _ = decorrelators(noise_covariance(noise, CELLS), CELLS)
    levels = np.mean(np.abs(beams(matrices, noise)) ** 2, axis=2, keepdims=True) + 1e-20
    return combine(beams(matrices, h * x[:, None] + noise), beams(matrices, h), levels)


@pytest.mark.parametrize("antennas", [1, 2, 3, 8])
@pytest.mark.parametrize("interference", [0, 1, 1000])
def test_it_reaches_the_optimal_snr_and_reports_it(antennas, interference):
    rng = np.random.default_rng(antennas)
    h, direction = complex_normal(rng, (2, FRAMES, antennas, 1))
    x, jammer = complex_normal(rng, (2, FRAMES, CELLS))
    noise = 0.1 * complex_normal(rng, (FRAMES, antennas, CELLS))
    symbols, claimed = combined(h, x, noise + interference**0.5 * direction * jammer[:, None])
    covariance = 0.01 * np.eye(antennas) + interference * direction @ direction.conj().swapaxes(
        1, 2
    )
    best = 1 / (h.conj().swapaxes(1, 2) @ np.linalg.solve(covariance, h)).real[:, 0, 0]
    np.testing.assert_allclose(np.mean(np.abs(symbols - x) ** 2, axis=1), best, rtol=0.15)
    np.testing.assert_allclose(claimed[:, 0], best, rtol=0.15)


@pytest.mark.parametrize("interference", [0, 1])
@pytest.mark.parametrize(("gain", "level"), [(0, 0), (0, 1e-4), (1, 1e4)])
def test_a_dead_or_noisy_antenna_is_as_if_left_out(gain, level, interference):
    rng = np.random.default_rng(0)
    h, x = complex_normal(rng, (FRAMES, 3, 1)), complex_normal(rng, (FRAMES, CELLS))
    noise = 0.1 * complex_normal(rng, (FRAMES, 3, CELLS))
    noise += interference * complex_normal(rng, (FRAMES, 1, CELLS))
    h[:, 2] *= gain
    noise[:, 2] = level * complex_normal(rng, (FRAMES, CELLS))
    all_three, two = (combined(h[:, :n], x, noise[:, :n])[0] for n in (3, 2))
    assert np.mean(np.abs(all_three - x) ** 2) < 1.02 * np.mean(np.abs(two - x) ** 2)


@pytest.mark.parametrize("antennas", [2, 4, 8])
def test_independent_noise_is_left_alone(antennas):
    noise = complex_normal(np.random.default_rng(0), (500, antennas, 50))
    assert decorrelators(noise_covariance(noise, 50), 50)[1].mean() < 0.005
