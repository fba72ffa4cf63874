"""The receiver's tracker and equaliser, for frames that come with their channel estimate."""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, phasors
from neuralphy.errors import InputError, integer
from neuralphy.link.combining import combine
from neuralphy.link.maths import power
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation
from neuralphy.ofdm.grid import MAX_FFT_LEN
from neuralphy.ofdm.layout import CarrierSets, PilotSets, carrier_columns, pilot_cycle
from neuralphy.ofdm.reception.tracking import Tracker

STRETCH = 64
"""A frame gives the same result whole, and in pieces of this many symbols."""
_RATE_GAIN = 0.2
_QUIETEST = 1e-7  # Of the channel's power. A noiseless frame would weigh carriers by 0 over 0.


class Allocation:
    """Which cells hold pilots and which data, by the rules of GNU Radio's equalisers.

    They ask less than a transmitter does: a carrier of any set of `occupied_carriers` holds data in
    every symbol where it is no pilot, and with no set all carriers do.
    """

    def __init__(
        self,
        fft_len: int,
        cp_len: int,
        occupied_carriers: CarrierSets,
        pilot_carriers: CarrierSets,
        pilot_symbols: PilotSets,
    ) -> None:
        self.fft_len = size = integer("fft_len", fft_len, 2, MAX_FFT_LEN)
        self.cp_len = integer("cp_len", cp_len, 0, size)
        self._occupied = np.zeros(size, bool)
        sets = occupied_carriers if len(occupied_carriers) else [range(size)]
        for columns in carrier_columns("occupied_carriers", sets, size):
            self._occupied[columns] = True
        if not len(pilot_carriers):
            pilot_carriers = pilot_symbols = ((),)
        pilots = carrier_columns("pilot_carriers", pilot_carriers, size)
        self.pilots = pilot_cycle(pilots, pilot_symbols, size)
        """Complex64 (cycle, fft_len)."""
        self.pilot_columns = np.flatnonzero(self.pilots.any(axis=0))
        self.used = np.union1d(self.pilot_columns, np.flatnonzero(self._occupied))
        # Without pilots the phase must not get far before decisions measure it.
        self.stretch = STRETCH if self.pilots.any(axis=1).all() else 1
        """How many symbols are tracked together."""

    def cells(self, first: int, count: int) -> tuple[Array, Array]:
        """The pilots of some symbols, and which of their cells hold data: (count, fft_len)."""
        pilots = self.pilots[np.arange(first, first + count) % len(self.pilots)]
        return pilots, self._occupied & (pilots == 0)


class Equaliser:
    """Equalises a batch of frames, a stretch of symbols at a time.

    `h` is complex (frames, fft_len), and `n0` the noise power of the symbols: one value, or one a
    frame. `first_symbol` counts from the sync words, and selects the sets of `allocation`.

    The pilots give the drift in phase and timing. Where they are absent, or show that the phase
    wanders, decisions on `points` measure it again.
    """

    def __init__(
        self,
        allocation: Allocation,
        points: Constellation,
        h: ArrayLike,
        n0: ArrayLike,
        first_symbol: int = 0,
    ) -> None:
        self._allocation, self._points, self._symbol = allocation, points, first_symbol
        self._tracker = Tracker(allocation.fft_len, allocation.cp_len)
        self.channel = np.array(h, np.complex64, ndmin=2)
        """(frames, fft_len): `h`, turned to the phase and timing of the last symbol."""
        if self.channel.shape[1:] != (allocation.fft_len,):
            raise InputError(f"h must be (frames, {allocation.fft_len}), not {self.channel.shape}")
        self.channel[~np.isfinite(self.channel)] = 0
        floor = _QUIETEST * power(self.channel).max(axis=1, keepdims=True) + np.float32(1e-30)
        self._n0 = np.fmax(np.reshape(n0, (-1, 1)), floor).astype(np.float32)
        self._rate = np.zeros(len(self.channel))  # In cycles a symbol, where there are no pilots.
        self.noise = combine(self.channel[:, None], self.channel[:, None], self._n0[:, None])[1]
        """(frames, fft_len): the noise power of each equalised carrier, for soft demapping."""

    def process(self, symbols: Array) -> Array:
        """The next symbols of each frame, complex (frames, symbols, fft_len), equalised."""
        step, cells = self._allocation.stretch, symbols.astype(np.complex64, copy=False)
        if not np.isfinite(cells.view(np.float32).sum()):
            cells = np.where(np.isfinite(cells), cells, np.complex64(0))
        parts = [self._stretch(cells[:, at : at + step]) for at in range(0, cells.shape[1], step)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _stretch(self, symbols: Array) -> Array:
        pilots, is_data = self._allocation.cells(self._symbol, symbols.shape[1])
        self._symbol += symbols.shape[1]
        self.channel = self.channel * phasors(self._rate)[:, None]
        channel, n0, columns = self.channel[:, None], self._n0, self._allocation.pilot_columns
        cells = symbols[:, None]
        plain = combine(cells, channel[:, :, None], n0[:, :, None, None])[0]
        drift = self._tracker.after_estimate(cells, pilots[None], channel, n0, columns)
        correction = drift.correction[:, 0]
        rows = np.flatnonzero(drift.wanders | (self._allocation.stretch == 1))
        if len(rows):
            labels = self._points.decide((plain[rows] * correction[rows]).ravel())
            sent = np.where(
                is_data, self._points.modulate(labels).reshape(-1, *is_data.shape), pilots
            )
            again = self._tracker.after_estimate(cells[rows], sent, channel[rows], n0[rows])
            correction[rows] = again.correction[:, 0]
            if not pilots.any():
                self._rate += _RATE_GAIN * again.offset * self._tracker.symbol_len
        self.channel = self.channel * correction[:, -1].conj()
        plain *= correction
        return plain


def plane_points(modem: ModelLike) -> Constellation:
    """The points of `modem`, checked to put each symbol on one carrier."""
    resolved = resolve(modem, "modem")
    if resolved.samples_per_symbol != 1:
        raise InputError(
            f"the equaliser needs N = 1 or 2, and {resolved.name} has N = {resolved.n}"
        )
    return Constellation(resolved.points)
