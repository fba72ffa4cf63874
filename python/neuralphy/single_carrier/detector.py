"""Finds up-chirps in a stream.

A frequency offset only moves a chirp's correlation peak, so one filter for each layout finds
frames at any offset. The statistic is the peak's power over the mean power under the chirp, summed
over whitened antennas. In noise each antenna adds 1 on average, at any gain.
"""

import functools

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.link.history import History
from neuralphy.link.maths import TINY, energy, power
from neuralphy.link.parallel import in_parallel
from neuralphy.link.whitening import covariance, whitener
from neuralphy.single_carrier.estimation import noise_threshold
from neuralphy.single_carrier.layout import LAYOUTS, Layout
from neuralphy.single_carrier.matched_filter import Band
from neuralphy.single_carrier.pulse import Pulse

_FALSE_ALARMS = 3e-6  # For each half symbol. The down-chirp then has to confirm a peak.
_CELL = 8  # Power is summed over cells of this many symbols.
_SEGMENT = 32
_SAME_FRAME = 32  # Peaks this many symbols apart are one frame's echoes.
_SIZES = 1024, 2048, 4096
_BLOCKS_AT_ONCE = 4
_RESOLUTION = 1e-9  # Power this far below a block's mean is the FFT's rounding.

_Hits = tuple[Array, Array]
"""Where chirps end, in samples, and their statistics."""


class Detector:
    """`position` is the sample up to which the ends of chirps have been looked for."""

    def __init__(self, pulse: Pulse, antennas: int) -> None:
        self.position = 0
        self._pulse = pulse
        self._threshold = noise_threshold(antennas, _FALSE_ALARMS)
        self._guard = _CELL * -(-pulse.span // _CELL)
        self._lead = max(layout.chirp_length for layout in LAYOUTS) + _CELL + self._guard
        self.lookback = (self._lead + 2 * _SAME_FRAME) * pulse.samples_per_symbol
        """How far before `position` a frame that is not yet reported may start."""
        self._open = {layout: (np.empty(0), np.empty(0)) for layout in LAYOUTS}

    def scan(self, history: History) -> dict[Layout, Array]:
        """For each layout, where the first symbol of each newly found chirp seems to peak."""
        rate = self._pulse.samples_per_symbol
        symbols = ((history.end - self.position) // rate - self._guard) // _CELL * _CELL
        # No frame is so short that it could end while these wait.
        if symbols < LAYOUTS[0].chirp_length:
            return {}
        overlap = self._lead + self._guard
        most = _BLOCKS_AT_ONCE * (_SIZES[-1] - overlap)
        stretches = [
            (self.position + first * rate, min(most, symbols - first))
            for first in range(0, symbols, most)
        ]
        hits = in_parallel(lambda stretch: self._search(history, *stretch), stretches)
        self.position += symbols * rate
        return {layout: self._peaks(layout, [part[layout] for part in hits]) for layout in LAYOUTS}

    def _search(self, history: History, start: int, count: int) -> dict[Layout, _Hits]:
        """The chirps that end within `count` symbols from the sample `start`."""
        rate, overlap = self._pulse.samples_per_symbol, self._lead + self._guard
        size = next((size for size in _SIZES if size - overlap >= count), _SIZES[-1])
        band, filters = _filters(self._pulse, size)
        hop = size - overlap
        starts = start + rate * (np.arange(0, count, hop) - self._lead)
        spectra = _spectra(history, starts, band)
        if spectra.shape[1] > 1:
            spectra = whitener(covariance(spectra)) @ spectra
        symbols = band.sampled(spectra).reshape(*spectra.shape[:2], -1, _CELL)
        totals = np.cumsum(energy(symbols), axis=-1, dtype=np.float64)
        floor = _RESOLUTION * totals[..., -1:].max(axis=1, keepdims=True) + TINY
        first, last = self._lead // _CELL, (self._lead + hop) // _CELL

        found = {}
        for layout, response in zip(LAYOUTS, filters, strict=True):
            cells = layout.chirp_length // _CELL + 1
            under = totals[..., first:last] - totals[..., first - cells : last - cells] + floor
            output = band.sampled(spectra * response, 2)[..., 2 * self._lead : -2 * self._guard]
            ratios = power(output).reshape(*under.shape, 2 * _CELL)
            ratios *= (cells * _CELL / under).astype(np.float32)[..., None]
            statistic = functools.reduce(np.add, ratios.swapaxes(0, 1)).reshape(-1)[: 2 * count]
            halves = np.flatnonzero(statistic > self._threshold)
            found[layout] = start + halves * (rate / 2), statistic[halves]
        return found

    def _peaks(self, layout: Layout, hits: list[_Hits]) -> Array:
        """The strongest of each cluster of hits, once no more can join it."""
        ends, statistics = map(np.concatenate, zip(self._open[layout], *hits, strict=True))
        if not len(ends):
            return ends
        rate = self._pulse.samples_per_symbol
        clusters = np.cumsum(np.diff(ends, prepend=-np.inf) > _SAME_FRAME * rate)
        best = np.lexsort((-statistics, clusters))[np.flatnonzero(np.diff(clusters, prepend=0))]
        closed = ends[best] + _SAME_FRAME * rate < self.position
        self._open[layout] = ends[best[~closed]], statistics[best[~closed]]
        return ends[best[closed]] - (layout.chirp_length - 1) * rate


def _spectra(history: History, starts: Array, band: Band) -> Array:
    """The filtered blocks (blocks, antennas, bins), without DC.

    DC is the mean of the segments, weighted by their quietness. A plain mean would hold enough of
    a strong frame to hide a weak one.
    """
    blocks, rate = history.rows(starts, band.samples), band.samples // band.size
    segments = np.ascontiguousarray(blocks[..., ::rate]).reshape(*blocks.shape[:2], -1, _SEGMENT)
    means = segments @ np.full(_SEGMENT, 1 / _SEGMENT, np.complex64)
    firsts = starts[:, None, None] + np.arange(0, band.samples, _SEGMENT * rate)
    exists = (firsts >= 0) & (firsts + _SEGMENT * rate <= history.end)
    spreads = energy(segments - means[..., None]).astype(np.float64)
    # A stuck converter or a filled gap is quiet too, but says nothing of the DC around it.
    weights = exists * ((spreads > _RESOLUTION * power(means)) / (spreads + TINY) + TINY)
    dc = (weights * means).sum(axis=-1) / (weights.sum(axis=-1) + TINY**2)
    for row, start in enumerate(starts.tolist()):
        blocks[row, :, : max(-start, 0)] = blocks[row, :, history.end - start :] = dc[row, :, None]
    spectra = band.filtered(blocks)
    spectra[..., band.half] -= dc * (band.samples * band.response[band.half])
    return spectra


@functools.lru_cache(16)
def _filters(pulse: Pulse, size: int) -> tuple[Band, list[Array]]:
    """Each layout's chirp filter, which peaks at the chirp's end and keeps the power of noise."""
    band, filters = Band(pulse, size), []
    for layout in LAYOUTS:
        response = fft.fft(layout.chirp[::-1].conj(), size).take(band.bins.astype(int), mode="wrap")
        filters.append(response * np.float32(2 / np.sqrt(layout.chirp_length)))
    return band, filters
