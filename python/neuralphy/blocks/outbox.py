"""Output that is made in whole packets and leaves in whatever pieces the scheduler allows."""

from collections import deque

from neuralphy.arrays import Array


class Outbox:
    def __init__(self) -> None:
        self._parts: deque[Array] = deque()
        self.size = 0

    def add(self, items: Array) -> None:
        self._parts.append(items)
        self.size += len(items)

    def drain(self, out: Array) -> int:
        """Move the oldest items to `out`, and return how many."""
        count = 0
        while self._parts and count < len(out):
            part, room = self._parts.popleft(), len(out) - count
            if len(part) > room:
                self._parts.appendleft(part[room:])
                part = part[:room]
            out[count : count + len(part)] = part
            count += len(part)
        self.size -= count
        return count
