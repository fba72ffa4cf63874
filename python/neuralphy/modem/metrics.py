"""How good a set of points is: distance, peak power, and error rate and GMI in white noise.

The white-noise figures are those of the points with the nearest-point decoder. They come from
fixed quadrature rules, so they are repeatable and smooth in the SNR. They say nothing of a modem
that was trained for another channel; measure that one with `neuralphy.evaluate`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, to_bits
from neuralphy.errors import InputError, finite
from neuralphy.modem import quadrature
from neuralphy.modem.base import Modem
from neuralphy.modem.constellation import Constellation

SNR_LIMIT_DB = 100.0
# A larger modem is judged on a fixed sample of this many points, each among as many neighbours.
_MOST_POINTS = 1024
_NODES = 1 << 17


def distance_ratio(modem: Modem) -> float:
    """The smallest squared distance between two points, over the mean energy.

    It is 0 if two labels share a point.

    >>> round(distance_ratio(Constellation([1, 1j, -1, -1j])), 6)
    2.0
    """
    nearest, _ = _tree(modem.points).query(modem.points, [2])
    return float(nearest.min() ** 2 / modem.energy)


def peak_to_mean(modem: Modem) -> float:
    """The power of the strongest complex sample over the mean power of a sample."""
    power = np.abs(modem.modulate(np.arange(modem.m)).astype(complex)) ** 2
    return float(power.max() / power.mean())


def geometry(modem: Modem) -> dict[str, float]:
    """The figures that need no channel, by the names that model files and `show` give them."""
    ratio = distance_ratio(modem)
    return {
        "mean_energy": modem.energy,
        "smallest_distance": (ratio * modem.energy) ** 0.5,
        "distance_ratio": ratio,
        "peak_to_mean_db": float(10 * np.log10(peak_to_mean(modem))),
    }


def awgn_ser(modem: Modem, snr_db: ArrayLike) -> Array:
    """The symbol error rate in white Gaussian noise, in the shape of `snr_db`.

    Craig's method in N dimensions: noise in the direction u is an error once it is longer than
    the way r(u) to the decision boundary, so SER = E_u[Q(N/2, r(u)²/n0)], with Q the regularised
    upper incomplete gamma function. Small rates keep their relative accuracy. Of the labels on
    one point, all but one are always wrong.

    >>> print(f"{awgn_ser(Constellation([1, 1j, -1, -1j]), 10.0):.3e}")
    1.565e-03
    """
    n0 = _noise_powers(modem, snr_db)
    points = modem.points[np.sort(np.unique(modem.points + 0.0, axis=0, return_index=True)[1])]
    sent = _judged_labels(len(points))
    _, neighbours = _tree(points).query(points[sent], range(2, min(len(points), _MOST_POINTS) + 1))
    inverse_reach = []
    for label, others, directions in zip(
        sent, neighbours, quadrature.directions(modem.n, len(sent), _NODES), strict=True
    ):
        offsets = points[others] - points[label]
        normals = 2 * offsets / np.sum(offsets**2, axis=1, keepdims=True)
        inverse_reach.append((normals @ directions.T).max(axis=0))
    squared_reach = np.maximum(inverse_reach, 1e-100) ** -2.0
    rates = [quadrature.noise_tail(modem.n, squared_reach / noise).mean() for noise in n0.flat]
    distinct = len(points) / modem.m
    return (1 - distinct + distinct * np.reshape(rates, n0.shape))[()]


def awgn_gmi(modem: Modem, snr_db: ArrayLike) -> Array:
    """The generalised mutual information in white Gaussian noise, in the shape of `snr_db`.

    It is in bits a symbol: the rate that a binary code can carry over exact LLRs.
    """
    n0 = _noise_powers(modem, snr_db)
    decoder = Constellation(modem.points)
    sent = _judged_labels(modem.m)
    noise, weights = quadrature.gaussian(modem.n, len(sent), _NODES // max(1, modem.m >> 8))
    rates = []
    for power in n0.flat:
        received = modem.points[sent, None] + np.sqrt(power / 2) * noise
        llrs = decoder.llr(received.reshape(-1, modem.n), power)
        lost = bits_lost(llrs, sent.repeat(len(weights))).reshape(len(sent), -1)
        rates.append(modem.bits_per_symbol - np.mean(lost @ weights))
    return np.reshape(rates, n0.shape)[()]


def bits_lost(llrs: ArrayLike, labels: ArrayLike) -> Array:
    """Σ_b log2(1 + exp(∓LLR_b)) for each symbol: (n,), from LLRs (n, bits) and sent labels (n,)."""
    llrs, labels = np.asarray(llrs), np.asarray(labels)
    if llrs.ndim != 2 or labels.shape != llrs.shape[:1]:
        raise InputError(f"LLRs {llrs.shape} and labels {labels.shape} are not (n, bits) and (n,)")
    against = llrs * (1 - 2 * to_bits(labels, llrs.shape[1]).astype(np.int8))
    nats = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
    return nats @ np.full(llrs.shape[1], 1 / np.log(2))


def gmi_from_llrs(llrs: ArrayLike, labels: ArrayLike) -> float:
    """The GMI in bits a symbol that these LLRs achieve as they stand, over any channel.

    >>> gmi_from_llrs([[0.0, 99.0], [0.0, -99.0]], [1, 2])
    1.0
    """
    return float(np.shape(llrs)[-1] - bits_lost(llrs, labels).mean())


def snr_at_gmi(modem: Modem, share: float = 0.8) -> float:
    """The SNR in dB at which the GMI in white noise is `share` of the bits a symbol."""
    if not 0 < finite("share", share) < 1:
        raise InputError(f"share must lie between 0 and 1, not {share:g}")
    return snr_reaching(
        lambda snr_db: float(awgn_gmi(modem, snr_db)), share * modem.bits_per_symbol
    )


def snr_reaching(measure: Callable[[float], float], target: float) -> float:
    """The SNR in dB at which `measure`, monotonic in the SNR, equals `target`."""
    from scipy.optimize import brentq

    try:
        return brentq(lambda snr: measure(snr) - target, -40, SNR_LIMIT_DB, xtol=1e-4)
    except ValueError:
        raise InputError(f"no SNR from -40 to {SNR_LIMIT_DB:g} dB reaches {target:g}") from None


def _noise_powers(modem: Modem, snr_db: ArrayLike) -> Array:
    snrs = np.asarray(snr_db, float)
    if not (np.abs(snrs) <= SNR_LIMIT_DB).all():
        raise InputError(f"snr_db must be within ±{SNR_LIMIT_DB:g} dB, not {snrs}")
    return np.asarray(modem.n0_at(0) * 10 ** (-snrs / 10))


def _judged_labels(m: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(m)[:_MOST_POINTS])


def _tree(points: Array) -> Any:
    from scipy.spatial import KDTree  # Not at the top: that would slow each packet block's start.

    return KDTree(points)
