"""Least squares and the coarse carrier offset from one or two sync symbols."""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ramps
from neuralphy.errors import InputError, integer
from neuralphy.ofdm.grid import Grid

_ENOUGH_SILENT, _FEWEST_SILENT = 12, 4


class Preamble:
    """The sync symbols of `digital.ofdm_chanest_vcvc`, with its arguments and its conventions."""

    def __init__(
        self,
        sync_symbol1: ArrayLike,
        sync_symbol2: ArrayLike = (),
        max_carr_offset: int = -1,
        force_one_sync_symbol: bool = False,
    ) -> None:
        first, second = (
            known_symbols("sync_symbol1", sync_symbol1),
            known_symbols("sync_symbol2", sync_symbol2),
        )
        if len(second) not in (0, len(first)):
            raise InputError(f"the sync symbols have {len(first)} and {len(second)} carriers")
        self.words = np.array(
            [first] if force_one_sync_symbol or not len(second) else [first, second]
        )
        fft_len, pilots = len(first), np.flatnonzero(self.words[-1])
        if len(pilots) < 2:
            raise InputError("the last sync symbol needs two or more carriers that are not zero")
        carriers = np.flatnonzero(second)
        if not len(second) and pilots[1] > pilots[0] + 1:
            carriers = np.arange(pilots[0], min(pilots[-1] + 2, fft_len))
        self.grid = Grid(fft_len, pilots - fft_len // 2, carriers - fft_len // 2)
        self._inverse = 1 / self.words[-1][pilots]
        self.noise_gain = float(np.mean(np.abs(self._inverse) ** 2))
        """The noise power of `ls` over that of the symbols."""
        empty = (self.words == 0) & (np.arange(fft_len) != fft_len // 2)
        inside = empty & np.isin(np.arange(fft_len), self.grid.carrier_index)
        # A radio's filters take noise from the guard carriers, so those are the second choice.
        self._silent = np.nonzero(inside if inside.sum() >= _ENOUGH_SILENT else empty)

        reach = integer("max_carr_offset", max_carr_offset, -1, 1 << 30)
        edges = self.grid.carrier_index[[0, -1]]
        offsets = np.arange(-edges[0], fft_len - edges[1])
        self._offsets = offsets[(offsets % 2 == 0) & ((abs(offsets) <= reach) | (reach == -1))]
        if len(self.words) == 2:
            pattern = np.divide(first, second, out=np.zeros_like(first), where=second != 0)
        else:
            pattern = _steps(first) * (first != 0) * (np.roll(first, -2) != 0)
        self._patterns = np.stack([np.roll(pattern, offset) for offset in self._offsets], axis=1)

    def measure(self, symbols: Array) -> tuple[Array, Array]:
        """`ls` (frames, fft_len) and the offset in carriers, from (frames, words, fft_len).

        `ls` is moved back by the offset. Two words are compared as Schmidl and Cox do.
        """
        wide = symbols.astype(complex)
        seen = wide[:, 0].conj() * wide[:, 1] if len(self.words) == 2 else _steps(wide[:, 0])
        scores = np.abs(seen @ self._patterns)
        offsets = np.where(scores.max(axis=1) > 0, self._offsets[scores.argmax(axis=1)], 0)
        pilots = self.grid.pilot_index
        ls = np.zeros((len(symbols), self.grid.fft_len), np.complex64)
        received = np.take_along_axis(symbols[:, -1], pilots + offsets[:, None], axis=1)
        ls[:, pilots] = received * self._inverse
        return ls, offsets

    def noise(self, symbols: Array, offsets: Array) -> Array | None:
        """Each frame's power on the carriers that the words leave empty, if it has enough.

        Unlike an estimate from `ls`, this cannot mistake a late echo for noise.
        """
        words, columns = self._silent
        if len(columns) < _FEWEST_SILENT:
            return None
        columns = (columns + offsets[:, None]) % self.grid.fft_len
        empty = symbols[np.arange(len(symbols))[:, None], words, columns]
        return np.mean(np.square(np.abs(empty), dtype=float), axis=1)

    def centring(self, ls: Array) -> Array | None:
        """Responses that bring each frame's mean delay among those that estimators expect.

        Stock's synchroniser puts the FFT window anywhere in a prefix whose length is not known
        here. It is None if no frame needs it.
        """
        pilots, size = self.grid.pilot_index, self.grid.fft_len
        step = int(np.diff(pilots).min())
        turns = np.einsum("fk,fk->f", ls[:, :-step], ls[:, step:].conj(), dtype=complex)
        delays = np.angle(turns) * (size / (2 * np.pi * step))
        early, late = self.grid.delay_window()
        excess = np.where((delays < early / 2) | (delays > 0.7 * late), delays - late / 4, 0)
        return ramps(-excess[:, None], np.arange(size) - size // 2, size) if excess.any() else None


def known_symbols(name: str, values: ArrayLike) -> Array:
    """A flat list of finite numbers, as complex64."""
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iufc" or not np.isfinite(array).all():
        raise InputError(f"{name} must be a list of finite numbers")
    return array.astype(np.complex64)


def _steps(symbols: Array) -> Array:
    """The squared step from each carrier to the next but one; a channel hardly alters it."""
    return np.abs(symbols - np.roll(symbols, -2, axis=-1)) ** 2
