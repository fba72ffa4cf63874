"""Retraining the points from the lessons that arrive."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Seed
from neuralphy.progress import Progress, silent
from neuralphy.train.live.link_model import LinkModel
from neuralphy.train.live.receiver import Lesson, LiveReceiver
from neuralphy.train.modems import shaping
from neuralphy.train.modems.task import Task, training

WINDOW_FRAMES = 24
_FEWEST_FRAMES = 8
_STEPS = 100
_LEAST_NOISE = 1e-6  # Relative to the points' energy.
# New points must be expected to lose clearly fewer bits than those that they replace.
_MARGIN = 0.98


class Teacher:
    """Fits a model of the link to the latest lessons, and proposes better points to `receiver`.

    The points' scale is the amplifier's drive, so that is learned with their shape.
    """

    def __init__(self, receiver: LiveReceiver, seed: Seed = 0) -> None:
        self.rounds = 0
        self._receiver, self._rng = receiver, np.random.default_rng(seed)
        self._window: deque[Lesson] = deque(maxlen=WINDOW_FRAMES)

    def learn(self, lessons: Sequence[Lesson], progress: Progress = silent) -> None:
        """One round, if enough lessons are new. `progress` may raise to cut it short."""
        receiver, choice = self._receiver, self._receiver.wanted
        self._window.extend(lessons)
        # The receiver's scale follows the points, so lessons in other points do not fit with these.
        alike = [lesson for lesson in self._window if lesson.choice is choice]
        if len(alike) < _FEWEST_FRAMES:
            return
        self._window.clear()
        modem, peak = choice.points, receiver.peak
        sent = [modem.modulate(lesson.labels) / peak for lesson in alike]
        received = [lesson.symbols.reshape(-1) / peak for lesson in alike]
        link = LinkModel(receiver.format.pulse, sent, received)
        n0 = max(link.n0, _LEAST_NOISE * modem.energy / peak**2)
        task = Task(modem.m, modem.n, "bits", n0, 1.0, link, self._rng)
        with training():
            points = shaping.refine(task, modem.points / peak, _STEPS, progress).numpy()
            old, new = shaping.compared(task, task.tensor([modem.points / peak, points]))
        self.rounds += 1
        if new < _MARGIN * old:
            receiver.propose(peak * points)
