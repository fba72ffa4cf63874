"""The receiver's tracker and equaliser, for frames that come with their channel estimate."""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, phasors
from neuralphy.errors import InputError, integer
from neuralphy.link.combining import combine
from neuralphy.link.maths import TINY, energy, power
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation
from neuralphy.ofdm.grid import MAX_FFT_LEN
from neuralphy.ofdm.layout import CarrierSets, PilotSets, carrier_columns, pilot_cycle
from neuralphy.ofdm.reception.tracking import Tracker

STRETCH = 64
"""A frame gives the same result whole, and in pieces of this many symbols."""
_RATE_GAIN = 0.2
_RATE_SPREAD = 0.05  # What synchronisers leave of a carrier offset, in radians a symbol.
_CAUTION = 4  # The estimate's error on the pilots would otherwise pass for wander.
_HARMLESS = 0.002  # A phase error's power, over the squared margin of the outer points.
_MOST_PASSES = 4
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

    The pilots give the drift in phase and timing. Where they are absent, too noisy for `points`, or
    show that the phase wanders, decisions measure it again.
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
        self._first = first_symbol
        self._tracker = Tracker(allocation.fft_len, allocation.cp_len)
        self.channel = np.array(h, np.complex64, ndmin=2)
        """(frames, fft_len): `h`, turned to the phase and timing of the last symbol."""
        if self.channel.shape[1:] != (allocation.fft_len,):
            raise InputError(f"h must be (frames, {allocation.fft_len}), not {self.channel.shape}")
        self.channel[~np.isfinite(self.channel)] = 0
        floor = _QUIETEST * power(self.channel).max(axis=1, keepdims=True) + np.float32(1e-30)
        self._n0 = np.fmax(np.reshape(n0, (-1, 1)), floor).astype(np.float32)
        self._rate = np.zeros(len(self.channel))  # In cycles a symbol, where there are no pilots.
        weights, noise = combine(np.ones((1, 1, 1), "f"), self.channel[:, None], self._n0[:, None])
        self._inverse, self.noise = weights[:, None], noise
        """(frames, fft_len): the noise power of each equalised carrier, for soft demapping."""
        pilot_snr = (1 / self.noise) @ power(allocation.pilots).mean(axis=0)
        self._variance = 1 / (2 * pilot_snr + TINY)  # Of the phase that one symbol's pilots give.
        # A square QAM's corner lies √2 (√M - 1) margins from the centre.
        self._harmless = _HARMLESS / (2 * (points.m**0.5 - 1) ** 2)

    def process(self, symbols: Array, out: Array | None = None) -> Array:
        """Equalises each frame's next symbols, complex (frames, symbols, fft_len), into `out`."""
        step, cells = self._allocation.stretch, symbols.astype(np.complex64, copy=False)
        if not np.isfinite(energy(cells, 2)).all():
            cells = np.where(np.isfinite(cells), cells, np.complex64(0))
        out = np.empty_like(cells) if out is None else out
        for at in range(0, cells.shape[1], step):
            self._stretch(cells[:, at : at + step], out[:, at : at + step])
        return out

    def _stretch(self, symbols: Array, out: Array) -> None:
        pilots, is_data = self._allocation.cells(self._symbol, symbols.shape[1])
        if self._rate.any():
            self._turn(phasors(-self._rate)[:, None])
        channel, n0, columns = self.channel[:, None], self._n0, self._allocation.pilot_columns
        cells, has_pilots = symbols[:, None], self._allocation.stretch > 1
        plain = np.multiply(symbols, self._inverse, out=out)
        drift = self._tracker.after_estimate(cells, pilots[None], channel, _CAUTION * n0, columns)
        correction, middle = drift.correction[:, 0], self._allocation.fft_len // 2
        rows = np.flatnonzero(drift.wanders | (self._variance > self._harmless) | (not has_pilots))
        if has_pilots and self._symbol == self._first:
            correction[rows] *= self._to_prior(rows, drift.offset[rows], len(pilots))[..., None]
        for _ in range(_MOST_PASSES if has_pilots else 1):
            if not len(rows):
                break
            before = correction[rows]
            decided = self._points.modulate(self._points.decide((plain[rows] * before).ravel()))
            sent = np.where(is_data, decided.reshape(before.shape), pilots)
            again = self._tracker.after_estimate(cells[rows], sent, channel[rows], n0[rows])
            correction[rows] = after = again.correction[:, 0]
            if not pilots.any():
                self._rate += _RATE_GAIN * again.offset * self._tracker.symbol_len
            # Decisions lean toward the phase that they were made with, so go on while it moves.
            rows = rows[
                power(after[..., middle] - before[..., middle]).mean(axis=1) > self._harmless
            ]
        self._symbol += len(pilots)
        self._turn(correction[:, -1])
        plain *= correction

    def _turn(self, correction: Array) -> None:
        self.channel = self.channel * correction.conj()
        self._inverse = self._inverse * correction[:, None]

    def _to_prior(self, rows: Array, offsets: Array, count: int) -> Array:
        """Takes back the share of the pilots' carrier offset that is noise: (rows, count)."""
        variance = 3 * self._variance[rows] / count**2
        share = variance / (variance + _RATE_SPREAD**2)
        return phasors(
            np.outer(share * offsets * self._tracker.symbol_len, np.arange(1, count + 1))
        )


def plane_points(modem: ModelLike) -> Constellation:
    """The points of `modem`, checked to put each symbol on one carrier."""
    resolved = resolve(modem, "modem")
    if resolved.samples_per_symbol != 1:
        raise InputError(
            f"the equaliser needs N = 1 or 2, and {resolved.name} has N = {resolved.n}"
        )
    return Constellation(resolved.points)
