"""What the receiver hands out."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias

from neuralphy.arrays import Array

Status: TypeAlias = Literal["delivered", "failed", "dropped", "foreign"]


@dataclass(slots=True, eq=False)
class Frame:
    """A frame that was found, how it ended, and what was measured on it.

    What could not be measured is NaN or None. A delivered frame has the fields from `symbols` on
    only if the receiver keeps symbols. If the header was not read, they describe the header.
    """

    start: int
    """The first sample, counted over all that the receiver was given."""
    length: int
    """In samples."""
    status: Status = "delivered"
    """As in `Counters`."""
    reason: str = ""
    """Why it was not delivered."""
    payload: bytes = b""
    """As decoded. It is right only if the frame was delivered."""
    number: int = -1
    """The transmitter's count, modulo 4,096; or -1 if the header was not read."""
    mode: Any = field(default=None, repr=False)
    """The `Mode` that the header names, with its `modem` and `code_name`."""
    snr_db: float = float("nan")
    """The frame's mean power over the noise in the whole band, averaged over the antennas."""
    carrier_offset: float = float("nan")
    """In cycles a sample."""
    evm: float = float("nan")
    """The RMS error of the equalised payload, over its RMS amplitude."""
    channel: Any = field(default=None, repr=False)
    """The frequency response, centred: (fft_len,), or (antennas, fft_len) if there are several."""
    ls: Any = field(default=None, repr=False)
    """OFDM: the least-squares response on the preamble, shaped like `channel`."""
    n0: float = field(default=float("nan"), repr=False)
    """The noise power of `ls`."""
    time: tuple[int, float] | None = None
    """Of the first sample, as whole seconds and a fraction. None without a sample rate."""
    symbols: Array | None = field(default=None, repr=False)
    """The equalised payload, in the shape and on the scale of `modem.modulate(labels)`."""
    noise: Array | None = field(default=None, repr=False)
    """The n0 of each symbol."""
    llrs: Array | None = field(default=None, repr=False)
    """What the decoder was given: float32 (symbols, bits)."""
    labels: Array | None = field(default=None, repr=False)
    """The labels of the decoded bits."""
    measured: Array | None = field(default=None, repr=False)
    """OFDM: the least-squares response on the whole frame, shaped like `channel`."""
    cells: Array | None = field(default=None, repr=False)
    """OFDM: the synchronised frame near unit power: complex64 (antennas, symbols, fft_len)."""
    known: Array | None = field(default=None, repr=False)
    """OFDM: the preamble, header and pilots, zero elsewhere: (OFDM symbols, fft_len)."""
    places: Array | None = field(default=None, repr=False)
    """OFDM: where `symbols` lie, as flat indices of `known`."""
    response: Array | None = field(default=None, repr=False)
    """OFDM: the estimated channel of `cells`, shaped like them."""
    cell_n0: float = field(default=float("nan"), repr=False)
    """OFDM: the noise power of `cells`."""


Packet: TypeAlias = Frame
"""A frame that passed its CRC."""
_FIELDS = fields(Frame)


def results_from(columns: Mapping[str, Sequence[Any] | Array]) -> list[Frame]:
    """Frames from the values of some of their fields."""
    last = max(place for place, field in enumerate(_FIELDS) if field.name in columns)
    filled = (columns.get(f.name, itertools.repeat(f.default)) for f in _FIELDS[: last + 1])
    return list(map(Frame, *filled))


@dataclass(slots=True)
class Counters:
    """Every frame that is found ends as delivered, failed, dropped or foreign."""

    found: int = 0
    delivered: int = 0
    failed: int = 0
    """Its header or its payload could not be read."""
    dropped: int = 0
    """It was cut by a gap in the samples, or by their end."""
    foreign: int = 0
    """It was sent with a modem, a code or a version that this receiver does not hold."""
    gaps: int = 0
