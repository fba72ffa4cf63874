"""The faults of oscillators: a carrier offset, a wandering phase and a spurious tone."""

from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.channels.base import ChannelWithMemory, Signal, State, decibels, like, settle, within


@dataclass(frozen=True)
class CarrierOffset(ChannelWithMemory):
    """y[n] = x[n]·e^(2πj·frequency·n), with `frequency` in cycles a sample.

    >>> print(np.angle(CarrierOffset(0.125)([1, 1, 1], seed=0), deg=True).round())
    [ 0. 45. 90.]
    """

    name = "carrier_offset"
    frequency: float

    def __post_init__(self) -> None:
        settle(self, frequency=_frequency(self.frequency))

    def advance(self, x: Signal, state: State) -> Signal:
        return x * like(x, _oscillation(self.frequency, len(x), state))


@dataclass(frozen=True)
class PhaseWalk(ChannelWithMemory):
    """Wiener phase noise: y = x·e^(jφ), where φ takes a step of `sigma` radians RMS each sample.

    A 3 dB linewidth of B hertz at a sample rate of fs has sigma² = 2π·B/fs.
    """

    name = "phase_walk"
    sigma: float = 0.001

    def __post_init__(self) -> None:
        settle(self, sigma=within("sigma", self.sigma, 0, 10, "radians"))

    def advance(self, x: Signal, state: State) -> Signal:
        turns = np.cumsum(np.r_[state.turns, state.rng.normal(0, self.sigma / (2 * np.pi), len(x))])
        state.turns = turns[-1] % 1
        return x * like(x, phasors(turns[1:]))


@dataclass(frozen=True)
class Tone(ChannelWithMemory):
    """Adds a tone of power 10^(db/10) and random phase, at `frequency` cycles a sample."""

    name = "tone"
    frequency: float
    db: float = 0.0

    def __post_init__(self) -> None:
        settle(self, frequency=_frequency(self.frequency), db=decibels("db", self.db))

    def advance(self, x: Signal, state: State) -> Signal:
        if state.drawn is None:
            state.drawn = state.turns = state.rng.random()
        return x + like(x, _oscillation(self.frequency, len(x), state)) * 10 ** (self.db / 20)


def _frequency(value: object) -> float:
    return within("frequency", value, -0.5, 0.5, "cycles a sample (hertz over the sample rate)")


def _oscillation(frequency: float, count: int, state: State) -> Array:
    turns = state.turns + frequency * np.arange(count)
    state.turns = (state.turns + frequency * count) % 1
    return phasors(turns)
