"""Power amplifiers."""

from dataclasses import dataclass

import numpy as np

from neuralphy.channels.base import Channel, Signal, namespace, phasor, power, settle
from neuralphy.errors import InputError, finite, positive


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

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        drive = power(x)
        turn = phasor(self.alpha_p * drive / (1 + self.beta_p * drive))
        return x * (self.alpha_a / (1 + self.beta_a * drive)) * turn
