"""The estimators that need no training."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.channels.multipath import uniform_correlation
from neuralphy.errors import InputError, integer
from neuralphy.models import Parts
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.modes import BAND_PILOTS, Modes, banded_modes
from neuralphy.ofdm.grid import MAX_FFT_LEN, Grid

_WIDE_BAND = 1280  # A channel that is known to be smooth gains from pilots that are far away.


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

    Three things keep it from doing worse than least squares on other channels, or from being slow.
    With `band` 0 it is the textbook's filter, with none of them.

    - What the filter leaves of the pilots beyond their noise is added back.
    - Between comb pilots, a filter for the wrong delays does worse than straight lines. So there
      the default is three correlations, and each frame takes the one that explains it best.
    - A large grid is filtered in overlapping bands of `band` pilots.

    Tensor: `correlation` (fft_len, 2) or (3, fft_len, 2), real and imaginary. Config: `grid` and
    `band`.
    """

    kind = "estimator.lmmse"

    def __init__(
        self,
        grid: Grid,
        correlation: ArrayLike | None = None,
        cp_len: int | None = None,
        band: int | None = None,
    ) -> None:
        super().__init__(grid)
        usual = BAND_PILOTS if correlation is None else _WIDE_BAND
        self.band = usual if band is None else integer("band", band, 0, MAX_FFT_LEN)
        if correlation is None:
            correlation = _default_correlation(grid, cp_len)
        self.correlation = np.array(correlation, complex)
        lags = np.atleast_2d(self.correlation)
        if lags.shape[1:] != (grid.fft_len,) or not (lags[:, 0].real > 0).all():
            raise InputError(f"the correlation needs {grid.fft_len} lags, the first one positive")
        self._filters = [
            banded_modes(row / row[0].real, grid, self.band or MAX_FFT_LEN) for row in lags
        ]

    def _estimate(self, y: Array, t: Array) -> Array:
        h, spent, surprise = self._filtered(self._filters[0], y, t)
        for bands in self._filters[1:]:
            other, other_spent, other_surprise = self._filtered(bands, y, t)
            better = other_surprise < surprise
            h[better], spent[better] = other[better], other_spent[better]
            surprise = np.minimum(surprise, other_surprise)
        return self._with_misfit(h, y, t, spent) if self.band else h

    def _filtered(
        self, bands: list[tuple[slice, Modes]], y: Array, t: Array
    ) -> tuple[Array, Array, Array]:
        """The estimate, its filter's trace, and -ln p(y) up to a constant."""
        inverse_snr = (t / np.maximum(1 - t, 0.1))[:, None]
        pieces, (spent, surprise) = [], np.zeros((2, len(y)), np.float32)
        for pilots, modes in bands:
            z, gains = y[:, pilots] @ modes.analysis, modes.powers / (modes.powers + inverse_snr)
            pieces.append((z * gains) @ modes.synthesis)
            spent += gains.sum(axis=1) * (y.shape[1] / len(modes.analysis) / len(bands))
            if len(self._filters) > 1:
                outside = np.abs(y[:, pilots] - z @ modes.analysis.conj().T) ** 2 / inverse_snr
                inside = np.abs(z) ** 2 / (modes.powers + inverse_snr)
                inside += np.log1p(modes.powers / inverse_snr)
                surprise += outside.sum(axis=1) + inside.sum(axis=1)
        return np.hstack(pieces), spent, surprise

    def parts(self) -> Parts:
        lags = np.stack([self.correlation.real, self.correlation.imag], axis=-1)
        return {"correlation": lags}, {"grid": self.grid.config(), "band": self.band}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "LMMSE":
        correlation = tensors["correlation"] @ np.array([1, 1j])
        return cls(Grid(**config["grid"]), correlation, band=config.get("band", 0))


def _default_correlation(grid: Grid, cp_len: int | None) -> Array:
    """The delay window's; and for comb pilots, a short channel's and one with a long, weak tail."""
    early, late = grid.delay_window(cp_len)
    window = uniform_correlation(early, late, grid.fft_len)
    if grid.pilots == grid.carriers:
        return window
    short = 0.999 * uniform_correlation(early / 4, late / 4, grid.fft_len) + 0.001 * window
    tail = uniform_correlation(-grid.longest_delay, 2.5 * grid.longest_delay, grid.fft_len)
    return np.stack([0.9999 * window + 0.0001 * tail, short, 0.95 * window + 0.05 * tail])
