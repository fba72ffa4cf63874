"""Finding a steady tone in a stretch of samples."""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.ofdm.reception.maths import energy, oscillators

_PROMINENCE = 12  # Noise alone puts this many times its mean into one bin in 160,000.


def strongest_tones(x: Array, counted: Array, occupancy: float) -> tuple[Array, Array]:
    """The rows of `x` in which one frequency stands out, and that tone over each such row.

    Only the samples marked in `counted`, which has the shape of `x`, are looked at. The wanted
    signal fills the share `occupancy` of the band.
    """
    x = x * counted
    size = fft.next_fast_len(x.shape[1])
    peaks = np.abs(fft.fft(x, size)).max(axis=1)
    rows = np.flatnonzero(peaks > np.sqrt(energy(x)) * np.sqrt(_PROMINENCE / occupancy))
    if not len(rows):
        return rows, x[rows]
    x, counted = x[rows], counted[rows]
    frequencies = np.abs(fft.fft(x, 2 * size)).argmax(axis=1) / (2 * size)
    count = counted.sum(axis=1)
    times = np.arange(x.shape[1]) - (counted @ np.arange(x.shape[1]) / count)[:, None]
    inertia = (counted * times**2).sum(axis=1)
    for _ in range(3):
        steady = x * oscillators(-frequencies, x.shape[1])
        slopes = (steady * times).sum(axis=1) / steady.sum(axis=1)
        frequencies += slopes.imag * count / inertia / (2 * np.pi)
    tones = oscillators(frequencies, x.shape[1])
    return rows, tones * ((x * tones.conj()).sum(axis=1) / count).astype(np.complex64)[:, None]
