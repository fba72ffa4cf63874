"""The phase and the amplitude of equalised symbols, through the frame.

Each is smoothed with a two-sided exponential, which is the Wiener smoother of a random walk. Its
width is the one that best predicts each measurement from the others, so a steady carrier is
averaged over the whole frame and nobody has to state the phase noise.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, oscillators, power
from neuralphy.single_carrier.estimation import frequency

_WIDTH_STEP = 2.5
_EVIDENCE = 3.0  # The log-likelihood by which a finite width has to beat a constant.
_LEAST_AMPLITUDE = 0.05


def track(sums: Array, weights: Array, n0: Array, spread: float) -> tuple[Array, Array]:
    """The gain of each cell (frames, cells), and the frequency in cycles a cell.

    The model is sums = weights·gain + noise of power weights·n0. For known symbols s, received as
    z, these are Σ z·conj(s) and Σ|s|² over a cell. The frequency is expected within ±`spread`.
    """
    offset = frequency(sums[:, None], (n0 * weights.sum(axis=1))[:, None], spread)
    rotation = oscillators(offset, sums.shape[1])
    sums = sums * rotation.conj()
    phases = _smoothed(sums, weights, n0, _unit)
    amplitudes = _smoothed((sums * phases.conj()).real, weights, n0, np.real)
    return rotation * phases * np.maximum(amplitudes, _LEAST_AMPLITUDE), offset


def cell_sums(values: Array, width: int, lead: int) -> Array:
    """The sums over cells of `width`, of which the first starts `lead` before the values."""
    edges = np.arange(-lead, values.shape[1], width).clip(0)
    return np.add.reduceat(values, edges, axis=1)


def interpolated(cells: Array, width: int, lead: int, count: int) -> Array:
    """The inverse of `cell_sums`' grid: straight lines between the centres of odd-sized cells."""
    ends = 2 * cells[:, :1] - cells[:, 1:2], cells, 2 * cells[:, -1:] - cells[:, -2:-1]
    knots = np.concatenate(ends, axis=1)
    ramp = np.arange(width, dtype=np.float32) / width
    pairs = np.stack([knots[:, :-1], knots[:, 1:]], axis=-1).reshape(-1, 2)
    lines = pairs @ np.array([1 - ramp, ramp], cells.dtype)
    return lines.reshape(len(cells), -1)[:, lead + width // 2 + 1 :][:, :count]


def _unit(values: Array) -> Array:
    return values / (np.abs(values) + TINY)


def _smoothed(sums: Array, weights: Array, n0: Array, kind: Callable[[Array], Array]) -> Array:
    """The smoothed sums over the smoothed weights, made of the right `kind`."""
    count = sums.shape[1]
    size = fft.next_fast_len(2 * count, real=True)
    widths = 0.5 * _WIDTH_STEP ** np.arange(1 + np.log(count) // np.log(_WIDTH_STEP))
    lags = np.abs(fft.fftfreq(size, 1 / size))
    kernels = fft.fft(np.exp(-lags / np.array([np.inf, *widths])[:, None]).astype(np.float32))
    total, weight = fft.ifft(fft.fft([sums, weights], size)[:, :, None] * kernels)[..., :count]
    weight = weight.real + 1e-3

    sums, weights = sums[:, None], weights[:, None]
    predicted = kind((total - sums) / np.maximum(weight - weights, 1e-3))
    errors = (power(sums - weights * predicted) / (weights + 1e-3)).sum(axis=-1) / n0[:, None]
    errors[:, 1:] += _EVIDENCE
    best = np.arange(len(errors)), errors.argmin(axis=1)
    return kind(total[best] / weight[best])
