"""The time and the carrier offset of frames, from their two chirps.

Multiplying by the conjugate chirp turns each into a tone. For an offset f, in cycles a symbol, and
a window that opens d symbols before the chirp, the tones are at f - d/L and f + d/L.
"""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.link.history import History
from neuralphy.link.maths import TINY, energy, power
from neuralphy.link.whitening import covariance, whitener
from neuralphy.single_carrier.estimation import frequency, mixed, noise_threshold, peak, wrapped
from neuralphy.single_carrier.layout import Layout
from neuralphy.single_carrier.matched_filter import MatchedFilter, Timing

MAX_OFFSET = 0.25
"""In cycles a symbol. The sum of the two tones would alias beyond it."""

_FALSE_ALARMS = 1e-8  # For the weaker chirp.
_PADDING = 4
_CELL = 8  # So many symbols can be summed once the offset is nearly known.


def locate(
    history: History, filter: MatchedFilter, layout: Layout, apparent: Array, end: Array
) -> Timing:
    """The timing of frames whose up-chirps seem to start at `apparent`, to within a bin."""
    rate, length = filter.pulse.samples_per_symbol, layout.chirp_length
    dc = history.rows(apparent.astype(np.int64), layout.head_length * rate).mean(axis=-1)
    zeros = np.zeros(len(apparent))
    head = filter.symbols(history, Timing(apparent, zeros, zeros, dc), 0, layout.head_length, end)
    size = _PADDING * length
    up, down = power(fft.fft(_dechirped(head, layout), size)).sum(axis=2).swapaxes(0, 1)
    # Every echo's two tones add up to 2f, so their spectra are convolved. Squares favour the peaks.
    sums = fft.irfft(fft.rfft(up**2) * fft.rfft(down**2), size)
    offset = wrapped(peak(sums) / size) / 2
    near = np.abs(fft.fftfreq(size, 1 / length)) <= 1
    lateness = length * (offset - wrapped(peak(up * near) / size))
    return Timing(apparent + rate * lateness, zeros, offset / rate, dc)


def confirm(head: Array, layout: Layout) -> tuple[Array, Array]:
    """Which located heads (frames, antennas, symbols) hold both chirps, and their offset.

    That is what `locate` left, in cycles a symbol, by maximum likelihood over both chirps.
    """
    length = layout.chirp_length
    cells = _dechirped(head, layout).reshape(len(head), 2, head.shape[1], -1, _CELL).sum(axis=-1)
    statistic = power(cells.sum(axis=-1)).sum(axis=2).min(axis=1) / length
    present = statistic > noise_threshold(head.shape[1], _FALSE_ALARMS)
    gap = np.zeros((*head.shape[:2], layout.header_length // _CELL), np.complex64)
    tones = np.concatenate([cells[:, 0], gap, cells[:, 1]], axis=-1)
    return present, frequency(tones, np.full(head.shape[:2], 2 * length), _CELL / length) / _CELL


def _dechirped(head: Array, layout: Layout) -> Array:
    """(frames, 2, antennas, L): each chirp, at unit power on each axis, times its conjugate."""
    chirps = head[..., : layout.chirp_length], head[..., layout.header.stop : layout.head_length]
    both = np.stack([chirps[0] * layout.chirp.conj(), chirps[1] * layout.chirp], axis=1)
    # The same axes must serve both chirps, or the phase between them would be lost.
    both = mixed(whitener(covariance(both).mean(axis=1))[:, None], both)
    return both / np.sqrt(energy(both) / layout.chirp_length + TINY)[..., None]
