"""The estimator of Liu et al., kept as the reference."""

from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.models import Network, Parts
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.grid import Grid


class PaperEstimator(Estimator):
    """A linear hourglass, 128-64-32-16-8-16-32-64-128 at FFT size 64, that ignores `n0`.

    It is given the interpolated least-squares estimate, real parts before imaginary ones. The
    middle layer holds four complex taps at most, which sets a floor under its error.

    Tensors: the layers of `network`. Config: `grid`, and the network's activations.
    """

    kind = "estimator.paper"

    def __init__(self, grid: Grid, network: Network) -> None:
        super().__init__(grid)
        if not network.widths[0] == network.widths[-1] == 2 * grid.fft_len:
            raise InputError(f"a network of widths {network.widths} does not fit {grid}")
        self.network = network

    def _estimate(self, y: Array, t: Array) -> Array:
        out = self.network(concatenated(self.grid.interpolate(y), self.grid))
        carriers = self.grid.carrier_index
        return out[:, carriers] + 1j * out[:, carriers + self.grid.fft_len]

    def facts(self) -> dict[str, str]:
        return super().facts() | {"network": "-".join(map(str, self.network.widths))}

    def parts(self) -> Parts:
        tensors, config = self.network.parts("network")
        return tensors, config | {"grid": self.grid.config()}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "PaperEstimator":
        return cls(Grid(**config["grid"]), Network.from_parts("network", tensors, config))


def concatenated(values: Array, grid: Grid) -> Array:
    """Complex (frames, carriers) to float32 (frames, 2 fft_len): real parts, then imaginary."""
    full = grid.spread(values)
    return np.hstack([full.real, full.imag])
