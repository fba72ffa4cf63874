"""What the link asks of a waveform: cells into samples, and samples into cells and their noise.

A cell is one complex sample of a modem, on the scale of `Mode.points`. Every method works on a
batch of frames, and a frame's result must not depend on which others are in its batch.
"""

import bisect
import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from neuralphy.arrays import Array, from_bits
from neuralphy.errors import InputError
from neuralphy.link.codec import Codec, Mode
from neuralphy.link.history import History
from neuralphy.modem import Modem

S = TypeVar("S", bound="Sightings")


@dataclass(init=False)
class Sightings:
    """The frames that are on their way through the receiver, as arrays with one row each.

    A waveform adds fields of its own in a subclass.
    """

    start: Array
    """The position of the first sample."""
    end: Array
    """The position after the last sample that the next step reads."""
    group: Array
    """Only frames with one group, and one mode, are put in a batch."""
    quality: Array
    """Of two sightings of one frame, the one with more is kept."""
    whole: Array
    """Whether `end` is the end of the payload."""
    size: Array
    number: Array
    mode: Array
    cells: Array
    """The payload's length in cells. The link fills these four from the header."""

    def __init__(self, count: int) -> None:
        self.start, self.end, self.group, self.size, self.number, self.cells = np.zeros(
            (6, count), np.int64
        )
        self.quality, self.whole = np.zeros(count, np.float32), np.zeros(count, bool)
        self.mode = np.full(count, None)

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self: S, rows: Any) -> S:
        return self.replaced(**{name: field[rows] for name, field in vars(self).items()})

    def replaced(self: S, **fields: Array) -> S:
        """A shallow copy with other values in some fields."""
        other = copy.copy(self)
        vars(other).update(fields)
        return other

    def joined(self: S, *others: S) -> S:
        filled = [part for part in (self, *others) if len(part)] or [self]
        if len(filled) == 1:
            return filled[0]
        return self.replaced(
            **{name: np.concatenate([vars(part)[name] for part in filled]) for name in vars(self)}
        )


class Reception(ABC):
    """The equalised header or payload of a batch. Shorter frames are padded with finite values.

    `mean` and `variance`, shaped like `symbols[rows]`, say what the decoder believes was sent.
    They are zero after a frame's end.
    """

    symbols: Array
    """complex64 (frames, cells), unbiased."""
    noise: Array
    """float32 (frames, cells): the noise power of each, above zero."""

    @abstractmethod
    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        """Fields of `Frame`, with a value for each row: `length`, `snr_db`, `carrier_offset`,
        `channel`, and any others that the waveform has. Large ones are wanted only `in_full`.
        """

    def refined(self, rows: Array, mean: Array, variance: Array) -> "Reception | None":
        """These rows measured again, given the decoder's soft symbols."""
        return None

    def alternative(self, number: int, rows: Array) -> "tuple[Array, Reception] | None":
        """Some of these failed rows, read afresh under another assumption.

        `number` counts up to `Demodulator.alternatives`.
        """
        return None

    def frame_llrs(self, network: Any) -> Array:
        """(frames, bits) from a whole-frame receiver, which is a modem with `frame_llrs`."""
        raise NotImplementedError


class Demodulator(ABC):
    """Finds frames and equalises them. The link calls its methods in the order given here.

    Those that are given `frames` are called once `history` reaches `frames.end`, and may update
    their fields. They may run on two threads at once, each with its own batch.
    """

    lookback: int
    """How many samples are read before `position`, or before a frame's start."""
    resolution: int
    """Sightings with one header that start within this many samples are of one frame."""
    alternatives = 0

    @property
    @abstractmethod
    def position(self) -> int:
        """Where the search for frames has got to."""

    @abstractmethod
    def detect(self, history: History, end: int) -> Any:
        """New `Sightings` in the samples up to `end`, with their `start`, `end` and `group`."""

    @abstractmethod
    def header(self, history: History, frames: Any) -> Reception:
        """The cells of the headers. It also sets `quality`."""

    def lengthen(self, frames: Any) -> Array:
        """Set the `end` and `group` of unreadable headers that may be longer. Returns which."""
        return np.zeros(len(frames), bool)

    def is_frame(self, header: Any, rows: Array) -> Array:
        """Which of these rows with unreadable headers are frames, and not false alarms."""
        return np.ones(len(rows), bool)

    @abstractmethod
    def expect_payload(self, frames: Any) -> None:
        """Set `end`, `group` and `whole` for frames of one mode, whose headers have been read."""

    def follow(self, history: History, frames: Any, header: Array) -> None:
        """Track frames that are not `whole`, and set their next `end`, `group` and `whole`."""
        raise NotImplementedError

    @abstractmethod
    def payload(self, history: History, frames: Any, header: Array) -> Reception:
        """The cells of whole frames. `header` holds the header's cells as they were sent."""

    def shortened(self, frames: Any, missing: Array) -> Any:
        """Those of the whole frames that can be read without their last `missing` samples."""
        return frames[:0]


