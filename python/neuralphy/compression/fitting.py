"""Fitting a subspace compressor to responses."""

import functools

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ramps
from neuralphy.compression.base import Compressor
from neuralphy.compression.quantiser import Quantiser
from neuralphy.compression.subspace import Pose, Subspace, SubspaceCompressor
from neuralphy.ofdm.estimators.alignment import Alignment
from neuralphy.ofdm.grid import Grid

_ROUNDS = 3
_SEARCH_RESPONSES = 5000
_MOST_TIMING_BITS, _MOST_PHASE_BITS = 8, 7


def error_of(compressor: Compressor, x: Array) -> float:
    """The mean squared error on `x`, complex64 (frames, carriers) of unit power."""
    return float(np.mean(np.abs(compressor.decode(compressor.encode(x)) - x) ** 2))


def fit_subspace(grid: Grid, x: Array, bits: int, rng: np.random.Generator) -> SubspaceCompressor:
    """The best split of `bits` among timing, phase and shape, for `x` (frames, carriers)."""
    sample = x[:_SEARCH_RESPONSES]
    peaks = _peak_delays(grid, sample)

    @functools.cache
    def error(timing: int, phase: int) -> float:
        if timing + phase >= bits:
            return np.inf
        return error_of(_fit(grid, sample, peaks, bits, timing, phase, rng), sample)

    # A few timing bits can do worse than none or many, so every number is tried.
    first_phase = min(4, bits // 2)
    timing = min(range(_MOST_TIMING_BITS + 1), key=lambda width: error(width, first_phase))
    phase = min(range(_MOST_PHASE_BITS + 1), key=lambda width: error(timing, width))
    return _fit(grid, x, peaks, bits, timing, phase, rng)


def _peak_delays(grid: Grid, x: Array) -> Array:
    """The delay of each response's strongest path, to a small part of a sample."""
    alignment, carriers = Alignment.fit(grid, x), np.array(grid.carriers)
    _, bins = alignment(x, np.zeros(len(x), np.float32))
    fine = np.linspace(-0.25, 0.25, 17) * grid.fft_len / np.ptp(carriers)
    match = (x * alignment.restore[bins].conj()) @ ramps(fine, -carriers[:, None], grid.fft_len)
    return alignment.delays[bins] + fine[np.abs(match).argmax(axis=1)]


def _fit(
    grid: Grid, x: Array, peaks: Array, bits: int, timing: int, phase: int, rng: np.random.Generator
) -> SubspaceCompressor:
    pose = Pose(grid, Quantiser.fit(peaks[:, None], timing).levels, phase)
    mean = np.ones(x.shape[1], np.complex64)
    for _ in range(_ROUNDS):
        mean = np.mean(x * pose.factors(pose.find(x, mean)).conj(), axis=0)
    shapes = (x * pose.factors(pose.find(x, mean)).conj() - mean).view(np.float32)
    left = bits - timing - phase
    subspace = quantised(mean, shapes, principal_axes(shapes, left, rng), left)
    return SubspaceCompressor(grid, pose, subspace)


def quantised(mean: Array, shapes: Array, axes: Array, bits: int) -> Subspace:
    """Shares `bits` among the orthonormal `axes`, and keeps those that get some."""
    quantiser = Quantiser.fit(shapes @ axes.T, bits)
    return Subspace(mean.view(np.float32), axes[quantiser.widths > 0], quantiser.without_idle())


def principal_axes(shapes: Array, count: int, rng: np.random.Generator) -> Array:
    """About `count` rows, strongest first. Subspace iteration never forms a large covariance."""
    span = rng.standard_normal((shapes.shape[1], min(count + 4, shapes.shape[1])), np.float32)
    for _ in range(3):
        span = np.linalg.qr(shapes.T @ (shapes @ span))[0]
    numbers = (shapes @ span).astype(float)
    return (span @ np.linalg.eigh(numbers.T @ numbers)[1][:, ::-1]).T.astype(np.float32)
