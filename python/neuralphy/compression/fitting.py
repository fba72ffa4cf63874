"""Fitting a subspace compressor to responses."""

import functools

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ramps
from neuralphy.compression.base import Compressor
from neuralphy.compression.codebooks import Codebooks, TwoStages, book_bits
from neuralphy.compression.quantiser import Quantiser
from neuralphy.compression.subspace import Pose, Subspace, SubspaceCompressor
from neuralphy.ofdm.estimators.alignment import Alignment
from neuralphy.ofdm.grid import Grid

_ROUNDS = 3
_SEARCH_RESPONSES, _TRIAL_RESPONSES = 5000, 2000
# A word can follow the shapes into axes that are too weak to earn a bit of their own.
_SPARE_AXES = 8
_MOST_TIMING_BITS, _MOST_PHASE_BITS = 8, 7


def error_of(compressor: Compressor, x: Array) -> float:
    """The mean squared error on `x`, complex64 (frames, carriers) of unit power."""
    return float(np.mean(np.abs(compressor.decode(compressor.encode(x)) - x) ** 2))


def fit_subspace(grid: Grid, x: Array, bits: int, rng: np.random.Generator) -> SubspaceCompressor:
    """The best split of `bits` among timing, phase and shape, for `x` (frames, carriers)."""
    # A codebook is sized by its examples, and a repeated response is no further one.
    x = x[np.sort(np.unique(x @ rng.random(x.shape[1]), return_index=True)[1])]
    sample, trial = x[:_SEARCH_RESPONSES], x[-_TRIAL_RESPONSES:]
    peaks = _peak_delays(grid, sample)

    @functools.cache
    def error(timing: int, phase: int) -> float:
        if timing + phase >= bits:
            return np.inf
        return error_of(_fit(grid, sample, peaks, bits, timing, phase, rng), trial)

    # A few timing bits can do worse than none or many, so every number is tried.
    first_phase = min(4, bits // 2)
    timing = min(range(_MOST_TIMING_BITS + 1), key=lambda width: error(width, first_phase))
    phase = min(range(_MOST_PHASE_BITS + 1), key=lambda width: error(timing, width))
    draft = _fit(grid, x, peaks, bits, timing, phase, rng)
    shapes = draft.shapes(x) + draft.subspace.mean
    subspace = _subspace(shapes, bits - timing - phase, rng, in_groups=True)
    return SubspaceCompressor(grid, draft.pose, subspace)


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
    """A draft, whose second stage is scalar: that is much quicker to fit."""
    pose = Pose(grid, Quantiser.fit(peaks[:, None], timing).levels, phase)
    shapes = np.ones_like(x[:1])
    for _ in range(_ROUNDS + 1):
        shapes = pose.removed(x, pose.nearest(x, shapes.mean(axis=0), 1)[0])
    subspace = _subspace(shapes.view(np.float32), bits - timing - phase, rng, in_groups=False)
    return SubspaceCompressor(grid, pose, subspace)


def _subspace(shapes: Array, bits: int, rng: np.random.Generator, in_groups: bool) -> Subspace:
    """The principal subspace of `shapes`, on the axes of what its coarse codebook leaves."""
    mean = shapes.mean(axis=0)
    shapes = shapes - mean
    axes = principal_axes(shapes, bits + _SPARE_AXES, rng)
    earned = Quantiser.fit(shapes[:_SEARCH_RESPONSES] @ axes.T, bits).widths
    axes = axes[: np.count_nonzero(earned) + _SPARE_AXES]
    numbers, coarse_bits = shapes @ axes.T, min(bits, book_bits(len(shapes)))
    coarse = Codebooks.fit(numbers, np.pad([coarse_bits], (0, len(axes) - 1)), rng)
    left = numbers - coarse.decode(coarse.encode(numbers))
    turn = principal_axes(left, len(axes), rng)
    left = left @ turn.T
    scalar = Quantiser.fit(left, bits - coarse_bits)
    fine = Codebooks.fit(left, scalar.widths, rng) if in_groups else scalar
    return Subspace(mean, turn @ axes, TwoStages(Codebooks([coarse.books[0] @ turn.T]), fine))


def principal_axes(shapes: Array, count: int, rng: np.random.Generator) -> Array:
    """About `count` rows, strongest first. Subspace iteration never forms a large covariance."""
    span = rng.standard_normal((shapes.shape[1], min(count + 4, shapes.shape[1])), np.float32)
    for _ in range(3):
        span = np.linalg.qr(shapes.T @ (shapes @ span))[0]
    numbers = (shapes @ span).astype(float)
    return (span @ np.linalg.eigh(numbers.T @ numbers)[1][:, ::-1]).T.astype(np.float32)
