"""Multipath that fades in time, with Jakes' Doppler spectrum."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, Seed, phasors
from neuralphy.channels.base import (
    ChannelWithMemory,
    Signal,
    State,
    like,
    namespace,
    settle,
    within,
)
from neuralphy.channels.profiles import PROFILES, Profile
from neuralphy.errors import InputError, one_of, positive

MAX_DOPPLER = 0.01
MAX_DELAY = 4000
LATENCY = 8
"""A path is a windowed sinc of this many samples on each side, so the first is this late."""

_FLAT = "FLAT"
_PROFILES = PROFILES | {_FLAT: Profile((0,), (0,), scalable=True)}
_MOST_PATHS = max(len(profile.delays) for profile in PROFILES.values())
_SINUSOIDS = 16
_LINE_OF_SIGHT_SHIFT = 0.7  # Of the largest, as in TR 38.901.
# Within a block the taps follow a cubic through Chebyshev's nodes. That is within -70 dB of the
# truth while the largest shift turns by no more than this.
_BLOCK_TURNS = 0.15
_NODES = 0.5 + 0.5 * np.cos(np.pi * (np.arange(4) + 0.5) / 4)
_PIECE = 1 << 13


@dataclass(frozen=True)
class Fading(ChannelWithMemory):
    """A tapped delay line of unit mean power: y[n] = Σ g_p[n]·x(n - τ_p).

    profile: a name in `PROFILES`, or "flat" for one path with no latency.
    spread: the RMS delay spread in samples, for TDL-A to TDL-E. The default is 1.5.
    doppler: the largest shift, in cycles a sample. Each g_p is a sum of 16 sinusoids, with
        E g_p[n + m]·conj(g_p[n]) ∝ J0(2π·doppler·m). With 0 the channel is random, but still.
    delay: samples that are added to every τ_p, beside `LATENCY`.
    sample_rate: in hertz, for the other profiles, whose delays are in nanoseconds.

    >>> Fading("TDL-A", spread=1.5, doppler=0.02 / 80).bursts(np.ones((3, 500)), seed=0).shape
    (3, 500)
    """

    name = "multipath"
    profile: str = "TDL-A"
    spread: float | None = None
    doppler: float = 0.0
    delay: float = 0.0
    sample_rate: float | None = None

    def __post_init__(self) -> None:
        unit = "cycles a sample (hertz over the sample rate)"
        settle(
            self,
            profile=one_of("a delay profile", str(self.profile).upper(), _PROFILES),
            doppler=within("doppler", self.doppler, 0, MAX_DOPPLER, unit),
            delay=within("delay", self.delay, 0, MAX_DELAY, "samples"),
        )
        if _PROFILES[self.profile].scalable:
            if self.sample_rate is not None:
                raise InputError(f"{self.profile} takes a spread in samples, and no sample_rate")
            spread = 1.5 if self.spread is None else self.spread
            settle(self, spread=within("spread", spread, 0, MAX_DELAY, "samples"))
        elif self.sample_rate is None or self.spread is not None:
            raise InputError(f"{self.profile} has fixed delays: give a sample_rate, and no spread")
        else:
            settle(self, sample_rate=positive("sample_rate", self.sample_rate))
        if self.delays.max() > MAX_DELAY + LATENCY:
            raise InputError(f"no path may be more than {MAX_DELAY:,} samples late: {self}")

    @functools.cached_property
    def delays(self) -> Array:
        """Every τ_p in samples, with the latency: (paths,)."""
        if self.profile == _FLAT and not self.delay:
            return np.zeros(1)
        unit = self.sample_rate * 1e-9 if self.sample_rate else self.spread or 0.0
        return np.array(_PROFILES[self.profile].delays) * unit + self.delay + LATENCY

    @property
    def memory(self) -> int:
        return math.ceil(self.delays.max()) + LATENCY - 1 if self.delays.any() else 0

    def gains(self, times: ArrayLike, seed: Seed) -> Array:
        """Every g_p at these samples of `self(x, seed)`: complex64 (times, paths)."""
        turns = self.doppler * np.asarray(times, float)
        return self._gains(State(np.random.default_rng(seed)), turns, np.zeros(1))[:, 0]

    def responses(self, fft_len: int, times: ArrayLike, seed: Seed) -> Array:
        """The true response at these samples of `self(x, seed)`: (times, fft_len), centred.

        It includes the latency, and the droop of the paths' sincs at the band's edges.
        """
        carriers = np.arange(fft_len) - fft_len // 2
        ramps = phasors(np.outer(np.arange(self.memory + 1), carriers / -fft_len))
        return self.gains(times, seed) @ (self._pulses @ ramps)

    def advance(self, x: Signal, state: State) -> Signal:
        # Overlap-save, with the filter of each node applied to the whole block. Blocks lie at
        # fixed places in the stream, so the cuts do not move the nodes.
        hop, nodes, weights, spectra = self._plan
        memory, xp, fft = self.memory, namespace(x), _fft_library(x)
        lead, size = state.position % hop, spectra.shape[1]
        blocks = -(-(lead + len(x)) // hop)
        before, after = (like(x, np.zeros(n)) for n in (lead, blocks * hop - lead - len(x)))
        padded = xp.concatenate([before, state.after_past(x, memory), after])
        parts, step = [x[:0]], max(1, _PIECE // size)
        for first in range(0, blocks, step):
            starts = hop * np.arange(first, min(first + step, blocks))
            turns = state.turns + self.doppler * (starts - lead)
            gains = self._gains(state, turns, self.doppler * nodes)
            filters = (gains.reshape(-1, len(spectra)) @ spectra).reshape(len(starts), -1, size)
            inputs = fft.fft(padded[starts[:, None] + np.arange(hop + memory)], size)
            outputs = fft.ifft(inputs[:, None] * like(x, filters))[..., memory : memory + hop]
            parts.append((outputs * like(x, weights)).sum(1).reshape(-1))
        state.position += len(x)
        state.turns += self.doppler * len(x)
        return xp.concatenate(parts)[lead : lead + len(x)]

    def _gains(self, state: State, turns: Array, further: Array) -> Array:
        """(turns, further, paths), when the largest shift has turned by turns + further."""
        if state.drawn is None:
            state.drawn = state.rng.random((2, _MOST_PATHS, _SINUSOIDS))
        profile = _PROFILES[self.profile]
        angles, phases = state.drawn[:, : len(profile.delays)]
        # One arrival in each sixteenth of the half circle, so that even one path has the spectrum.
        shifts = np.cos(np.pi * (np.arange(_SINUSOIDS) + angles) / _SINUSOIDS)
        powers = 10 ** (np.array(profile.powers_db) / 10)
        levels = np.sqrt(powers / powers.sum() / _SINUSOIDS)[:, None].repeat(_SINUSOIDS, 1)
        if profile.line_of_sight:
            shifts[0] = _LINE_OF_SIGHT_SHIFT
            levels[0] = np.eye(_SINUSOIDS)[0] * np.linalg.norm(levels[0])
        coarse = phasors(shifts[:, None] * turns[:, None] + phases[:, None])
        fine = phasors(shifts[..., None] * further) * levels[..., None].astype(np.float32)
        return (coarse @ fine).transpose(1, 2, 0)

    @functools.cached_property
    def _pulses(self) -> Array:
        """Each path's taps: (paths, memory + 1)."""
        lags = np.arange(self.memory + 1) - self.delays[:, None]
        window = np.cos(np.pi / 2 * np.clip(lags / LATENCY, -1, 1)) ** 2
        return (np.sinc(lags) * window).astype(np.complex64)

    @functools.cached_property
    def _plan(self) -> tuple[int, Array, Array, Array]:
        """A block's length, its nodes, their weights (nodes, hop), and the pulses' spectra."""
        longest = 1000 + 4 * self.memory
        hop = int(min(longest, _BLOCK_TURNS / self.doppler)) if self.doppler else longest
        fft = _fft_library(self._pulses)
        nodes = _NODES if self.doppler else np.zeros(1)
        times = np.vander(np.arange(hop) / hop, len(nodes))
        weights = np.linalg.solve(np.vander(nodes).T, times.T).astype(np.complex64)
        spectra = fft.fft(self._pulses, fft.next_fast_len(hop + self.memory, real=True))
        return hop, hop * nodes, weights, spectra


def flat_fading(doppler: float = 0.0) -> Fading:
    """Rayleigh fading with one path, and so with no delay."""
    return Fading(_FLAT, 0.0, doppler)


def _fft_library(x: Signal) -> Any:
    from scipy import fft  # GRC imports this package on every start, and SciPy is slow to load.

    return fft if namespace(x) is np else namespace(x).fft
