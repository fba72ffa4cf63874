"""Output that is made in whole packets and leaves in whatever pieces the scheduler allows."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pmt

from neuralphy.arrays import Array

if TYPE_CHECKING:
    from neuralphy.stock.runtime import Block

Tag: TypeAlias = tuple[int, Any, Any]
"""An index among some items, and a key and a value as PMTs."""


class Outbox:
    """A block adds to this only when it is empty, so it holds one call's output at most.

    Given its `block`, it can carry tags for the output `port`, and it is emptied along with the
    buffers when the flowgraph starts again.
    """

    def __init__(self, block: "Block | None" = None, port: int = 0) -> None:
        self._parts: deque[tuple[Array, Sequence[Tag]]] = deque()
        self.size = 0
        self._port = port
        self._gateway: Any = block and block.gateway
        if block:
            block.outboxes.append(self)

    def add(self, items: Array, tags: Sequence[Tag] = ()) -> None:
        self._parts.append((items, tags))
        self.size += len(items)

    def clear(self) -> None:
        self._parts.clear()
        self.size = 0

    def drain(self, out: Array) -> int:
        """Move the oldest items to `out`, the output buffer, and return how many."""
        count, port, no_source = 0, self._port, pmt.PMT_F
        if self._gateway:
            first, add_tag = self._gateway.nitems_written(port), self._gateway.add_item_tag
        while self._parts and count < len(out):
            (part, tags), room = self._parts.popleft(), len(out) - count
            if len(part) > room:
                later = [(index - room, key, value) for index, key, value in tags if index >= room]
                self._parts.appendleft((part[room:], later))
                part, tags = part[:room], [tag for tag in tags if tag[0] < room]
            for index, key, value in tags:
                add_tag(port, first + count + index, key, value, no_source)
            out[count : count + len(part)] = part
            count += len(part)
        self.size -= count
        return count
