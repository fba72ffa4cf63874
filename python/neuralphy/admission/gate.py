"""The book of admitted connections, in front of a controller."""

from collections.abc import Hashable

import numpy as np

from neuralphy.admission.checks import class_index
from neuralphy.admission.controller import Controller
from neuralphy.admission.queue import Report
from neuralphy.errors import InputError


class Gate:
    """Counts named connections in and out, so that callers need not know the counts."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.counts = np.zeros(len(controller.peaks), int)
        self._kinds: dict[Hashable, int] = {}
        self._traffic = np.zeros(len(self.counts))
        self._packets = 0

    def request(self, connection: Hashable, kind: int) -> bool:
        """Decide on a connection. One that is already in stays in, and is not counted again."""
        kind = class_index(kind, len(self.counts))
        if connection in self._kinds:
            if self._kinds[connection] != kind:
                raise InputError(f"connection {connection} has another class; release it first")
        elif self.controller.admit(self.counts, kind):
            self._kinds[connection] = kind
            self.counts[kind] += 1
        return connection in self._kinds

    def release(self, connection: Hashable) -> None:
        if connection in self._kinds:
            self.counts[self._kinds.pop(connection)] -= 1

    def passes(self, connection: Hashable) -> bool:
        """Whether a packet of this connection may go on to the queue."""
        if connection not in self._kinds:
            return False
        self._traffic += self.counts
        self._packets += 1
        return True

    def observe(self, report: Report) -> None:
        """Teach the controller an interval, with the counts that its packets met on average."""
        counts = self._traffic / self._packets if self._packets else self.counts
        self._traffic, self._packets = np.zeros(len(counts)), 0
        self.controller.observe(counts, *report)
