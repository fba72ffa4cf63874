"""Where a frame's symbols lie. See docs/single-carrier.md.

A frame is an up-chirp, the header, a down-chirp, and the payload with pilots. A frequency offset
moves the two chirps' correlation peaks in opposite directions, so together they give time and
frequency, and the header between them needs no extrapolated phase.
"""

import functools
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from neuralphy.arrays import Array, from_bits
from neuralphy.link.codec import Mode
from neuralphy.link.packet_codec import HEADER_BITS, scrambling_bits

_Count = TypeVar("_Count", int, Array)
_QUARTER_TURNS = np.array([1, 1j, -1, -1j], np.complex64)
_PILOTS = 4096


@dataclass(frozen=True)
class Layout:
    """The frame of payloads that carry at least `least_bits` of data in a symbol."""

    least_bits: float
    chirp_length: int
    header_copies: int
    pilot_period: int

    @functools.cached_property
    def chirp(self) -> Array:
        """The up-chirp exp(jπ(k - (L-1)/2)²/L). The down-chirp is its conjugate."""
        time = np.arange(self.chirp_length) - (self.chirp_length - 1) / 2
        return np.exp(1j * np.pi * time**2 / self.chirp_length).astype(np.complex64)

    @property
    def header_length(self) -> int:
        return self.header_copies * HEADER_BITS // 2

    @property
    def header(self) -> slice:
        return slice(self.chirp_length, self.chirp_length + self.header_length)

    @property
    def head_length(self) -> int:
        """The symbols of both chirps and the header."""
        return self.header.stop + self.chirp_length

    @functools.cached_property
    def preamble(self) -> Array:
        """The head, with zeros in place of the header."""
        gap = np.zeros(self.header_length, np.complex64)
        return np.concatenate([self.chirp, gap, self.chirp.conj()])

    def length(self, payload: _Count) -> _Count:
        """The symbols of a frame that has so many of payload."""
        return self.head_length + payload + -(-payload // (self.pilot_period - 1))

    def padded_length(self, payload: int) -> int:
        """`length`, with the last run of payload filled up."""
        return self.length(payload + -payload % (self.pilot_period - 1))

    def frames(self, header: Array, payload: Array, cells: Array) -> Array:
        """All the symbols (frames, n), from a `payload` whose rows are zero after their `cells`."""
        frames = self.placed(payload)
        frames[:, : self.head_length], frames[:, self.header] = self.preamble, header
        run = self.pilot_period - 1
        rows, pilots = np.nonzero(np.arange(0, payload.shape[1], run) < cells[:, None])
        # A last run that is short has its pilot early.
        places = self.head_length + np.minimum((pilots + 1) * run, cells[rows]) + pilots
        frames[rows, places] = _pilots().take(pilots, mode="wrap")
        return frames

    def placed(self, payload: Array) -> Array:
        """Values (frames, cells) in the payload's places, with zeros up to a whole last run."""
        count, run = len(payload), self.pilot_period - 1
        whole, rest = divmod(payload.shape[1], run)
        frames = np.zeros((count, self.padded_length(payload.shape[1])), payload.dtype)
        body = frames[:, self.head_length :].reshape(count, -1, self.pilot_period)
        body[:, :whole, :run] = payload[:, : whole * run].reshape(count, whole, run)
        body[:, -1, :rest] = payload[:, whole * run :]
        return frames

    def payload(self, frames: Array, cells: int) -> Array:
        """The inverse of `placed`."""
        body = frames[:, self.head_length :].reshape(len(frames), -1, self.pilot_period)
        return np.ascontiguousarray(body[..., :-1].reshape(len(frames), -1)[:, :cells])


LAYOUTS = Layout(2.0, 64, 1, 49), Layout(0.6, 128, 4, 35), Layout(0.0, 512, 16, 21)


def layout_for(mode: Mode) -> Layout:
    """The shortest layout that does not fail before a payload in this mode."""
    return next(layout for layout in LAYOUTS if mode.efficiency >= layout.least_bits)


@functools.cache
def _pilots() -> Array:
    return _QUARTER_TURNS[from_bits(scrambling_bits(2 * _PILOTS).reshape(-1, 2))]
