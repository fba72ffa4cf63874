"""Lowering the SNR that a design needs, under a limit on the power out of band."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import optimize
from torch import nn

from neuralphy.progress import Progress
from neuralphy.train.descent import Descent
from neuralphy.train.transmitters.simulation import Design, Simulation, draw

_BATCH = 1024
# The real receiver's equaliser pays for its taps in noise, so ours must earn any that it takes.
_EQUALISER_COST = 0.05
_LOWEST_N0, _HIGHEST_N0 = 1e-7, 1e3


@dataclass(frozen=True)
class Goal:
    """The bits a symbol that the code can make up for, and the most power out of band."""

    bits_lost: float
    out_of_band: float


class Optimiser:
    """Trains a design at the noise at which it just works, which rises as the design improves.

    The limit on the spectrum has a price, which rises for as long as the limit is passed. This is
    the exponential method of multipliers.
    """

    def __init__(self, design: Design, goal: Goal, rng: np.random.Generator) -> None:
        self.design, self._goal, self._rng = design, goal, rng
        self._m = len(design.points[0])
        self._price = 0.045

    def train(
        self,
        link: Simulation,
        rates: Sequence[tuple[nn.Module, float]],
        steps: int,
        progress: Progress,
    ) -> None:
        """Take `steps` on the parts of the design that `rates` lists."""
        descent, n0 = Descent(rates, steps), self.bearable_noise(link, 4 * _BATCH)
        for step in range(steps):
            labels, noise = draw(self._m, _BATCH, self._rng)
            arrival = link(self.design, labels)
            lost = arrival.bits_lost(n0, noise) / self._goal.bits_lost
            spilt = arrival.out_of_band / self._goal.out_of_band
            taps = (self.design.equaliser[0].square().sum() + 1e-6).sqrt()
            descent.step(lost + self._price * spilt + _EQUALISER_COST * taps)
            n0 = max(n0 * math.exp(0.08 * max(1 - lost.item(), -1)), _LOWEST_N0)
            self._price = max(self._price * math.exp(0.03 * min(spilt.item() - 1, 1)), 1e-4)
            progress((step + 1) / steps)

    @torch.no_grad()
    def back_off(self, link: Simulation, symbols: int, limit: float) -> float:
        """Lower the level until the share out of band is within `limit`, or stops falling.

        That share is returned.
        """
        labels, _ = draw(self._m, symbols, self._rng)
        level, spilt = self.design.level[0], link(self.design, labels).out_of_band.item()
        while spilt > limit:
            step = min(0.003 + 0.08 * math.log(spilt / limit), 0.3)
            level -= step
            before, spilt = spilt, link(self.design, labels).out_of_band.item()
            if not spilt < before * math.exp(-0.3 * step):
                break
        return spilt

    @torch.no_grad()
    def bearable_noise(self, link: Simulation, symbols: int) -> float:
        """The noise power in a sample at which the code can just make up for the bits lost."""
        labels, noise = draw(self._m, symbols, self._rng)
        arrival = link(self.design, labels)

        def excess(log_n0: float) -> float:
            return arrival.bits_lost(math.exp(log_n0), noise).item() - self._goal.bits_lost

        low, high = math.log(_LOWEST_N0), math.log(_HIGHEST_N0)
        return (
            math.exp(optimize.brentq(excess, low, high, xtol=2e-3))
            if excess(low) < 0
            else _LOWEST_N0
        )
