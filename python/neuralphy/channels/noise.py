"""The random channels: white noise, fading and phase noise."""

import math
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.channels.base import Channel, Signal, like, phasor, settle
from neuralphy.errors import InputError, finite


@dataclass(frozen=True)
class AWGN(Channel):
    """y = x + w, where w is white Gaussian noise of power `n0` a complex sample.

    Without `n0` it ends a chain, and stands for the noise that an SNR sets: see `before_noise`.
    """

    name = "awgn"
    n0: float | None = None

    def __post_init__(self) -> None:
        if self.n0 is not None:
            settle(self, n0=not_negative("n0", self.n0))

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        if self.n0 is None:
            raise InputError("no SNR sets this awgn, so give its noise power n0, as in awgn(0.01)")
        return x + like(x, complex_normal(rng, x.shape)) * math.sqrt(self.n0)


@dataclass(frozen=True)
class Rayleigh(Channel):
    """y = h·x, with a new Gaussian h of unit mean power for each symbol.

    With `coherent` the receiver has removed the phase of h, and y = |h|·x.
    """

    name = "rayleigh"
    coherent: bool = False

    def __post_init__(self) -> None:
        if self.coherent not in (True, False):
            raise InputError(f"coherent must be True or False, not {self.coherent!r}")
        settle(self, coherent=bool(self.coherent))

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        gain = complex_normal(rng, _one_a_symbol(x))
        return x * like(x, np.abs(gain) if self.coherent else gain)

    def bursts(self, x: Array, seed: Seed) -> Array:
        return self(x, seed)


@dataclass(frozen=True)
class PhaseNoise(Channel):
    """y = x·e^(jφ), with a new Gaussian φ of deviation `sigma` radians for each symbol."""

    name = "phase_noise"
    sigma: float = 0.05

    def __post_init__(self) -> None:
        settle(self, sigma=not_negative("sigma", self.sigma))

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        return x * like(x, phasor(self.sigma * rng.standard_normal(_one_a_symbol(x), np.float32)))


def complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Circular Gaussian complex64 numbers of unit mean power."""
    parts = rng.standard_normal((*shape, 2), np.float32)
    parts *= math.sqrt(0.5)
    return parts.view(np.complex64)[..., 0]


def not_negative(name: str, value: object) -> float:
    number = finite(name, value)
    if number < 0:
        raise InputError(f"{name} must be zero or more, not {number:g}")
    return number


def _one_a_symbol(x: Signal) -> tuple[int, ...]:
    return (*x.shape[:-1], 1) if x.ndim > 1 else tuple(x.shape)
