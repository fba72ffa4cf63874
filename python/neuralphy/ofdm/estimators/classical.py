"""The estimators that need no training."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.channels.multipath import uniform_correlation
from neuralphy.errors import InputError
from neuralphy.models import Parts
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.modes import Modes, stationary_cross
from neuralphy.ofdm.grid import Grid


class LeastSquares(Estimator):
    """The pilots as they came, joined by straight lines. Config: `grid`."""

    kind = "estimator.ls"

    def _estimate(self, y: Array, t: Array) -> Array:
        return self.grid.interpolate(y)

    def parts(self) -> Parts:
        return {}, {"grid": self.grid.config()}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "LeastSquares":
        return cls(Grid(**config["grid"]))


class LMMSE(Estimator):
    """h = R_hp (R_pp + n0 I)^-1 y, with R scaled to each frame's own power.

    `correlation` is E[H[k + m] conj(H[k])] for m = 0 ... fft_len - 1, as `Multipath.correlation`
    gives it. Without it, paths are spread evenly over `grid.delay_window(cp_len)`.

    Tensor: `correlation` (fft_len, 2), real and imaginary. Config: `grid`.
    """

    kind = "estimator.lmmse"

    def __init__(
        self, grid: Grid, correlation: ArrayLike | None = None, cp_len: int | None = None
    ) -> None:
        super().__init__(grid)
        if correlation is None:
            correlation = uniform_correlation(*grid.delay_window(cp_len), grid.fft_len)
        self.correlation = np.array(correlation, complex)
        if self.correlation.shape != (grid.fft_len,) or not self.correlation[0].real > 0:
            raise InputError(f"the correlation needs {grid.fft_len} lags, the first one positive")
        cross = stationary_cross(self.correlation / self.correlation[0].real, grid)
        self._modes = Modes.of(cross, grid, weakest=1e-7)

    def _estimate(self, y: Array, t: Array) -> Array:
        modes = self._modes
        inverse_snr = (t / np.maximum(1 - t, 0.1))[:, None]
        gains = modes.powers / (modes.powers + inverse_snr)
        return (y @ modes.analysis * gains) @ modes.synthesis

    def parts(self) -> Parts:
        lags = self.correlation.view(float).reshape(-1, 2)
        return {"correlation": lags}, {"grid": self.grid.config()}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "LMMSE":
        return cls(Grid(**config["grid"]), tensors["correlation"] @ np.array([1, 1j]))
