"""Channels that delay: fixed taps, an echo, and a sample clock at the wrong rate."""

import cmath
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.base import (
    ChannelWithMemory,
    Signal,
    State,
    decibels,
    like,
    namespace,
    settle,
    within,
)
from neuralphy.errors import InputError, finite, integer

MAX_TAPS = 1024
MAX_ECHO_DELAY = 1 << 20

_REACH = 16  # The resampler's samples on each side.
_PHASE_BITS, _TIME_BITS = 12, 32
_PIECE = 2048


@dataclass(frozen=True)
class Taps(ChannelWithMemory):
    """A fixed filter: y[n] = Σ gains[k]·x[n - k].

    >>> print(Taps([1, 0, 0.5])([1, 0, 0, 0], seed=0).real)
    [1.  0.  0.5 0. ]
    """

    name = "taps"
    gains: Sequence[complex]

    def __post_init__(self) -> None:
        try:
            gains = np.array(self.gains, complex)
        except (TypeError, ValueError, OverflowError):
            gains = np.array([])
        if gains.ndim != 1 or not 0 < len(gains) <= MAX_TAPS or not np.isfinite(gains).all():
            raise InputError(f"taps takes a list of 1 to {MAX_TAPS:,} finite numbers, as [1, 0.5j]")
        settle(self, gains=tuple(gains.tolist()))

    @property
    def memory(self) -> int:
        return len(self.gains) - 1

    def advance(self, x: Signal, state: State) -> Signal:
        joined, y = state.after_past(x, self.memory), x * self.gains[0]
        for start, gain in enumerate(self.gains[:0:-1]):
            if gain:
                y += gain * joined[start : start + len(x)]
        return y


@dataclass(frozen=True)
class Echo(ChannelWithMemory):
    """y[n] = x[n] + g·x[n - delay], where g has the level `db` and the phase `degrees`."""

    name = "echo"
    delay: int
    db: float = -6.0
    degrees: float = 0.0

    def __post_init__(self) -> None:
        settle(
            self,
            delay=integer("delay", self.delay, 1, MAX_ECHO_DELAY),
            db=decibels("db", self.db),
            degrees=finite("degrees", self.degrees),
        )

    @property
    def memory(self) -> int:
        return self.delay

    def advance(self, x: Signal, state: State) -> Signal:
        gain = cmath.rect(10 ** (self.db / 20), math.radians(self.degrees))
        return x + gain * state.after_past(x, self.delay)[: len(x)]


@dataclass(frozen=True)
class ClockError(ChannelWithMemory):
    """y[n] = x(n·(1 + ppm·10⁻⁶) - 16): the transmitter's sample clock is `ppm` too fast.

    The interpolation is within -60 dB up to ±0.42 cycles a sample. A stream gives fewer or more
    samples than it takes; a single call gives as many, as if zeros followed its input.
    """

    name = "clock_error"
    ppm: float

    def __post_init__(self) -> None:
        settle(self, ppm=within("ppm", self.ppm, -10_000, 10_000, "parts in a million"))

    @property
    def memory(self) -> int:
        return 2 * _REACH

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        flat = x.reshape(-1)
        silence = like(x, np.zeros(math.ceil(len(flat) * abs(self.ppm) * 1e-6) + 1))
        y = self.advance(namespace(x).concatenate([flat, silence]), State(rng))
        return y[: len(flat)].reshape(x.shape)

    def advance(self, x: Signal, state: State) -> Signal:
        # Times are in fixed point, so that they are the same wherever the stream is cut.
        step, end = round((1 + self.ppm * 1e-6) * (1 << _TIME_BITS)), len(x) << _TIME_BITS
        count = -((state.position - end) // step)
        times = state.position + step * np.arange(count)
        state.position += step * count - end
        joined, parts = state.after_past(x, 2 * _REACH - 1), [x[:0]]
        for start in range(0, count, _PIECE):
            whole, fraction = np.divmod(times[start : start + _PIECE], 1 << _TIME_BITS)
            weights = _interpolators()[fraction >> (_TIME_BITS - _PHASE_BITS)]
            parts.append((joined[whole[:, None] + np.arange(2 * _REACH)] * like(x, weights)).sum(1))
        return namespace(x).concatenate(parts)


@functools.cache
def _interpolators() -> Array:
    """Sincs in a Kaiser window: (phases, taps), for each fraction of a sample."""
    fractions = np.arange(1 << _PHASE_BITS)[:, None] / (1 << _PHASE_BITS)
    lags = np.arange(1 - _REACH, _REACH + 1) - fractions
    window = np.i0(7.5 * np.sqrt(1 - (lags / _REACH) ** 2)) / np.i0(7.5)
    return (np.sinc(lags) * window).astype(np.complex64)
