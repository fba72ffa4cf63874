"""An equaliser that keeps the channel estimate, and tracks only what drifts: phase and timing."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.channels.base import phasor
from neuralphy.errors import InputError
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Modem
from neuralphy.ofdm.layout import Layout

UNKNOWN = np.float32(1e30)
"""The noise power of a carrier that holds no information. Its LLRs come out as zero."""

# What is expected of the phase, as standard deviations in radians.
_START, _RATE, _JITTER = 0.05, 0.05, 0.015  # At first; a symbol, steadily; a symbol, at random.
_TILT = 0.05  # From the centre of the band to its edge, in one stretch.
_PASSES = 2


class Equaliser:
    """Equalises a batch of frames, a stretch of symbols at a time.

    `h` is complex (frames, fft_len), and `n0` the noise power of the symbols: one value, or one a
    frame. `first_symbol` counts from the sync words, and selects the sets of `layout`.

    In each stretch the pilots, and then the decisions, give each symbol a raw phase. Those are
    smoothed as far as their noise calls for, and their trend predicts the next stretch.
    """

    def __init__(
        self, layout: Layout, modem: ModelLike, h: ArrayLike, n0: ArrayLike, first_symbol: int = 0
    ) -> None:
        self._layout, self._modem, self._symbol = layout, plane_modem(modem), first_symbol
        taps = np.array(h, complex, ndmin=2)
        if taps.shape[1:] != (layout.fft_len,):
            raise InputError(f"h must have the shape (frames, {layout.fft_len}), not {taps.shape}")
        taps[~np.isfinite(taps)] = 0
        power = taps.real**2 + taps.imag**2
        # Without a floor, a noiseless frame would weigh its carriers by zero over zero.
        level = np.fmax(np.reshape(n0, (-1, 1)), 1e-12 * power.max(axis=1, keepdims=True) + 1e-300)
        self._taps, self._snr = taps, (power / level).astype(np.float32)
        self._inverse = (taps.conj() / np.where(power > 0, power, np.inf)).astype(np.complex64)
        self._phase, self._rate, self._tilt = np.zeros((3, len(taps), 1), np.float32)
        self._places = (2 * layout.carriers / layout.fft_len).astype(np.float32)
        self.noise = 1 / np.maximum(self._snr, 1 / UNKNOWN)
        """(frames, fft_len): the noise power of each equalised carrier, for soft demapping."""

    @property
    def channel(self) -> Array:
        """(frames, fft_len): `h`, turned to the phase of the last symbol."""
        return self._taps * phasor(self._phase + self._tilt * self._places)

    def process(self, symbols: Array) -> Array:
        """The next symbols of each frame, complex (frames, symbols, fft_len), equalised."""
        step = stretch(self._layout)
        out = np.empty(symbols.shape, np.complex64)
        for start in range(0, symbols.shape[1], step):
            out[:, start : start + step] = self._stretch(symbols[:, start : start + step])
        return out

    def _stretch(self, symbols: Array) -> Array:
        count = symbols.shape[1]
        first, self._symbol = self._symbol, self._symbol + count
        tables = _cells(self._layout, 1 << self._symbol.bit_length())
        pilots, is_data = (table[first : self._symbol] for table in tables)
        predicted = self._phase + self._rate * np.arange(1, count + 1, dtype=np.float32)
        inverse = self._inverse * phasor(-self._tilt * self._places)
        clean = np.where(np.isfinite(symbols), symbols, 0).astype(np.complex64, copy=False)
        x = clean * inverse[:, None] * phasor(-predicted)[:, :, None]

        weights = self._snr[:, :, None]
        phase = _smoothed(((x * pilots.conj()) @ weights)[..., 0])
        turned = x * phasor(-phase)[:, :, None]
        for _ in range(_PASSES):
            decided = self._modem.modulate(self._modem.decide(turned.reshape(-1)))
            agreement = x * np.where(is_data, decided.reshape(x.shape), pilots).conj()
            phase = _smoothed((agreement @ weights)[..., 0])
            turn = phasor(-phase)
            by_carrier = (turn[:, None] @ agreement)[:, 0] * self._snr
            tilt = (
                by_carrier.imag
                @ self._places
                / (abs(by_carrier) @ self._places**2 + 0.5 / _TILT**2)
            )
            turned = x * turn[:, :, None] * phasor(-tilt[:, None] * self._places)[:, None]

        self._phase = (predicted[:, -1:] + phase[:, -1:]) % np.float32(2 * np.pi)
        steps = np.angle(phasor(np.diff(phase, prepend=np.float32(0))))
        self._rate += steps.sum(axis=1, keepdims=True) / (count + 4)
        self._tilt += tilt[:, None]
        return turned


def plane_modem(modem: ModelLike) -> Modem:
    """`modem`, checked to put each symbol on one carrier."""
    resolved: Modem = resolve(modem, "modem")
    if resolved.samples_per_symbol != 1:
        raise InputError(
            f"the equaliser needs N = 1 or 2, and {resolved.name} has N = {resolved.n}"
        )
    return resolved


def stretch(layout: Layout) -> int:
    """How many symbols are equalised together. Without pilots, the phase must not get far."""
    return 16 if len(layout.pilot_columns) else 2


@functools.lru_cache(maxsize=32)
def _cells(layout: Layout, symbols: int) -> tuple[Array, Array]:
    """The pilots of a frame's first symbols, and which cells hold data: (symbols, fft_len)."""
    is_data = np.zeros((symbols, layout.fft_len), bool)
    is_data.flat[layout.cells(symbols)] = True
    return layout.pilots(symbols), is_data


def _smoothed(sums: Array) -> Array:
    """The posterior mean phase of each symbol, from its sum of SNR × received × conj(sent)."""
    variances, modes = _phase_prior(sums.shape[1])
    precision = 2 * np.abs(sums).mean(axis=1, keepdims=True)
    raw = np.angle(sums)
    raw[:, 1:] -= 2 * np.pi * np.cumsum(np.rint((raw[:, 1:] - raw[:, :-1]) / (2 * np.pi)), axis=1)
    return (raw @ modes * (1 - 1 / (1 + variances * precision))) @ modes.T


@functools.cache
def _phase_prior(count: int) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of the covariance of `count` symbols' phases."""
    times = np.arange(1, count + 1)
    drift = _RATE**2 * np.outer(times, times) + _JITTER**2 * np.minimum.outer(times, times)
    variances, modes = np.linalg.eigh(_START**2 + drift)
    return variances.astype(np.float32), modes.astype(np.float32)
