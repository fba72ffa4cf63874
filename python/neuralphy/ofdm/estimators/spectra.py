"""Inferring a tile's Doppler spectrum and delay profile from the tile itself."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, power
from neuralphy.models import Network
from neuralphy.ofdm.estimators.axes import Axis
from neuralphy.ofdm.estimators.wiener import Filter, Fit, Tiles

_REACH = 5  # The network sees this many bins on each side of the one whose power it gives.
FEATURES = 2 * (2 * _REACH + 1) + 9
OUTPUT_SCALE = 4.0
LOG_RANGE = 25.0
_SURVEY_RIDGE = 0.06  # With less, it takes more steps and gains only above 35 dB.


def survey(tiles: Tiles) -> Fit:
    """A fit that allows every Doppler shift and delay of the axes, and so measures the noise."""
    flat = Filter(tiles, (tiles.time.flat, tiles.frequency.flat))
    return flat.fit(np.full_like(tiles.power, _SURVEY_RIDGE))


def features(fit: Fit) -> Array:
    """What the network is told of each Doppler bin and then each delay bin of a `survey`.

    Float32 (tiles, bins, FEATURES). The last feature is the logarithm of the bin's share of the
    periodogram, over `OUTPUT_SCALE`.
    """
    flat, ridge = fit.filter, fit.next_ridge[:, :, None, None]
    time, frequency = flat.tiles.time, flat.tiles.frequency
    # Shrink the amplitudes as their own noise calls for. Each antenna counts as it is heard.
    shrunk = fit.amplitudes * ((flat.gains + _SURVEY_RIDGE) / (flat.gains + ridge))
    variances = fit.noise[:, :, None, None] * flat.gains / (flat.gains + ridge) ** 2
    rows, columns = time.probes @ flat.modes[0], (frequency.probes @ flat.modes[1]).swapaxes(2, 3)
    seen = power(rows @ shrunk @ columns).sum(axis=1) + TINY
    noise = (power(rows) @ variances.sum(axis=1, keepdims=True) @ power(columns))[:, 0] + TINY
    return np.concatenate(
        [
            _along(time, seen, noise, 1),
            _along(frequency, seen.swapaxes(1, 2), noise.swapaxes(1, 2), -1),
        ],
        axis=1,
    )


def _along(axis: Axis, seen: Array, noise: Array, sign: int) -> Array:
    """The features of one axis, from periodograms (tiles, its 2 bins, the other's 2 bins)."""
    count, bins = len(seen), len(axis.rates)
    seen, noise = (values[:, :, : values.shape[2] // 2] for values in (seen, noise))
    # Only the other axis's bins that hold a signal are summed.
    occupied = np.maximum(1 - noise[:, :bins].sum(axis=1) / seen[:, :bins].sum(axis=1), 0.1) ** 2
    seen, noise = ((x @ occupied[:, :, None]).reshape(count, 2, bins) for x in (seen, noise))
    total = seen.sum(axis=2, keepdims=True)
    shares = seen / total

    out = np.empty((count, bins, FEATURES), np.float32)
    snr = np.zeros((count, 2, bins + 2 * _REACH), np.float32)
    snr[:, :, _REACH:-_REACH] = np.log(seen / noise + 0.1)
    around = sliding_window_view(snr, 2 * _REACH + 1, axis=2).swapaxes(1, 2)
    out[:, :, :-9] = around.reshape(count, bins, -1)
    out[:, :, -9] = 2 * sign
    out[:, :, -8] = 2 * np.log(axis.length * axis.width / bins) + 2
    out[:, :, -7] = axis.rates * (6 / axis.width)
    out[:, :, -6] = np.log(noise[:, 0] / total[:, 0]) + 6
    out[:, :, -5] = np.log(shares[:, 1].max(axis=1, keepdims=True)) * 2 + 4
    out[:, :, -4] = np.log(shares[:, 1].cumsum(axis=1) + 1e-9) + 2
    out[:, :, -3] = np.log(shares[:, 1, ::-1].cumsum(axis=1)[:, ::-1] + 1e-9) + 2
    out[:, :, -2] = np.log(shares[:, 1] + 1e-9) + 5
    out[:, :, -1] = np.log(shares[:, 0] + 1e-9) + 5
    return out / np.float32(OUTPUT_SCALE)


def inferred(network: Network, fit: Fit) -> tuple[Array, Array]:
    """The Doppler spectrum and the delay profile, each (tiles, bins) with a sum of one.

    The network corrects the logarithm of the periodogram, bin by bin.
    """
    told = features(fit)
    logs = OUTPUT_SCALE * (
        network(told.reshape(-1, FEATURES)).reshape(len(told), -1) + told[..., -1]
    )
    time, frequency = np.split(logs, [len(fit.filter.tiles.time.rates)], axis=1)
    return _softmax(time), _softmax(frequency)


def _softmax(logs: Array) -> Array:
    powers = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -LOG_RANGE))
    return powers / powers.sum(axis=1, keepdims=True)
