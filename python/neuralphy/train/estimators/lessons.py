"""Moving channels to train on, under many patterns of known cells."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError, finite
from neuralphy.link.maths import TINY, power
from neuralphy.ofdm.estimators.time_frequency import (
    MAX_DOPPLER,
    TILE_CARRIERS,
    TILE_SYMBOLS,
    delay_band,
    tiles_of,
)
from neuralphy.ofdm.layout import Layout
from neuralphy.train.estimators.data import Syllabus
from neuralphy.train.estimators.spectra import Lesson

_SNR_RANGE_DB = -5.0, 45.0
_TILES = 12
_RAYS = 32
_STILL_SHARE = 0.2
_PILOT_SPACING, _PILOT_STEP = 13, 5
_CLOCK_SPREAD = 20e-6


class Simulated:
    """Lessons on the paths of `syllabus`, with Doppler shifts up to `doppler` cycles a symbol."""

    def __init__(
        self, syllabus: Syllabus, cp_len: int, doppler: float, rng: np.random.Generator
    ) -> None:
        self._syllabus, self._doppler, self._rng = syllabus, doppler, rng
        self._grid, self._cp_len = syllabus.grid, cp_len

    def __call__(self) -> Lesson:
        rng, grid = self._rng, self._grid
        symbols = 8 * int(rng.integers(2, TILE_SYMBOLS // 8 + 1))
        symbols = int(rng.integers(2, 16) if rng.random() < 0.2 else symbols)
        carriers = np.arange(grid.carriers[0], grid.carriers[-1] + 1)
        width = min(len(carriers), TILE_CARRIERS)
        width = int(rng.integers(width // 4, width) + 1 if rng.random() < 0.15 else width)
        carriers = carriers[rng.integers(len(carriers) - width + 1) :][:width]
        used = np.isin(carriers, grid.carriers)

        truth = self._channels(1 if rng.random() < 0.8 else 2, symbols, carriers)
        noise = (10 ** (-rng.uniform(*_SNR_RANGE_DB, _TILES) / 10)).astype(np.float32)
        scored = np.broadcast_to(used.astype(np.float32), (_TILES, symbols, width))
        sent = (scored * known_cells(_TILES, symbols, used, rng)).astype(np.complex64)
        received = truth + np.sqrt(noise)[:, None, None, None] * noise_like(truth, rng)
        tiles = tiles_of(received, sent, None, *delay_band(grid.fft_len, self._cp_len))
        return Lesson(tiles, truth, scored, noise)

    def _channels(self, antennas: int, symbols: int, carriers: Array) -> Array:
        """Complex64 (tiles, antennas, symbols, carriers), of unit mean power."""
        rng, fft_len = self._rng, self._grid.fft_len
        paths = self._syllabus.paths(_TILES, rng)
        largest = self._doppler * rng.random((_TILES, 1)) ** 1.5
        largest *= rng.random((_TILES, 1)) > _STILL_SHARE
        # Rays come from all around, as in Jakes' model, or from one side.
        arc = np.where(rng.random((_TILES, 1)) < 0.7, 1, rng.random((_TILES, 1)))
        angles = 2 * np.pi * (rng.random((_TILES, 1)) + arc * rng.random((_TILES, _RAYS)))
        shifts = largest * np.cos(angles) + rng.normal(0, 0.01, (_TILES, 1))

        # Each path is a sum of many rays, or of a few.
        shape = (_TILES, 1, _RAYS, paths.gains.shape[1])
        ranks = rng.random(shape).argsort(axis=2)
        rays = np.where(rng.random(_TILES) < 0.7, _RAYS, rng.integers(1, 4, _TILES))
        rays = rays[:, None, None, None]
        gains = phasors(rng.random((_TILES, antennas, *shape[2:]))) * (ranks < rays) / rays**0.5
        gains *= (
            paths.gains[:, None, None, :] / np.linalg.norm(paths.gains, axis=1)[:, None, None, None]
        )

        times = np.arange(symbols)[:, None]
        over_time = phasors(times * shifts[:, None, :])[:, None]
        delays = paths.delays - np.minimum(paths.delays.min(axis=1, keepdims=True) + 1, 0)
        over_carriers = phasors(delays[:, :, None] * (carriers / -fft_len))[:, None]
        channels = over_time @ (gains.astype(np.complex64) @ over_carriers)
        clocks = rng.normal(0, _CLOCK_SPREAD, (_TILES, 1, 1, 1)) * (1 + self._cp_len / fft_len)
        return channels * phasors((clocks * times).astype(np.float32) * carriers.astype(np.float32))


class Recorded:
    """Lessons on received frames: estimate from a few of a frame's cells, and predict the rest.

    Each of `frames` is its cells (antennas, symbols, fft_len), what was sent in them, and their
    noise power.
    """

    def __init__(
        self, frames: Sequence[tuple[Array, Array, float]], layout: Layout, rng: np.random.Generator
    ) -> None:
        self._frames, self._layout, self._rng = frames, layout, rng
        self._lengths = np.array([len(sent) for _, sent, _ in frames])

    def __call__(self) -> Lesson:
        rng, layout = self._rng, self._layout
        symbols = int(min(rng.choice(self._lengths), TILE_SYMBOLS))
        columns = np.arange(layout.used[0], layout.used[-1] + 1)
        columns = columns[rng.integers(max(len(columns) - TILE_CARRIERS, 0) + 1) :][:TILE_CARRIERS]
        parts = []
        for index in rng.choice(np.flatnonzero(self._lengths >= symbols), _TILES):
            cells, sent, noise = self._frames[index]
            rows = slice(first := rng.integers(len(sent) - symbols + 1), first + symbols)
            parts.append((rng.choice(cells)[rows, columns], sent[rows, columns], noise))
        cells, sent, n0 = map(np.array, zip(*parts, strict=True))

        # More noise teaches the SNRs below the recording's own.
        more = (n0 * (10 ** rng.uniform(0, 2, _TILES) - 1) + 1e-9).astype(np.float32)
        shown = known_cells(_TILES, symbols, np.isin(columns, layout.used), rng, whole=False)
        noisy = cells + np.sqrt(more)[:, None, None] * noise_like(cells, rng)
        tiles = tiles_of(
            noisy[:, None], sent * shown, None, *delay_band(layout.fft_len, layout.cp_len)
        )
        energy = power(sent)
        ls = cells * sent.conj() / (energy + TINY)
        return Lesson(tiles, ls[:, None], energy * ~shown, more)


def checked_doppler(doppler: float) -> float:
    if not 0 <= finite("the Doppler", doppler) <= MAX_DOPPLER:
        raise InputError(
            f"the Doppler must be from 0 to {MAX_DOPPLER:g} cycles a symbol, not {doppler:g}. "
            "It is the largest shift in Hz, times the seconds of a symbol with its prefix"
        )
    return float(doppler)


def known_cells(
    count: int, symbols: int, used: Array, rng: np.random.Generator, whole: bool = True
) -> Array:
    """Boolean (count, symbols, carriers): a head and moving pilots; or if `whole` at times all."""
    places = np.cumsum(used) + rng.integers(_PILOT_SPACING, size=(count, 1, 1))
    rows = np.arange(symbols)[:, None]
    pilots = (places - _PILOT_STEP * rows) % _PILOT_SPACING == 0
    head = rng.choice([0, 2, 8, 8, 8, *[symbols] * 2 * whole], (count, 1, 1))
    return (pilots | (rows < np.maximum(head, 2 * (symbols < 32)))) & used


def noise_like(cells: Array, rng: np.random.Generator) -> Array:
    """Complex64 noise of unit power."""
    return complex_normal(rng, cells.shape).astype(np.complex64)