class Modulator(ABC):
    @abstractmethod
    def modulate(self, mode: Mode, header: Array, payload: Array, cells: Array) -> list[Array]:
        """A complex64 burst for each row of `header` and `payload`, which hold cells.

        Each row of `payload` has its number of `cells`, and then zeros.
        """


class Format(ABC):
    """What the two ends of a link agree on: a waveform, its codec, and a first modem and code."""

    is_stock = False
    max_samples = 1 << 22
    """The longest frame. It is held whole, several times over."""

    def __init__(self, codec: Codec, header_modem: Modem, modem: Modem, code: str) -> None:
        """Call this last: it uses `length`."""
        self.codec, self.header_modem, self.modem, self.code = codec, header_modem, modem, code
        self.mode = codec.mode(modem, code)
        self.max_bytes = self.largest_size(self.mode)

    @abstractmethod
    def header_cells(self, mode: Mode) -> int:
        """How many symbols of `header_modem` a header takes."""

    @abstractmethod
    def length(self, mode: Mode, cells: Any) -> Any:
        """The samples of a frame whose payload has so many cells. Takes an array too."""

    @abstractmethod
    def modulator(self, rolloff: int, level: float | None) -> Modulator: ...

    @abstractmethod
    def demodulator(self, antennas: int, estimator: Any, stages: frozenset[str]) -> Demodulator: ...

    def uses_decoder_of(self, modem: Modem) -> bool:
        """Whether a modem's own decoder suits this waveform. If not, distance decides."""
        return True

    def check_network(self, modem: Modem, antennas: int) -> None:
        """Refuse a whole-frame receiver, which is a modem with `frame_llrs`, that does not fit."""
        if hasattr(modem, "frame_llrs"):
            raise InputError(f"{modem.name} reads OFDM frames, and this waveform is another")

    def payload_cells(self, mode: Mode, size: Any) -> Any:
        return mode.cell_count(self.codec.data_bits(mode, size))

    def header(self, mode: Mode, sizes: Array, numbers: Array) -> Array:
        """The cells of some headers: complex64 (frames, header_cells)."""
        width = self.header_modem.bits_per_symbol
        bits = self.codec.encode_headers(mode, sizes, numbers, self.header_cells(mode) * width)
        labels = bits if width == 1 else from_bits(bits.reshape(len(bits), -1, width))
        return self.header_modem.modulate(labels).reshape(len(bits), -1)

    def largest_size(self, mode: Mode) -> int:
        """The most bytes that a frame holds."""

        def length(size: int) -> int:
            return self.length(mode, self.payload_cells(mode, size))

        return bisect.bisect(range(1, self.codec.max_bytes + 1), self.max_samples, key=length)

    def checked_size(self, size: int, mode: Mode | None = None) -> int:
        largest = self.max_bytes if mode in (None, self.mode) else self.largest_size(mode)
        if not 1 <= size <= largest:
            frame = "the stock frame" if self.is_stock else "a frame"
            raise InputError(
                f"a packet of {size:,} bytes cannot be sent: {frame} holds 1 to {largest:,}"
            )
        return size

    def samples(self, size: int, mode: Mode | None = None) -> int:
        """The length of the frame for a packet of `size` bytes."""
        mode = mode or self.mode
        return int(self.length(mode, self.payload_cells(mode, self.checked_size(size, mode))))
