"""The gradient search, running inside a flowgraph."""

from collections.abc import Iterator

import numpy as np

from neuralphy.arrays import Array
from neuralphy.blocks.messages import model_message
from neuralphy.errors import integer
from neuralphy.modem import Constellation
from neuralphy.modem.search.gradient import GradientSearch
from neuralphy.modem.search.labels import relabel
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import SyncBlock

_STEPS_PER_MESSAGE = 25


class constellation_source(SyncBlock):
    """Runs a `GradientSearch`, and streams its current points over and over, in label order.

    It takes one step for each `samples_per_step` samples, rounded up to whole passes over the
    points, so a throttle sets the pace. The port "modem" carries the points at the start, every
    25 steps, and at the end, when they also get good bit labels. `steps` defaults to the paper's
    count. Any message on "restart" starts again from new random points.
    """

    def __init__(
        self,
        m: int = 16,
        n: int = 2,
        snr_db: float | None = None,
        steps: int | None = None,
        samples_per_step: int = 1024,
        seed: int = 0,
    ) -> None:
        super().__init__("neuralphy_constellation_source", None, [np.complex64])
        self._settings = (m, n, snr_db)
        self._steps = None if steps is None else integer("steps", steps, 1, 10**9)
        self._samples_per_step = integer("samples_per_step", samples_per_step, 1, 1 << 22)
        self._publish = self.publisher("modem")
        self._outbox = Outbox(self)
        self.set_seed(seed)
        self.listen("restart", self._restart)

    def set_seed(self, seed: int) -> None:
        """Start the search again from this seed's points. Safe while running."""
        self.seed = integer("seed", seed, 0, 2**63 - 1)
        search = GradientSearch(*self._settings, seed=self.seed)
        self.modem = Constellation(search.points)
        self._frames = self._run(search)

    def work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            self._outbox.add(next(self._frames))
        return self._outbox.drain(outputs[0])

    def _restart(self, message: object) -> None:
        self.set_seed(self.seed + 1)

    def _run(self, search: GradientSearch) -> Iterator[Array]:
        """The samples of each step in turn, and then those of the result for ever."""
        for step in range(self._steps or search.paper_steps):
            yield self._show(search.points, announce=step % _STEPS_PER_MESSAGE == 0)
            search.advance()
        result = self._show(relabel(search.points, np.random.default_rng(self.seed)), announce=True)
        while True:
            yield result

    def _show(self, points: Array, announce: bool) -> Array:
        self.modem = modem = Constellation(points)
        if announce:
            self._publish(model_message(modem))
        samples = modem.modulate(np.arange(modem.m))
        return np.tile(samples, -(-self._samples_per_step // len(samples)))
