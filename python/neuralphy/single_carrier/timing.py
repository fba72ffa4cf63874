"""Symbol timing and clock error, from the band's edges (Godard's estimator).

The bins f and f - 1/T carry the same data. So their product has the phase -2π·δ for symbols that
are δ periods late, whatever the data, the carrier's phase or the SNR.
"""

from dataclasses import replace

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.link.maths import TINY, power
from neuralphy.single_carrier.estimation import frequency, mixed
from neuralphy.single_carrier.matched_filter import Blocks, MatchedFilter, Timing

MAX_CLOCK_ERROR = 5e-4

# What is expected before measuring: of the clock, and of the timing that the chirps gave.
_CLOCK_SPREAD = 1e-4
_TIMING_SPREAD = 0.15
_PARTS = 4  # Echoes give each part of the edge another phase, but all parts drift alike.


def recover_timing(
    filter: MatchedFilter, blocks: Blocks, timing: Timing, first: int, whitener: Array
) -> Timing:
    """`timing` with the line that best fits the lateness of each of the `blocks`."""
    band, rate = filter.band, filter.pulse.samples_per_symbol
    frames, antennas, count, _ = blocks.spectra.shape
    lower, upper = (
        mixed(whitener, edge.reshape(frames, antennas, -1)).reshape(edge.shape)
        for edge in (blocks.spectra[..., : band.overlap], blocks.spectra[..., band.size :])
    )
    products = (lower * upper.conj()).sum(axis=1)
    edges = np.arange(_PARTS) * band.overlap // _PARTS
    sums = np.add.reduceat(products, edges, axis=-1)

    # The noise is what lies across each sum's own direction, so a drift does not count as noise.
    directions = np.repeat(sums / (np.abs(sums) + TINY), np.diff([*edges, band.overlap]), axis=-1)
    across = np.square((products * directions.conj()).imag, dtype=np.float64).sum(axis=1)
    noise = 2 * np.add.reduceat(across, edges, axis=-1)

    fractions = (blocks.starts - filter.block_times(timing, first, count)) / rate
    sums = sums.swapaxes(1, 2) * np.exp(2j * np.pi * fractions[:, None])
    drift = frequency(sums, noise, _CLOCK_SPREAD * filter.hop) / filter.hop
    drift = drift.clip(-MAX_CLOCK_ERROR, MAX_CLOCK_ERROR)
    total = (sums.sum(axis=1) * phasors(-drift[:, None] * filter.centres(first, count))).sum(axis=1)
    evidence = 8 * (np.pi * _TIMING_SPREAD) ** 2 * power(total)
    lateness = np.angle(total) / (2 * np.pi) * evidence / (evidence + noise.sum(axis=1) + TINY)
    return replace(timing, time=timing.time + rate * lateness, clock=timing.clock + drift)
