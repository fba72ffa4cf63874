"""Points with the decoder that is best in white Gaussian noise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import _native
from neuralphy.arrays import Array
from neuralphy.models import Parts
from neuralphy.modem.base import Modem

_FAR = 10


class Constellation(Modem):
    """Any M points in N dimensions, decided by distance, with exact log-likelihood ratios.

    LLR_b = ln Σ exp(-|y - x|²/n0) over the points whose bit b is 1, less the same where it is 0.

    >>> Constellation([-1 + 0j, 1 + 0j]).llr([0.5 + 0j], n0=1.0)
    array([[2.]], dtype=float32)
    """

    kind = "modem.constellation"

    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points)
        self.name = f"constellation-{self.m}x{self.n}"
        # Scores are differences of squares, which a large offset would rob of their precision.
        mean = self.points.mean(axis=0)
        self._origin = mean if np.abs(mean).max() > _FAR * np.ptp(self.points, 0).max() else None
        points = self._centred(self.points)
        # -|y - x|², less the |y|² that all points share.
        self._weights = np.column_stack([-np.sum(points**2, axis=1), 2 * points])

    @classmethod
    def from_gnuradio(cls, constellation: Any) -> "Constellation":
        """The points of a `digital.constellation`, labelled in their order."""
        from neuralphy.modem.stock_constellation import modem_of

        return cls(modem_of(constellation).points)

    def _centred(self, y: Array) -> Array:
        return y if self._origin is None else y - self._origin

    def _decide(self, y: Array) -> Array:
        return _native.best_labels(self._centred(y), self._weights)

    def _llr(self, y: Array, n0: Array, out: Array, priors: Array | None = None) -> None:
        _native.bit_llrs(self._centred(y), self._weights, n0, out, priors)

    def parts(self) -> Parts:
        return {"points": self.points}, {}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "Constellation":
        return cls(tensors["points"])
