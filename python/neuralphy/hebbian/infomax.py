"""The Shannon information that a linear network passes, and the most that any could."""

from typing import NamedTuple

import numpy as np

from neuralphy.arrays import Array
from neuralphy.hebbian.rules import through


class Information(NamedTuple):
    """Bits a sample, taking signal and noise to be Gaussian."""

    passed: float
    optimum: float
    """The Infomax bound for any linear network with as many outputs and as much output power."""


def information(
    weights: Array, covariance: Array, input_noise: float, output_noise: float
) -> Information:
    """For y = W x + output noise, where x has this `covariance`, its white input noise included.

    I = log2 det(W C Wᴴ + N_out I) - log2 det(N_in W Wᴴ + N_out I), halved for real signals.
    """
    powers, directions = np.linalg.eigh(covariance)
    powers = np.maximum(powers, max(input_noise, 1e-15 * powers[-1]))
    output = through(weights @ directions, np.diag(powers))
    floor = output_noise * np.eye(len(weights))
    noise = input_noise * weights @ weights.conj().T
    passed = np.linalg.slogdet(output + floor)[1] - np.linalg.slogdet(noise + floor)[1]
    noise_shares = input_noise / powers[-len(weights) :]
    if output_noise == 0:
        optimum = -np.log(noise_shares).sum()
    else:
        snrs = _best_snrs(noise_shares, np.trace(output).real / output_noise)
        optimum = (np.log1p(snrs) - np.log1p(noise_shares * snrs)).sum()
    bits = (1 if np.iscomplexobj(covariance) else 0.5) / np.log(2)
    return Information(float(bits * passed), float(bits * optimum))


def _best_snrs(noise_shares: Array, total: float) -> Array:
    """Water-filling: the output powers p, over the output noise, with the most information.

    A component of which the share r is input noise passes log(1 + p) - log(1 + r p). At the
    optimum, all that get power have the same slope: (1 + p)(1 + r p) = level (1 - r).
    """
    from scipy.optimize import brentq  # Slow to import, and flowgraphs rarely need it.

    def snrs(log_level: float) -> Array:
        room = np.maximum(np.exp(log_level) * (1 - noise_shares) - 1, 0)
        slope = 1 + noise_shares
        return 2 * room / (slope + np.sqrt(slope**2 + 4 * noise_shares * room))

    if noise_shares.min() >= 1:
        return np.zeros_like(noise_shares)
    return snrs(brentq(lambda log_level: snrs(log_level).sum() - total, 0, 500))
