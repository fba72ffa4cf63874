"""A slotted link with a finite buffer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError, finite, integer, positive

CELL_BYTES = 53
"""An ATM cell: 48 bytes of data and 5 of header."""


class Carried(NamedTuple):
    lost: float
    delay: float
    """The mean wait of the cells that were kept, in slots."""
    backlog: float
    """The cells left in the buffer."""


@dataclass(frozen=True)
class Link:
    """Sends `capacity` cells a slot, holds up to `buffer` more, and loses the rest.

    Loss and delay are reported every `interval` slots.
    """

    capacity: float
    buffer: float
    interval: int = 500

    def __post_init__(self) -> None:
        positive("the capacity", self.capacity)
        if finite("the buffer", self.buffer) < 0:
            raise InputError(f"the buffer must not be negative, not {self.buffer:g}")
        object.__setattr__(self, "interval", integer("the interval", self.interval, 1, 10**6))

    @classmethod
    def atm(cls, bit_rate: float, slot: float, buffer: float, interval: int = 500) -> "Link":
        """A link of 53-byte cells at `bit_rate` bits a second, in slots of `slot` seconds.

        >>> round(Link.atm(149.76e6, slot=1e-3, buffer=500).capacity)
        353
        """
        bits = positive("the bit rate", bit_rate) * positive("the slot", slot)
        return cls(bits / (8 * CELL_BYTES), buffer, interval)

    def carry(self, arrivals: Array, backlog: float = 0.0) -> Carried:
        """Queue the cells that arrive in successive slots, behind `backlog` waiting ones."""
        buffer, lost, waited = self.buffer, 0.0, 0.0
        for excess in (np.asarray(arrivals) - self.capacity).tolist():
            backlog += excess
            if backlog <= 0:
                backlog = 0.0
                continue
            if backlog > buffer:
                lost += backlog - buffer
                backlog = buffer
            waited += backlog
        kept = float(np.sum(arrivals)) - lost
        return Carried(lost, waited / kept if kept > 0 else 0.0, backlog)
