"""What a source and a sink of samples look like, whether radio, socket or file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import finite, integer, positive

Time: TypeAlias = tuple[int, float]
"""Whole seconds and a fraction, as in UHD's `rx_time`."""

CHUNK = 1 << 16
"""The most samples that a radio or a socket moves at once."""

POLL_SECONDS = 0.1
"""How long a source waits for samples before it gives an empty chunk."""

DEFAULT_RATE = 1e6
MOST_ANTENNAS = 8


@dataclass(frozen=True)
class Tuning:
    """Where the link is, in hertz and samples a second, and how a radio is to be set for it.

    `gain` is in decibels, `antenna` is the name of a port, and `antennas` counts receive channels.
    """

    frequency: float | None = None
    rate: float | None = None
    gain: float | None = None
    antenna: str | None = None
    antennas: int | None = None

    def __post_init__(self) -> None:
        for name, check in ("frequency", finite), ("rate", positive), ("gain", finite):
            if getattr(self, name) is not None:
                check(f"--{name}", getattr(self, name))
        if self.antennas is not None:
            integer("--antennas", self.antennas, 1, MOST_ANTENNAS)


@dataclass(frozen=True)
class Chunk:
    """complex64 samples: (samples,) from one antenna, and (antennas, samples) from several.

    `time` is that of the first sample, and is given only at a start or a gap. `frequency` is given
    only where the source was tuned anew. A chunk with no samples says that the source is idle.
    """

    samples: Array
    time: Time | None = None
    frequency: float | None = None

    @classmethod
    def idle(cls, antennas: int = 1) -> "Chunk":
        return cls(np.empty((antennas, 0) if antennas > 1 else 0, np.complex64))

    @property
    def count(self) -> int:
        return self.samples.shape[-1]


@dataclass(frozen=True)
class Source:
    """Samples that arrive. A `live` source never ends by itself."""

    chunks: Iterator[Chunk]
    live: bool
    rate: float | None = None
    frequency: float | None = None
    antennas: int = 1
    piped: bool = False
    """Whether it is a pipe, which may pause, and may or may not end."""
    datatype: str | None = None
    """How a file or a pipe holds the samples."""
    retunings: tuple[float, ...] = ()
    """The other frequencies that a recording visits."""
    settings: Callable[[], str] | None = None
    """Describes a radio's gain and antenna as they are now."""


Sink: TypeAlias = Callable[[Array], None]
"""Sends complex64 samples as one burst, and waits if it must.

It raises BrokenPipeError if the program that took the samples has gone.
"""
