"""From samples that crossed a link to the points that suit it."""

import numpy as np
import torch

from neuralphy.arrays import Array, to_samples
from neuralphy.modem import Constellation
from neuralphy.progress import Progress, silent
from neuralphy.train.export import seeded
from neuralphy.train.modems import shaping
from neuralphy.train.modems.task import checked_loss, training
from neuralphy.train.transmitters.probing import check_alive, sound
from neuralphy.train.transmitters.surrogate import Surrogate, SurrogateTask

_MOST_SAMPLES = 1 << 18
_LEAST_NOISE = 1e-6


class Planner:
    """Fits a surrogate of the link, and trains points through it. All that is sent has |x| <= 1."""

    def __init__(self, m: int, n: int, loss: str | None, rng: np.random.Generator) -> None:
        loss = checked_loss(loss or ("bits" if m.bit_count() == 1 else "symbols"), m)
        with seeded(int(rng.integers(2**63))):
            self._surrogate = Surrogate()
        self._task = SurrogateTask(
            m, n, loss, _LEAST_NOISE, 1.0, None, rng, surrogate=self._surrogate
        )
        self._rng = rng
        self._rate = 0.01
        self._centre, self._scale = 0j, 1.0

    def fit(self, sent: Array, received: Array, steps: int, progress: Progress = silent) -> None:
        """Learn the link from complex samples, going on from the last fit."""
        rows = self._rng.permutation(np.flatnonzero(sound(received)))[:_MOST_SAMPLES]
        x, y = sent.reshape(-1)[rows], received.reshape(-1)[rows].astype(complex)
        check_alive(x, y)
        self._centre, self._scale = y.mean(), y.std()
        y = (y - self._centre) / self._scale
        with training():
            self._surrogate.fit(x, y, steps, self._rate, self._rng, progress)
        self._rate = 0.004

    def search(self, steps: int, progress: Progress = silent) -> Array:
        """The best points (M, N) from fresh starts."""
        with training():
            return shaping.shape(self._task, steps, progress)[0].double().numpy()

    def refine(self, points: Array, steps: int, progress: Progress = silent) -> Array:
        """`points` moved to the nearest optimum."""
        with training():
            return shaping.refine(self._task, points, steps, progress).double().numpy()

    @torch.no_grad()
    def expected(self, points: Array) -> tuple[Constellation, Array]:
        """Where the points should arrive, as whole samples, and the covariance of each."""
        means, covariances = self._surrogate.gaussians(self._task.tensor(points))
        # A hard limiter may put two points in one place, which a constellation refuses.
        apart = means.double().numpy() + 1e-9 * self._rng.random(means.shape)
        arrivals = Constellation(to_samples(apart) * self._scale + self._centre)
        return arrivals, covariances.double().numpy() * self._scale**2
