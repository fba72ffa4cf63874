"""Retraining the points from the frames that arrive."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.modem import GaussianModem
from neuralphy.progress import Progress, silent
from neuralphy.train.live.receiver import Delivery, LiveReceiver
from neuralphy.train.transmitters.planner import Planner

WINDOW_FRAMES = 64
_FEWEST_FRAMES = 16
_STEPS = 300
_ROUNDS_A_SEARCH = 4
# New points must be expected to lose clearly fewer bits than those that they replace.
_MARGIN = 0.99


class Teacher:
    """Fits a surrogate to the latest frames, and proposes better points to the `receiver`.

    Most rounds move the points a little. Every fourth also tries fresh starts.
    """

    def __init__(self, receiver: LiveReceiver, seed: Seed = 0) -> None:
        m, n = receiver.start.m, receiver.start.n
        self.rounds = 0
        self._receiver = receiver
        self._planner = Planner(m, n, None, np.random.default_rng(seed))
        self._window: deque[tuple[Array, Array]] = deque(maxlen=WINDOW_FRAMES)
        self._fresh = 0

    def learn(self, deliveries: Sequence[Delivery], progress: Progress = silent) -> None:
        """One round, if enough frames are new. `progress` may raise to cut it short."""
        self._window.extend((delivery.sent, delivery.received) for delivery in deliveries)
        self._fresh += len(deliveries)
        if self._fresh < _FEWEST_FRAMES:
            return
        self._fresh = 0
        planner, receiver = self._planner, self._receiver
        sent, received = map(np.concatenate, zip(*self._window, strict=True))
        planner.fit(sent, received, _STEPS, progress)
        self.rounds += 1
        current = receiver.wanted.points.points / receiver.peak
        if self.rounds % _ROUNDS_A_SEARCH == _ROUNDS_A_SEARCH - 1:
            points = planner.search(_STEPS, progress, current)
        else:
            points = planner.refine(current, _STEPS // 4, progress)
        old, new = planner.costs(current, points)
        if new < _MARGIN * old:
            receiver.propose(receiver.peak * points, self._expected_decoder(points))

    def _expected_decoder(self, points: Array) -> GaussianModem:
        n = points.shape[1]
        arrivals, covariances = self._planner.expected(points)
        covariances = covariances[:, :n, :n]
        n0 = 2 * np.linalg.eigvalsh(covariances).min()
        # Taking the arrivals as its points leaves the demapper only small errors to learn.
        means = arrivals.points[:, :n]
        return GaussianModem(means, means, covariances - n0 / 2 * np.eye(n), n0)
