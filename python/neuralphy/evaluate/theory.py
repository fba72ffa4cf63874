"""Exact curves for constellations, to draw beside the measured ones."""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import special

from neuralphy.arrays import Array, to_bits
from neuralphy.modem import Modem, metrics

Curve: TypeAlias = Callable[[Array], Array]
"""A metric at each SNR in dB."""

_MOST_POINTS = 1024  # Beyond this, quadrature takes longer than the sweep.


def in_white_noise(modem: Modem, metric: str) -> Curve | None:
    """SER and GMI for any points; BER for those on a full grid, or evenly spaced on a circle."""
    if modem.m > _MOST_POINTS:
        return None
    if metric != "ber":
        return functools.partial(metrics.awgn_ser if metric == "ser" else metrics.awgn_gmi, modem)
    transitions = _on_a_grid(modem) or _on_a_circle(modem)
    if transitions is None or not metrics.distance_ratio(modem):
        return None
    bits = to_bits(np.arange(modem.m), modem.bits_per_symbol)
    shares = np.mean(bits[:, None] != bits, axis=2) / modem.m
    return np.vectorize(lambda snr_db: np.sum(transitions(modem.n0_at(snr_db)) * shares))


def over_rayleigh(curve: Curve, snr_db: Array) -> Array:
    """`curve`, averaged over a known fade of unit mean power: the trapezoid rule in dB."""
    levels = np.arange(-metrics.SNR_LIMIT_DB, min(snr_db.max() + 16, metrics.SNR_LIMIT_DB), 2.0)
    gains = 10 ** ((levels - snr_db[:, None]) / 10)
    weights = gains * np.exp(-gains)
    return weights @ curve(levels) / weights.sum(axis=1)


def _on_a_grid(modem: Modem) -> Callable[[float], Array] | None:
    """From n0 to P(decided j | sent i), if each coordinate is decided alone."""
    axes = [np.unique(column.round(9), return_inverse=True) for column in modem.points.T]
    if np.prod([len(levels) for levels, _ in axes], dtype=float) != modem.m:
        return None

    def transitions(n0: float) -> Array:
        chances = np.ones((modem.m, modem.m))
        for levels, places in axes:
            edges = np.concatenate([[-np.inf], (levels[1:] + levels[:-1]) / 2, [np.inf]])
            # The tail beyond each edge, so that no small chance is the difference of large ones.
            tails = special.erfc(np.abs(edges - levels[:, None]) / np.sqrt(n0)) / 2
            between = np.abs(np.diff(tails))
            np.fill_diagonal(between, 1 - tails.diagonal() - tails.diagonal(1))
            chances *= between[places][:, places]
        return chances

    return transitions


def _on_a_circle(modem: Modem) -> Callable[[float], Array] | None:
    """The same for PSK, off the diagonal, by Pawula's integral for the phase error's tail."""
    m = modem.m
    if modem.n != 2 or not modem.points.any(axis=1).all():
        return None
    turns = (modem.points @ [1, 1j]) / (modem.points[0] @ [1, 1j])
    places = np.round(np.angle(turns) * m / (2 * np.pi)).astype(int) % m
    if not np.allclose(turns, np.exp(2j * np.pi * places / m), atol=1e-6) or len(set(places)) < m:
        return None
    edges = np.pi / m * np.arange(1, m, 2)[:, None]
    angles = (np.pi - edges) * (np.arange(1000) + 0.5) / 1000
    apart = np.abs((places[:, None] - places + m // 2) % m - m // 2)

    def transitions(n0: float) -> Array:
        heights = np.exp(-modem.energy / n0 * (np.sin(edges) / np.sin(angles)) ** 2)
        tails = heights.mean(axis=1) * (np.pi - edges[:, 0]) / (2 * np.pi)
        return np.concatenate([[0], -np.diff(tails), [2 * tails[-1]]])[apart]

    return transitions
