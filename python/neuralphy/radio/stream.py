"""What a source and a sink of samples look like, whether radio, socket or file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from neuralphy.arrays import Array

Time: TypeAlias = tuple[int, float]
"""Whole seconds and a fraction, as in UHD's `rx_time`."""

CHUNK = 1 << 16
"""The most samples that a live source or sink moves at once."""

POLL_SECONDS = 0.1
"""How long a live source waits before it gives an empty chunk."""


@dataclass(frozen=True)
class Chunk:
    """complex64 samples. `time` is that of the first, and is given only at a start or a gap."""

    samples: Array
    time: Time | None = None


@dataclass(frozen=True)
class Source:
    """Samples that arrive. A `live` source never ends by itself."""

    chunks: Iterator[Chunk]
    live: bool
    rate: float | None = None
    frequency: float | None = None


Sink: TypeAlias = Callable[[Array], None]
"""Sends complex64 samples as one burst, and waits if it must."""
