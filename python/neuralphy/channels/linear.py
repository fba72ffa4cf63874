"""The fixed faults of mixers and converters: gain, rotation, DC and I/Q imbalance."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from neuralphy.channels.base import Channel, Signal, decibels, settle
from neuralphy.errors import finite


@dataclass(frozen=True)
class Gain(Channel):
    """y = x·10^(db/20). Ahead of an amplifier, this is its drive."""

    name = "gain"
    db: float

    def __post_init__(self) -> None:
        settle(self, db=decibels("db", self.db))

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        return x * 10 ** (self.db / 20)


@dataclass(frozen=True)
class Rotation(Channel):
    """y = x·e^(jθ): a fixed phase rotation by θ = `degrees`."""

    name = "rotation"
    degrees: float

    def __post_init__(self) -> None:
        settle(self, degrees=finite("degrees", self.degrees))

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        return x * cmath.rect(1, math.radians(self.degrees))


@dataclass(frozen=True)
class DC(Channel):
    """y = x + i + jq."""

    name = "dc"
    i: float
    q: float = 0.0

    def __post_init__(self) -> None:
        settle(self, i=finite("i", self.i), q=finite("q", self.q))

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        return x + complex(self.i, self.q)


@dataclass(frozen=True)
class IQImbalance(Channel):
    """y = g·e^(jθ)·Re x + j·Im x: the I arm is `db` too strong, and turned by θ = `degrees`.

    This is the transmitter mode of GNU Radio's `channels.iqbal_gen`.
    """

    name = "iq_imbalance"
    db: float = 1.0
    degrees: float = 5.0

    def __post_init__(self) -> None:
        settle(self, db=decibels("db", self.db), degrees=finite("degrees", self.degrees))

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        return x + x.real * (cmath.rect(10 ** (self.db / 20), math.radians(self.degrees)) - 1)
