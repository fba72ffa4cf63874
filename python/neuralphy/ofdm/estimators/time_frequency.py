"""Estimating a moving channel over a whole frame, in time and frequency together."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.link.maths import TINY, power
from neuralphy.models import Network
from neuralphy.ofdm.estimators.axes import Stretch, axis, stretches
from neuralphy.ofdm.estimators.spectra import inferred, survey
from neuralphy.ofdm.estimators.wiener import Filter, Fit, Tiles
from neuralphy.ofdm.layout import Layout

MAX_DOPPLER = 0.0625
"""The largest shift from the mean that is followed, in cycles a symbol."""
TILE_SYMBOLS, TILE_CARRIERS = 160, 64
_MARGIN_SYMBOLS, _MARGIN_CARRIERS = 10, 6
_BATCH_CELLS = 1 << 17  # Tiles are estimated together up to this size, which stays in cache.
_SHORTEST_AVERAGE = 6


@dataclass(frozen=True)
class ChannelEstimate:
    channel: Array
    """Complex64 (frames, antennas, symbols, fft_len). Zero beyond the band and the frame."""
    error: Array
    """The variance of `channel`, in the same shape."""
    noise: Array
    """(frames, antennas): the noise power of a cell."""
    modes: Array
    """(frames, bands, carriers, rank): U, where U Uᴴ is the correlation over a band's carriers."""


class _Tile(NamedTuple):
    frame: int
    symbols: Stretch
    band: int


