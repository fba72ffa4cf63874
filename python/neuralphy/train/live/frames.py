"""The single-carrier frames of the learning link, at one sample a symbol.

A frame is a preamble, a header, then a body with a pilot after every 16 samples. Those three are
BPSK at the peak amplitude, so an amplifier treats them all alike. The body holds known symbols of
the points in use, probes, and the payload. The first two follow from the frame's number.
"""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np
from scipy import fft, signal

from neuralphy.arrays import Array
from neuralphy.channels.base import phasor
from neuralphy.train.transmitters.probing import INSIDE, probes

KNOWN_SYMBOLS = 256
PROBES = 256
MAX_PAYLOAD = 4096
FRAME_NUMBERS = 1 << 32

_FIELDS = struct.Struct(">IIIIBH")
_PREAMBLE = 128
_HEAD = _PREAMBLE + 8 * (_FIELDS.size + 4)
_PILOT_GAP = 16
_SIGNS = (1 - 2 * signal.max_len_seq(13)[0]).astype(np.float32)[1000:]
_TURNS = _SIGNS[1:_PREAMBLE] * _SIGNS[: _PREAMBLE - 1]
_THRESHOLD = 0.45
_SEARCH = 8192
_PHASE_WINDOW = signal.windows.hann(1025).astype(np.float32)
_LARGEST_SAMPLE = 1e15


@dataclass(frozen=True)
class Header:
    """`session` is new at each start of the transmitter, and `since` is the first frame that
    used the points whose identity is `points_id`. `count` symbols are payload."""

    session: int
    number: int
    points_id: int
    since: int
    samples_per_symbol: int
    count: int

    @property
    def body_samples(self) -> int:
        return PROBES + (KNOWN_SYMBOLS + self.count) * self.samples_per_symbol

    def signs(self) -> Array:
        """The preamble and this header, as ±1."""
        fields = _FIELDS.pack(*astuple(self))
        data = bytes(_PREAMBLE // 8) + fields + zlib.crc32(fields).to_bytes(4, "big")
        return (1 - 2 * np.unpackbits(np.frombuffer(data, np.uint8)).view(np.int8)) * _SIGNS[:_HEAD]


@dataclass(frozen=True)
class Frame:
    """A received body, divided by the `gain` and phase that the pilots show."""

    header: Header
    body: Array
    gain: complex


def training_part(number: int, m: int) -> tuple[Array, Array]:
    """The known labels of a frame, and its probes within |x| = 1."""
    rng = np.random.default_rng(number)
    return (rng.random(KNOWN_SYMBOLS) * m).astype(np.intp), probes(PROBES, rng)


def build(header: Header, body: Array, peak: float) -> Array:
    """The samples of a frame."""
    reference = _reference(header)
    samples = (reference * (INSIDE * peak)).astype(np.complex64)
    samples[reference == 0] = body
    return samples


class Deframer:
    """Finds frames in a stream of any gain, phase and carrier offset.

    `idle` counts the samples since the last frame, and `spoiled` those that were not finite.
    """

    def __init__(self) -> None:
        self.idle = 0
        self.spoiled = 0
        self._held = np.empty(0, np.complex64)

    def frames(self, samples: Array) -> Iterator[Frame]:
        """The frames that end in `samples`. A spoiled sample in a body is NaN."""
        usable = np.abs(samples) < _LARGEST_SAMPLE
        self.spoiled += int(np.count_nonzero(~usable))
        self._held = np.concatenate([self._held, np.where(usable, samples, np.complex64("nan"))])
        while len(self._held) >= _HEAD:
            header = _read_header(np.nan_to_num(self._held[:_HEAD]))
            if header is None:
                skipped = 1 + _next_preamble(np.nan_to_num(self._held[1:_SEARCH]))
                self._held, self.idle = self._held[skipped:], self.idle + skipped
                continue
            reference = _reference(header)
            if len(self._held) < len(reference):
                return
            whole = self._held[: len(reference)]
            frame = _aligned(header, whole, reference)
            # A frame that lost samples has swallowed the start of the next one.
            skipped = len(whole) if frame else _HEAD
            self._held, self.idle = self._held[skipped:], 0
            if frame:
                yield frame


def _reference(header: Header) -> Array:
    """A frame's preamble, header and pilots as ±1, with zero in the places of its body."""
    pilots = header.body_samples // _PILOT_GAP
    reference = np.zeros(_HEAD + header.body_samples + pilots, np.float32)
    reference[:_HEAD] = header.signs()
    reference[_HEAD + _PILOT_GAP :: _PILOT_GAP + 1] = _SIGNS[_HEAD : _HEAD + pilots]
    return reference


def _next_preamble(samples: Array) -> int:
    """Where a preamble may start. Turns between samples are used, which an offset leaves alone."""
    turns = phasor(np.angle(samples[1:] * samples[:-1].conj()))
    match = np.abs(signal.correlate(turns, _TURNS, "valid", "fft"))
    found = np.flatnonzero(match > _THRESHOLD * len(_TURNS))
    return int(found[0]) if len(found) else len(match)


def _frequency_removed(samples: Array, reference: Array) -> Array:
    size = 1 << (8 * len(samples)).bit_length() - 1
    known = np.nan_to_num(samples[: len(reference)]) * reference
    cycles = fft.fftfreq(size)[np.abs(fft.fft(known, size)).argmax()]
    turns = cycles * np.arange(len(samples)) % 1
    return samples * phasor((-2 * np.pi * turns).astype(np.float32))


def _read_header(samples: Array) -> Header | None:
    steady = _frequency_removed(samples, _SIGNS[:_PREAMBLE]) * _SIGNS[:_HEAD]
    steady *= phasor(-np.angle(steady[:_PREAMBLE].sum()))
    # Squaring takes out BPSK, so the header's own samples can refine the phase.
    steady[_PREAMBLE:] *= phasor(-np.angle(np.sum(steady[_PREAMBLE:] ** 2)) / 2)
    data = np.packbits(steady[_PREAMBLE:].real < 0).tobytes()
    if zlib.crc32(data[:-4]).to_bytes(4, "big") != data[-4:]:
        return None
    header = Header(*_FIELDS.unpack(data[:-4]))
    return header if header.count <= MAX_PAYLOAD and header.samples_per_symbol <= 16 else None


def _aligned(header: Header, samples: Array, reference: Array) -> Frame | None:
    """The frame, or None if its last pilots do not agree with the rest."""
    steady = _frequency_removed(samples, reference)
    known = np.nan_to_num(steady) * reference
    turn = phasor(-np.angle(signal.oaconvolve(known, _PHASE_WINDOW, "same")))
    pilots = (known * turn)[reference != 0]
    size = pilots.real.mean()
    if not pilots[-24:].real.mean() > 0.6 * size > 0:
        return None
    gain = size * np.exp(1j * np.angle(np.nansum(samples[:_HEAD] * reference[:_HEAD])))
    return Frame(header, (steady * turn / size)[reference == 0], complex(gain))
