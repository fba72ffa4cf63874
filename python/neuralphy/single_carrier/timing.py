"""Symbol timing and clock error, from the band's edges (Godard's estimator).

The bins f and f - 1/T carry the same data. So their product has the phase -2π·δ for symbols that
are δ periods late, whatever the data, the carrier's phase or the SNR.
"""

from dataclasses import replace

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.link.maths import TINY, power
from neuralphy.single_carrier.estimation import frequency, mixed, wrapped
from neuralphy.single_carrier.matched_filter import Blocks, MatchedFilter, Timing

MAX_CLOCK_ERROR = 5e-4

# What is expected before measuring: of the clock, and of the timing that the chirps gave.
_CLOCK_SPREAD = 1e-4
_TIMING_SPREAD = 0.15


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
    products *= phasors((blocks.starts - filter.block_times(timing, first, count)) / rate)[
        ..., None
    ]

    # The noise is what lies across each block's own direction, so a drift does not count as noise.
    sums = products.sum(axis=-1).astype(np.complex128)
    across = (products * phasors(np.angle(sums) / (-2 * np.pi))[..., None]).imag
    noise = 2 * np.square(across, dtype=np.float64).sum(axis=(1, 2))

    drift = frequency(sums, noise, _CLOCK_SPREAD * filter.hop) / filter.hop
    drift = drift.clip(-MAX_CLOCK_ERROR, MAX_CLOCK_ERROR)
    total = (sums * phasors(-drift[:, None] * filter.centres(first, count))).sum(axis=1)
    evidence = 8 * (np.pi * _TIMING_SPREAD) ** 2 * power(total)
    lateness = wrapped(np.angle(total) / (2 * np.pi)) * evidence / (evidence + noise + TINY)
    return replace(timing, time=timing.time + rate * lateness, clock=timing.clock + drift)
