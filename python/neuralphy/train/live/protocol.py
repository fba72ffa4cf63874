"""What the learning link sends, as packets of the single-carrier link.

Each frame of labels is three packets. A robust announcement names the points in use. A lesson is
sent in those points and follows from the frame's number, so it teaches even when it cannot be
decoded. The third packet holds the labels.
"""

import struct
from dataclasses import astuple, dataclass
from enum import IntEnum

import numpy as np

from neuralphy.coding import code_rate
from neuralphy.link.codec import NUMBERS
from neuralphy.modem import Modem

MAX_PAYLOAD = 4096
"""The most labels in a frame."""
FRAME_NUMBERS = 1 << 32
DEFAULT_CODE = "ldpc-2/3"
ANNOUNCEMENT_MODEM = "qpsk"
ROBUST_CODE = "ldpc-1/3"
"""That of announcements and lessons."""

_FIELDS = struct.Struct(">IIIIH")
_LESSON_CELLS, _LEAST_LESSON_LABELS = 768, 128


class Part(IntEnum):
    """A packet's number is `PARTS` times its frame's, plus this."""

    ANNOUNCEMENT, LESSON, DATA = range(3)


PARTS = 4  # It divides the count at which packet numbers wrap.


@dataclass(frozen=True)
class Announcement:
    """`session` is new at each start of the transmitter, and `since` is the first frame that
    used the points whose identity is `points_id`. The frame has `count` labels."""

    session: int
    number: int
    points_id: int
    since: int
    count: int

    def to_bytes(self) -> bytes:
        return _FIELDS.pack(*astuple(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Announcement | None":
        return cls(*_FIELDS.unpack(data)) if len(data) == _FIELDS.size else None

    def packet_number(self, part: Part) -> int:
        return (PARTS * self.number + part) % NUMBERS

    def lesson(self, modem: Modem) -> bytes:
        labels = max(_LESSON_CELLS // modem.samples_per_symbol, _LEAST_LESSON_LABELS)
        size = int(labels * modem.bits_per_symbol * code_rate(ROBUST_CODE) / 8)
        # Unlike a Generator's, this stream is the same in every version of NumPy.
        return np.random.PCG64(self.number).random_raw(size).astype(np.uint8).tobytes()


def label_bits(modem: Modem) -> int:
    """The bits of data that one label becomes."""
    return (modem.m - 1).bit_length()
