"""A slotted link's buffer that holds real packets."""

from collections import deque
from typing import Generic, NamedTuple, TypeVar

from neuralphy.admission.link import Link

T = TypeVar("T")


class Report(NamedTuple):
    """One interval: cells offered and lost, the mean wait of those sent, and its length."""

    offered: float
    lost: float
    delay: float
    slots: int


class PacketQueue(Generic[T]):
    """First in, first out. A packet that does not fit is lost whole.

    As on `Link`, the cells that leave in a slot need no room in the buffer. A packet longer than
    a slot leaves in the slot in which its last cell does.
    """

    def __init__(self, link: Link) -> None:
        self.link = link
        self._waiting: deque[tuple[T, float, int]] = deque()
        self._cells = 0.0
        self._head_sent = 0.0
        self._slot = 0
        self.offered = 0.0
        """The cells offered so far in this interval."""
        self._lost = self._sent = self._waited = 0.0

    def offer(self, packet: T, cells: float) -> None:
        self.offered += cells
        if self._cells - self._head_sent + cells > self.link.buffer + self.link.capacity:
            self._lost += cells
        else:
            self._waiting.append((packet, cells, self._slot))
            self._cells += cells

    def end_slot(self) -> tuple[list[T], Report | None]:
        """The packets that this slot sends, and a report if it ends an interval."""
        leaving = []
        room = self._head_sent + self.link.capacity
        while self._waiting and self._waiting[0][1] <= room:
            packet, cells, arrival = self._waiting.popleft()
            leaving.append(packet)
            room -= cells
            self._cells -= cells
            self._sent += cells
            self._waited += cells * (self._slot - arrival)
        self._head_sent = room if self._waiting else 0.0
        self._slot += 1
        if self._slot % self.link.interval:
            return leaving, None
        delay = self._waited / self._sent if self._sent else 0.0
        report = Report(self.offered, self._lost, delay, self.link.interval)
        self.offered = self._lost = self._sent = self._waited = 0.0
        return leaving, report
