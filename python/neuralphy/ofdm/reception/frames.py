"""What is known of the frames that are on their way through the receiver."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.ofdm.framing.base import Headers


@dataclass(slots=True)
class Frames:
    """One row a frame. The stages fill the fields in this order."""

    start: Array
    """The position of the first sample, by the earliest path."""
    window: Array
    """The position of the first symbol's FFT window."""
    gain: Array
    """Brings the preamble to about unit power."""
    offset: Array
    """Of the carrier, in cycles a sample."""
    dc: Array
    toned: Array
    """Whether a steady tone lies over the frame."""
    clock: Array
    """By what fraction the frame is longer than it was sent."""
    symbols: Array
    """How many symbols the next stage reads."""
    size: Array
    number: Array
    code: Array
    total: Array
    """The frame's length in symbols, or 0 until its header is read."""
    n0: Array
    ls: Array
    channel: Array

    @classmethod
    def blank(cls, count: int, fft_len: int) -> "Frames":
        types = {"gain": "f4", "offset": "f8", "dc": "c8", "toned": "?", "clock": "f8", "n0": "f4"}
        rows = {field.name: np.zeros(count, types.get(field.name, "i8")) for field in _FIELDS}
        return cls(**rows | {name: np.zeros((count, fft_len), "c8") for name in ("ls", "channel")})

    @classmethod
    def joined(cls, parts: list["Frames"]) -> "Frames":
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        return cls(*(np.concatenate([getattr(p, field.name) for p in filled]) for field in _FIELDS))

    @property
    def headers(self) -> Headers:
        return Headers(self.size, self.number, self.code)

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Any) -> "Frames":
        return Frames(*[getattr(self, field.name)[rows] for field in _FIELDS])


_FIELDS = fields(Frames)
