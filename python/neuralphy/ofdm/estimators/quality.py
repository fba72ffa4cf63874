"""How well an estimator does."""

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.channels.noise import complex_normal
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.grid import Grid


def observe(responses: Array, grid: Grid, n0: float, seed: Seed = 0) -> Array:
    """The noisy `ls`, (frames, fft_len), that the pilots give of `responses` (frames, carriers)."""
    ls = np.zeros((len(responses), grid.fft_len), np.complex64)
    noise = complex_normal(np.random.default_rng(seed), (len(responses), len(grid.pilots)))
    ls[:, grid.pilot_index] = responses[:, grid.pilot_places] + np.sqrt(n0) * noise
    return ls


def nmse_db(estimates: Array, truth: Array) -> float:
    """Total squared error over total power, in dB."""
    error = np.sum(np.abs(estimates - truth) ** 2, dtype=float)
    return float(10 * np.log10(max(error / np.sum(np.abs(truth) ** 2, dtype=float), 1e-30)))


def nmse_at(estimator: Estimator, responses: Array, snr_db: float, seed: Seed = 0) -> float:
    """The NMSE in dB on `responses`, (frames, carriers) of unit mean power, with noise added."""
    grid, n0 = estimator.grid, 10 ** (-snr_db / 10)
    estimates = estimator.estimate(observe(responses, grid, n0, seed), n0)
    return nmse_db(estimates[:, grid.carrier_index], responses)
