"""Finding a steady tone in a stretch of samples."""

import numpy as np
from scipy import fft, ndimage

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, energy, oscillators, power

_PROMINENCE = 12  # Noise alone puts this many times its mean into one bin in 160,000.
_STEPS = 4
_STRETCH = 64


def shows_tone(x: Array, counted: Array, occupancy: float) -> Array:
    """The rows that `strongest_tones` would give, if it were `weighted`."""
    return _prominent(_varying(x, _quietness(x, counted)), occupancy)


def strongest_tones(
    x: Array, counted: Array, occupancy: float, weighted: bool = False
) -> tuple[Array, Array]:
    """The rows of `x` in which one frequency stands out, and that tone and the DC of each.

    Only the samples marked in `counted`, which has the shape of `x`, are looked at. The wanted
    signal fills the share `occupancy` of the band. If `weighted`, quiet stretches count for more.
    """
    weights = _quietness(x, counted) if weighted else counted
    varying = _varying(x, weights) if weighted else x * counted
    rows = _prominent(varying, occupancy)
    if not len(rows):
        return rows, x[rows]
    x, counted, weights = x[rows], counted[rows], weights[rows]
    size = 2 * fft.next_fast_len(x.shape[1])
    frequencies = np.abs(fft.fft(varying[rows], size)).argmax(axis=1) / size
    for _ in range(_STEPS + weighted):
        tones, errors = _fit(x, weights, frequencies)
        frequencies += np.clip(errors, -1 / size, 1 / size)
        if weighted:
            weights = _quietness(x - tones, counted)
    return rows, tones


def _prominent(x: Array, occupancy: float) -> Array:
    peaks = np.abs(fft.fft(x, fft.next_fast_len(x.shape[1]))).max(axis=1)
    return np.flatnonzero(peaks > np.sqrt(energy(x)) * np.sqrt(_PROMINENCE / occupancy))


def _varying(x: Array, weights: Array) -> Array:
    means = np.einsum("fn,fn->f", x, weights) / (weights.sum(axis=1) + TINY)
    return (x - means[:, None]) * weights


def _quietness(rest: Array, counted: Array) -> Array:
    """Weights from 0 to 1, as the inverse of the power of `rest` around each sample."""
    sums, counts = (
        ndimage.uniform_filter1d(values, _STRETCH)
        for values in (power(rest) * counted, counted.astype(np.float32))
    )
    noise = sums / np.maximum(counts, 1 / _STRETCH)
    floor = 1e-4 * noise.max(axis=1, keepdims=True) + TINY
    return counted * (floor / np.maximum(noise, floor))


def _fit(x: Array, weights: Array, frequencies: Array) -> tuple[Array, Array]:
    """The tone and DC nearest to `x`, and the Gauss-Newton step to a better frequency.

    A strong tone shifts the mean, so the two have to be fitted together.
    """

    def along(shape: Array, values: Array) -> Array:
        probe = shape.conj() * weights
        sizes = np.einsum("fn,fn->f", probe, shape).real + TINY
        return (np.einsum("fn,fn->f", probe, values) / sizes)[:, None]

    ones, tones = np.ones_like(x), oscillators(frequencies, x.shape[1])
    slope = tones * np.linspace(-1, 1, x.shape[1], dtype=np.float32)
    mean = along(ones, x)
    tones -= along(ones, tones)
    slope -= along(ones, slope)
    slope -= tones * along(tones, slope)
    amounts = along(tones, x - mean)
    twist = (along(slope, x - mean) * amounts.conj()).imag / (power(amounts) + TINY)
    return mean + amounts * tones, twist[:, 0] / (np.pi * x.shape[1])
