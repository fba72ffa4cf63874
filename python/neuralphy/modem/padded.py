"""A Gaussian decoder for an odd N that also listens to the Q that was sent empty."""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.models import Parts
from neuralphy.modem.gaussian import GaussianModem


class PaddedModem(GaussianModem):
    """A channel that turns the phase moves the last I of an odd N into the unused Q.

    So `means` (M, N+1) and `spreads` (M, N+1, N+1) cover whole samples, and complex samples are
    decoded with all of them. Real (n, N) symbols are decoded with the first N coordinates.
    The file is that of a `GaussianModem`, with these wider tensors.
    """

    kind = "modem.padded"

    def __init__(self, points: ArrayLike, means: ArrayLike, spreads: ArrayLike, n0: float) -> None:
        self._whole = GaussianModem(np.pad(points, ((0, 0), (0, 1))), means, spreads, n0)
        super().__init__(points, self._whole.means[:, :-1], self._whole.spreads[:, :-1, :-1], n0)

    def decide(self, y: ArrayLike) -> Array:
        return self._whole.decide(y) if np.iscomplexobj(y) else super().decide(y)

    def llr(
        self, y: ArrayLike, n0: ArrayLike, out: Array | None = None, priors: ArrayLike | None = None
    ) -> Array:
        demap = self._whole.llr if np.iscomplexobj(y) else super().llr
        return demap(y, n0, out, priors)

    def parts(self) -> Parts:
        tensors, config = super().parts()
        return tensors | {"means": self._whole.means, "spreads": self._whole.spreads}, config


def gaussian_modem(points: Array, means: Array, spreads: Array, n0: float) -> GaussianModem:
    """The modem for Gaussians that our training fitted to whole samples, for even or odd N."""
    kind = PaddedModem if means.shape[1] > points.shape[1] else GaussianModem
    modem = kind(points, means, spreads, n0)
    modem.for_carriers = False
    return modem
