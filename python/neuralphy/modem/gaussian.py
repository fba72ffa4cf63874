"""Points with a radial-basis decoder: one Gaussian unit for each point."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import _native
from neuralphy.arrays import Array
from neuralphy.errors import InputError, positive
from neuralphy.models import Parts
from neuralphy.modem.learned import LearnedModem

MAX_DIMENSIONS = 32
# Symbols whose n0 differ by less than this step share one set of weights.
_NOISE_STEP_DB = 0.25
# Means whose centre lies this many of their widths from zero are centred.
_FAR = 10


class GaussianModem(LearnedModem):
    """A modem for a channel that moves and smears its points.

    Point j arrives as a Gaussian with mean `means[j]` and covariance `spreads[j] + n0/2 · I`.
    `spreads`, (M, N, N), is what the channel adds beside white noise, so the LLRs stay calibrated
    as n0 changes. `n0` is the noise that the decoder was fitted at, which `decide` assumes.

    The file holds `points`, `means`, `spreads`, and the settings `n0` and `for_carriers`.
    """

    kind = "modem.gaussian"

    def __init__(self, points: ArrayLike, means: ArrayLike, spreads: ArrayLike, n0: float) -> None:
        super().__init__(points)
        self.name = f"learned-{self.m}x{self.n}"
        self.means = np.array(means, np.float64)
        self.spreads = np.array(spreads, np.float64)
        self.n0 = positive("n0", n0)
        if self.n > MAX_DIMENSIONS:
            raise InputError(f"a Gaussian decoder has at most {MAX_DIMENSIONS} dimensions")
        if self.means.shape != (self.m, self.n) or self.spreads.shape != (self.m, self.n, self.n):
            raise InputError(
                f"means {self.means.shape} and spreads {self.spreads.shape} do not fit "
                f"{self.m} points in {self.n} dimensions"
            )
        if not (np.isfinite(self.means).all() and np.isfinite(self.spreads).all()):
            raise InputError("the decoder's means and spreads must be finite")
        # Scores are differences of squares, which a large offset would rob of their precision.
        centre = self.means.mean(axis=0)
        self._origin = centre if np.abs(centre).max() > _FAR * np.ptp(self.means, 0).max() else None
        variances, self._axes = np.linalg.eigh(self.spreads)
        self._variances = np.maximum(variances, 0)
        self._cache: dict[float, Array] = {}

    def _centred(self, y: Array) -> Array:
        return y if self._origin is None else y - self._origin

    def _weights(self, n0: float) -> Array:
        """Each point's log-likelihood times n0, on the features that `_native` expands y into."""
        weights = self._cache.get(n0)
        if weights is None:
            # A floor keeps the ratio of the axes within what float64 resolves.
            relative = 1 + np.minimum(self._variances, 1e12 * n0) * (2 / n0)
            precision = (self._axes / relative[:, None, :]) @ self._axes.transpose(0, 2, 1)
            means = self._centred(self.means)
            linear = np.einsum("jab,jb->ja", precision, means)
            constant = -np.sum(linear * means, 1) - n0 / 2 * np.log(relative).sum(1)
            rows, columns = _upper_triangle(self.n)
            quadratic = -precision[:, rows, columns] * np.where(rows == columns, 1, 2)
            weights = np.column_stack([constant, 2 * linear, quadratic])
            if len(self._cache) * weights.nbytes > 1 << 22:
                self._cache = {}
            self._cache[n0] = weights
        return weights

    def _decide(self, y: Array) -> Array:
        return _native.best_labels(self._centred(y), self._weights(self.n0))

    def _llr(self, y: Array, n0: Array, out: Array, priors: Array | None = None) -> None:
        y = self._centred(y)
        if len(n0) == 1:
            _native.bit_llrs(y, self._weights(float(n0[0])), n0, out, priors)
            return
        steps = np.round(10 * np.log10(n0) / _NOISE_STEP_DB).astype(np.int16)
        order = np.argsort(steps, kind="stable")
        levels, starts = np.unique(steps[order], return_index=True)
        for level, group in zip(levels, np.split(order, starts[1:]), strict=False):
            llrs = np.empty((len(group), out.shape[1]), np.float32)
            weights = self._weights(10 ** (int(level) * _NOISE_STEP_DB / 10))
            known = None if priors is None else priors[group]
            _native.bit_llrs(y[group], weights, n0[group], llrs, known)
            out[group] = llrs

    def facts(self) -> dict[str, str]:
        return super().facts() | {"decoder": f"one Gaussian unit a point, at n0 = {self.n0:.3g}"}

    def parts(self) -> Parts:
        tensors = {"points": self.points, "means": self.means, "spreads": self.spreads}
        return tensors, {"n0": self.n0, "for_carriers": self.for_carriers}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "GaussianModem":
        return cls(tensors["points"], tensors["means"], tensors["spreads"], config["n0"])


@functools.cache
def _upper_triangle(n: int) -> tuple[Array, ...]:
    return np.triu_indices(n)