class TimeFrequencyEstimator(ABC):
    """Estimates the channel on every cell, from whatever is known of what was sent.

    A frame is cut into overlapping tiles of up to 160 symbols by 64 carriers, so time and memory
    grow linearly. Paths may lie from 1/8 of a prefix early to 1/5 beyond it. A carrier offset of
    up to 0.07 cycles a symbol is found and becomes part of the channel.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        first, last = layout.used[[0, -1]].tolist()
        self.bands = stretches(first, last + 1, TILE_CARRIERS, _MARGIN_CARRIERS)
        """The tiles' columns."""
        self._width = self.bands[0].read.stop - self.bands[0].read.start
        self._delay_width, self._delay_centre = delay_band(layout.fft_len, layout.cp_len)

    def estimate(
        self,
        cells: Array,
        mean: Array,
        variance: Array | None = None,
        symbols: ArrayLike | None = None,
    ) -> ChannelEstimate:
        """The channel under `cells`, complex (frames, antennas, symbols, fft_len), centred.

        `mean` and `variance`, (frames, symbols, fft_len), describe what was sent. A known cell has
        no variance, and an unknown one a mean of zero. Soft symbols are posteriors, for with them
        this is a step of expectation-maximisation. `symbols` is each frame's length.
        """
        lengths = self._checked_lengths(cells, mean, variance, symbols)
        channel, error = np.zeros(cells.shape, np.complex64), np.zeros(cells.shape, np.float32)
        noise, known = np.zeros((2, *cells.shape[:2]), np.float32)
        shape = axis(self._width, self._delay_width).basis.shape
        modes = np.zeros((len(cells), len(self.bands), *shape), np.complex64)
        for length, places in self._batches(lengths, cells.shape[1]):
            tiles = self._gathered(cells, mean, variance, length, places)
            found = self._estimate(tiles)
            for index, (frame, rows, band) in enumerate(places):
                columns, modes[frame, band] = self.bands[band], found.modes[index]
                inner = index, slice(None), rows.inner, columns.inner
                channel[frame, :, rows.kept, columns.kept] = found.channel[inner]
                error[frame, :, rows.kept, columns.kept] = found.error[inner]
            frames = [place.frame for place in places]
            np.add.at(noise, frames, found.noise * tiles.known)
            np.add.at(known, frames, tiles.known)
        return ChannelEstimate(channel, error, noise / (known + TINY), modes)

    @abstractmethod
    def _estimate(self, tiles: Tiles) -> ChannelEstimate:
        """The estimate, with tiles in place of frames."""

    def _batches(self, lengths: Array, antennas: int) -> Iterator[tuple[int, list[_Tile]]]:
        """Tiles that are padded to one length in symbols, and that length."""
        alike = defaultdict[int, list[_Tile]](list)
        for frame in np.flatnonzero(lengths).tolist():
            for rows in stretches(0, int(lengths[frame]), TILE_SYMBOLS, _MARGIN_SYMBOLS):
                length = rows.read.stop - rows.read.start
                length += -length % min(1 << max(length.bit_length() - 4, 0), 8)
                alike[length] += [_Tile(frame, rows, band) for band in range(len(self.bands))]
        for length, places in alike.items():
            size = max(_BATCH_CELLS // (max(length, 48) * TILE_CARRIERS * antennas), 1)
            for start in range(0, len(places), size):
                yield length, places[start : start + size]

    def _gathered(
        self, cells: Array, mean: Array, variance: Array | None, length: int, places: list[_Tile]
    ) -> Tiles:
        width = self._width
        received = np.zeros((len(places), cells.shape[1], length, width), np.complex64)
        sent = np.zeros((len(places), length, width), np.complex64)
        doubt = None if variance is None else np.zeros(sent.shape, np.float32)
        for index, (frame, (rows, _), band) in enumerate(places):
            count, columns = rows.stop - rows.start, self.bands[band].read
            received[index, :, :count] = cells[frame, :, rows, columns]
            sent[index, :count] = mean[frame, rows, columns]
            if doubt is not None and variance is not None:
                doubt[index, :count] = variance[frame, rows, columns]
        return tiles_of(received, sent, doubt, self._delay_width, self._delay_centre)

    def _checked_lengths(
        self, cells: Array, mean: Array, variance: Array | None, symbols: ArrayLike | None
    ) -> Array:
        size = self.layout.fft_len
        if cells.ndim != 4 or cells.shape[3] != size:
            raise InputError(
                f"cells must be (frames, antennas, symbols, {size}), not {cells.shape}"
            )
        shape = cells.shape[:1] + cells.shape[2:]
        for name, values in ("mean", mean), ("variance", variance):
            if values is not None and values.shape != shape:
                raise InputError(f"{name} must have the shape {shape}, not {values.shape}")
        lengths = np.asarray(shape[1] if symbols is None else symbols)
        if lengths.dtype.kind not in "iu" or lengths.shape not in ((), shape[:1]):
            raise InputError(f"symbols must be a whole number for each of {shape[0]} frames")
        if ((lengths < 0) | (lengths > shape[1])).any():
            raise InputError(f"a frame's length must be from 0 to {shape[1]} symbols")
        return np.broadcast_to(lengths, shape[:1])


class LearnedWiener(TimeFrequencyEstimator):
    """A Wiener filter whose Doppler spectrum and delay profile a network infers for each tile.

    1. A fit with flat spectra measures the noise, and gives a delay-Doppler periodogram.
    2. `network` turns each bin of the periodogram, seen among its neighbours, into a power.
    3. The Wiener filter for those powers gives the channel and its error.

    The network slides along both axes in units of their resolution, so it serves every layout.
    """

    def __init__(self, layout: Layout, network: Network) -> None:
        super().__init__(layout)
        self.network = network

    def _estimate(self, tiles: Tiles) -> ChannelEstimate:
        first = survey(tiles)
        doppler, delay = inferred(self.network, first)
        roots = tiles.time.root(doppler), tiles.frequency.root(delay)
        return _result(Filter(tiles, roots).fit(first.next_ridge))


class FixedWiener(TimeFrequencyEstimator):
    """A Wiener filter for flat spectra over the prefix and over shifts up to `doppler`.

    It measures the noise, and nothing else.
    """

    def __init__(self, layout: Layout, doppler: float = 0.045) -> None:
        super().__init__(layout)
        self.doppler = doppler

    def _estimate(self, tiles: Tiles) -> ChannelEstimate:
        inside = np.abs(tiles.time.rates) <= self.doppler + 1e-9
        roots = tiles.time.root(inside[None] / inside.sum()), tiles.frequency.flat
        return _result(Filter(tiles, roots).fit(survey(tiles).next_ridge))


class LocalLeastSquares(TimeFrequencyEstimator):
    """Least squares on each carrier, under a triangular window that reaches its next known cell.

    With pilots alone that joins them by straight lines.
    """

    def _estimate(self, tiles: Tiles) -> ChannelEstimate:
        first = survey(tiles)
        noise = first.noise * tiles.power
        places = np.arange(tiles.time.length, dtype=np.float32)
        per_symbol = np.median(np.count_nonzero(tiles.weights, axis=2), axis=1)
        reach = np.maximum(tiles.frequency.length // np.maximum(per_symbol, 1), _SHORTEST_AVERAGE)
        distances = np.abs(np.subtract.outer(places, places)) / reach[:, None, None]
        window = np.maximum(1 - distances, 1e-6).astype(np.float32)[:, None]
        weights = tiles.weights[:, None]
        inverse = 1 / (window @ weights + 1e-12)
        error = noise[:, :, None, None] * (window**2 @ weights * inverse * inverse)
        return ChannelEstimate(window @ tiles.matched * inverse, error, noise, first.delay_modes)


def delay_band(fft_len: int, cp_len: int) -> tuple[float, float]:
    """The width and the centre, in cycles a carrier, of the delays that are allowed for."""
    early, late = -max(cp_len / 8, 2), max(1.2 * cp_len, 2)
    return min((late - early) / fft_len, 1), -(early + late) / 2 / fft_len


def tiles_of(
    received: Array, mean: Array, variance: Array | None, width: float, centre: float
) -> Tiles:
    """`Tiles` for cells of one shape, with delays in the `delay_band` (`width`, `centre`)."""
    weights = power(mean)
    known = weights > 0
    if variance is not None:
        weights += variance * known
    received = received * known[:, None]
    parts = received.view(np.float32)
    energy = np.einsum("task,task->ta", parts, parts)
    spoilt = ~np.isfinite(energy)
    received[spoilt], energy[spoilt] = 0, 0
    received *= mean.conj()[:, None]
    _, symbols, carriers = mean.shape
    time, frequency = axis(symbols, 2 * MAX_DOPPLER), axis(carriers, width)
    return Tiles(received, weights, energy, time, frequency, centre)


def _result(fit: Fit) -> ChannelEstimate:
    noise = fit.noise * fit.filter.tiles.power
    return ChannelEstimate(fit.channel(), fit.error(), noise, fit.delay_modes)
