"""Moving channels to train on, under many patterns of known cells."""

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError, finite
from neuralphy.ofdm.estimators.time_frequency import (
    MAX_DOPPLER,
    TILE_CARRIERS,
    TILE_SYMBOLS,
    delay_band,
    tiles_of,
)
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
        symbols = 8 * rng.integers(2, TILE_SYMBOLS // 8 + 1)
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


def checked_doppler(doppler: float) -> float:
    if not 0 <= finite("the Doppler", doppler) <= MAX_DOPPLER:
        raise InputError(
            f"the Doppler must be from 0 to {MAX_DOPPLER:g} cycles a symbol, not {doppler:g}. "
            "It is the largest shift in Hz, times the seconds of a symbol with its prefix"
        )
    return float(doppler)


def known_cells(count: int, symbols: int, used: Array, rng: np.random.Generator) -> Array:
    """Boolean (count, symbols, carriers): a head and moving pilots, or all, as after decoding."""
    places = np.cumsum(used) + rng.integers(_PILOT_SPACING, size=(count, 1, 1))
    rows = np.arange(symbols)[:, None]
    pilots = (places - _PILOT_STEP * rows) % _PILOT_SPACING == 0
    head = rng.choice([0, 2, 8, 8, 8, symbols, symbols], (count, 1, 1))
    return (pilots | (rows < np.maximum(head, 2 * (symbols < 32)))) & used


def noise_like(cells: Array, rng: np.random.Generator) -> Array:
    """Complex64 noise of unit power."""
    return complex_normal(rng, cells.shape).astype(np.complex64)
