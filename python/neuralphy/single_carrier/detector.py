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
from neuralphy.single_carrier.estimation import covariance, noise_threshold, whitener
from neuralphy.single_carrier.layout import LAYOUTS, Layout
from neuralphy.single_carrier.matched_filter import Band
from neuralphy.single_carrier.pulse import Pulse

_FALSE_ALARMS = 3e-6  # For each half symbol. The down-chirp then has to confirm a peak.
_CELL = 8  # Power is summed over cells of this many symbols.
_SAME_FRAME = 32  # Peaks this many symbols apart are one frame's echoes.
_SIZES = 1024, 2048, 4096
_BLOCKS_AT_ONCE = 4
_RESOLUTION = 1e-9  # Power this far below a block's mean is the FFT's rounding.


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
        hits = {layout: [self._open[layout]] for layout in LAYOUTS}
        while symbols:
            overlap = self._lead + self._guard
            size = next((size for size in _SIZES if size - overlap >= symbols), _SIZES[-1])
            count = min(symbols, _BLOCKS_AT_ONCE * (size - overlap))
            for layout, found in self._search(history, size, count).items():
                hits[layout].append(found)
            self.position += count * rate
            symbols -= count
        return {layout: self._peaks(layout, hits[layout]) for layout in LAYOUTS}

    def _search(self, history: History, size: int, count: int) -> dict[Layout, tuple[Array, Array]]:
        """The position and the statistic of each chirp's end among the next `count` symbols."""
        band, filters = _filters(self._pulse, size)
        hop = size - self._lead - self._guard
        spectra = band.filtered(self._blocks(history, band, hop, count))
        spectra[..., band.half] = 0  # DC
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
            ends = self.position + halves * (self._pulse.samples_per_symbol / 2)
            found[layout] = ends, statistic[halves]
        return found

    def _blocks(self, history: History, band: Band, hop: int, count: int) -> Array:
        """Overlapping blocks of samples: (blocks, antennas, samples)."""
        rate = self._pulse.samples_per_symbol
        starts = self.position + rate * (np.arange(0, count, hop) - self._lead)
        blocks = history.rows(starts, band.samples)
        # Beyond the stream's ends stands its mean, since zeros would turn DC into a step.
        for row in {0, len(starts) - 1}:
            begin, end = max(-starts[row], 0), history.end - starts[row]
            if begin or end < band.samples:
                mean = blocks[row, :, begin:end].mean(axis=-1, keepdims=True)
                blocks[row, :, :begin] = blocks[row, :, end:] = mean
        return blocks

    def _peaks(self, layout: Layout, hits: list[tuple[Array, Array]]) -> Array:
        """The strongest of each cluster of hits, once no more can join it."""
        ends, statistics = map(np.concatenate, zip(*hits, strict=True))
        if not len(ends):
            return ends
        rate = self._pulse.samples_per_symbol
        clusters = np.cumsum(np.diff(ends, prepend=-np.inf) > _SAME_FRAME * rate)
        best = np.lexsort((-statistics, clusters))[np.flatnonzero(np.diff(clusters, prepend=0))]
        closed = ends[best] + _SAME_FRAME * rate < self.position
        self._open[layout] = ends[best[~closed]], statistics[best[~closed]]
        return ends[best[closed]] - (layout.chirp_length - 1) * rate


@functools.lru_cache(16)
def _filters(pulse: Pulse, size: int) -> tuple[Band, list[Array]]:
    """Each layout's chirp filter, which peaks at the chirp's end and keeps the power of noise."""
    band, filters = Band(pulse, size), []
    for layout in LAYOUTS:
        response = fft.fft(layout.chirp[::-1].conj(), size).take(band.bins.astype(int), mode="wrap")
        filters.append(response * np.float32(2 / np.sqrt(layout.chirp_length)))
    return band, filters
