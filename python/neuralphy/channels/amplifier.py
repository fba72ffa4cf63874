"""Power amplifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.channels.base import (
    Channel,
    ChannelWithMemory,
    Signal,
    State,
    namespace,
    phasor,
    power,
    settle,
)
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError, finite, positive
from neuralphy.models import Model, Parts, resolve
from neuralphy.models.cascade import Cascade


@dataclass(frozen=True)
class Rapp(Channel):
    """A solid-state amplifier: y = x / (1 + |x/saturation|^(2p))^(1/2p), with p = `smoothness`.

    >>> print(abs(Rapp()([0.01, 1, 100], seed=0)).round(3))
    [0.01  0.841 1.   ]
    """

    name = "rapp"
    smoothness: float = 2.0
    saturation: float = 1.0

    def __post_init__(self) -> None:
        settle(
            self,
            smoothness=positive("smoothness", self.smoothness),
            saturation=positive("saturation", self.saturation),
        )
        if self.smoothness < 0.5:
            raise InputError(f"smoothness must be at least 0.5, not {self.smoothness:g}")

    @property
    def saturated_power(self) -> float:
        return self.saturation**2

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        xp, p = namespace(x), self.smoothness
        drive = power(x / self.saturation) + 1e-30  # For p < 1 the gradient at zero is infinite.
        # Only a number up to 1 is raised to the power p, so a sharp knee cannot overflow.
        excess = xp.where(drive > 1, drive, 1.0)
        knee = xp.where(drive > 1, 1 / excess, drive)
        return x * ((1 + knee**p) ** (-0.5 / p) / xp.sqrt(excess))


@dataclass(frozen=True)
class Saleh(Channel):
    """A travelling-wave tube, whose output folds back and turns as it is driven harder.

    |y| = alpha_a·|x| / (1 + beta_a·|x|²), and the phase turns by alpha_p·|x|² / (1 + beta_p·|x|²).
    With the defaults the output peaks at 1 for |x| = 1, where it is turned by 30 degrees.
    """

    name = "saleh"
    alpha_a: float = 2.0
    beta_a: float = 1.0
    alpha_p: float = np.pi / 3
    beta_p: float = 1.0

    def __post_init__(self) -> None:
        settle(
            self,
            alpha_a=positive("alpha_a", self.alpha_a),
            beta_a=positive("beta_a", self.beta_a),
            alpha_p=finite("alpha_p", self.alpha_p),
            beta_p=positive("beta_p", self.beta_p),
        )

    @property
    def saturated_power(self) -> float:
        return self.alpha_a**2 / (4 * self.beta_a)

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        drive = power(x)
        turn = phasor(self.alpha_p * drive / (1 + self.beta_p * drive))
        return x * (self.alpha_a / (1 + self.beta_a * drive)) * turn


@dataclass(frozen=True)
class PowerAmplifier(Channel):
    """A radio's output: a converter that clips I and Q at ±1, then a solid-state amplifier.

    With u = `drive` times the converter's output, y is `Rapp(smoothness)` of u, which saturates
    at 1, turned by `twist`·|u|² / (1 + |u|²) radians. The defaults are those of link P.

    >>> print(abs(PowerAmplifier()([0.01, 0.4, 1, 5], seed=0)).round(3))
    [0.025 0.841 0.994 0.994]
    """

    name = "power_amplifier"
    drive: float = 2.5
    smoothness: float = 2.0
    twist: float = 0.3

    def __post_init__(self) -> None:
        settle(
            self,
            drive=positive("drive", self.drive),
            smoothness=Rapp(self.smoothness).smoothness,
            twist=finite("twist", self.twist),
        )

    @property
    def saturated_power(self) -> float:
        return 1.0

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        u = self.drive * (x.real.clip(-1, 1) + 1j * x.imag.clip(-1, 1))
        drive = power(u)
        return Rapp(self.smoothness).apply(u, rng) * phasor(self.twist * drive / (1 + drive))


class AmplifierModel(Model, ChannelWithMemory):
    """An amplifier with memory, as `train.amplifier` fits it to measured input and output.

    `largest_input` and `largest_output` are the largest |x| and |y| that were measured. An input
    beyond the first is drawn in to it, and the second stands for saturation.

    `process` has no delay, so it looks ahead. A stream cannot, so as a channel stage the model
    delays its output by `cascade.memory` samples.
    """

    kind = "amplifier.cascade"

    def __init__(self, cascade: Cascade, largest_input: float, largest_output: float) -> None:
        super().__init__()
        self.cascade = cascade
        self.largest_input = positive("largest_input", largest_input)
        self.largest_output = positive("largest_output", largest_output)
        self.source = "a model in memory"

    def process(self, samples: ArrayLike) -> Array:
        """The amplifier's output: complex64 of the same shape, (n,) or (rows, n)."""
        return self.cascade(samples)

    @property
    def memory(self) -> int:
        return 2 * self.cascade.memory

    @property
    def saturated_power(self) -> float:
        return self.largest_output**2

    def advance(self, x: Signal, state: State) -> Signal:
        if namespace(x) is not np:
            raise InputError("a measured amplifier has no gradient; train.transmitter needs none")
        delayed = self.cascade(state.after_past(x, self.memory))[self.cascade.memory :]
        return delayed[: len(x)].astype(x.dtype, copy=False)

    def facts(self) -> dict[str, str]:
        largest = f"{self.largest_input:.6g}, {self.largest_output:.6g}"
        return self.cascade.facts() | {"largest |x|, |y|": largest}

    def parts(self) -> Parts:
        tensors, config = self.cascade.parts()
        return tensors, config | {"largest": [self.largest_input, self.largest_output]}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "AmplifierModel":
        return cls(Cascade.from_parts(tensors, config), *config["largest"])

    def __str__(self) -> str:
        return f"measured_amplifier({self.source!r})"


def measured_amplifier(path: str) -> AmplifierModel:
    """The stage for a file that `neuralphy train amplifier` wrote."""
    model: AmplifierModel = resolve(path, "amplifier")
    model.source = path
    return model


def band_limited_noise(rng: np.random.Generator, count: int, band: float) -> Array:
    """What amplifiers are tested with: Gaussian, of unit power, within ±`band` cycles a sample."""
    noise = np.fft.ifft(complex_normal(rng, (count,)) * (np.abs(np.fft.fftfreq(count, 1)) <= band))
    return (noise / noise.std()).astype(np.complex64)
