"""Simulated callers, slot by slot, for driving a real queue."""

from collections.abc import Sequence

import numpy as np

from neuralphy.admission.simulation import ANY_PLACE, checked_requests
from neuralphy.admission.sources import Source
from neuralphy.arrays import Seed
from neuralphy.errors import positive


class Callers:
    """`requests[k]` callers a slot ask to send `sources[k]`, and stay about `holding` slots."""

    def __init__(
        self, sources: Sequence[Source], requests: Sequence[float], holding: float, seed: Seed = 0
    ) -> None:
        self.sources = sources
        self.requests = checked_requests(requests, sources)
        self._ending = 1 / positive("holding", holding)
        self._rng = np.random.default_rng(seed)
        self._asked = 0
        self.connected: dict[int, tuple[Source, int]] = {}

    def asking(self) -> list[tuple[int, int]]:
        """This slot's new callers: a number and a class for each."""
        kinds = np.repeat(range(len(self.sources)), self._rng.poisson(self.requests))
        callers = list(enumerate(self._rng.permutation(kinds).tolist(), self._asked))
        self._asked += len(callers)
        return callers

    def connect(self, caller: int, kind: int) -> None:
        self.connected[caller] = self.sources[kind], int(self._rng.integers(ANY_PLACE))

    def leaving(self) -> list[int]:
        callers = [caller for caller in self.connected if self._rng.random() < self._ending]
        for caller in callers:
            del self.connected[caller]
        return callers

    def sending(self) -> list[int]:
        """The caller of each of this slot's cells. A part of a cell is sent with that chance."""
        callers = []
        for caller, (source, place) in self.connected.items():
            callers += [caller] * int(source.cells[place % len(source.cells)] + self._rng.random())
            self.connected[caller] = source, place + 1
        self._rng.shuffle(callers)
        return callers
