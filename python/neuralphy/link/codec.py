"""From bytes to labels and back, and from a header's fields to its bits and back."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from neuralphy.arrays import Array, to_samples
from neuralphy.coding import Code, Uncoded, code_rate
from neuralphy.coding.crc import CRC_BYTES, chase, crc32_checks
from neuralphy.modem import Modem

NUMBERS = 1 << 12
"""Packet numbers count modulo this."""
# Reject a header if the bits that decoding flipped hold more than this share of Σ|LLR|.
_MOST_FLIPPED = 0.1


class Mode:
    """A modem and a code. A waveform carries `points`, the modem's samples times `scale`."""

    def __init__(self, modem: Modem, code_name: str, code: Code, scale: float = 1.0) -> None:
        self.modem, self.code_name, self.code, self.scale = modem, code_name, code, scale
        self.is_coded = not isinstance(code, Uncoded)
        self.points = (to_samples(modem.points) * scale).astype(np.complex64)
        self.efficiency = code_rate(code_name) * modem.bits_per_symbol / modem.samples_per_symbol
        """Data bits a cell. A cell is one complex sample of the modem."""

    def cell_count(self, bits: Any) -> Any:
        """How many cells carry `bits` data bits. Takes an array too."""
        labels = -(-self.code.coded_bits(bits) // self.modem.bits_per_symbol)
        return labels * self.modem.samples_per_symbol

    def labels(self, bits: Array) -> Array:
        """Data bits (frames, k), encoded and cut into labels, with zeros to fill the last."""
        coded, width = self.code.encode(bits), self.modem.bits_per_symbol
        # `from_bits` would take ten times as long over so many short labels.
        labels = np.zeros((len(coded), -(-coded.shape[1] // width)), np.uint16)
        for place in range(width):
            plane = coded[:, place::width]
            labels += labels
            labels[:, : plane.shape[1]] += plane
        return labels

    def cells(self, labels: Array) -> Array:
        """Labels (frames, n) to complex64 (frames, n · samples_per_symbol)."""
        return self.points.take(labels, axis=0).reshape(len(labels), -1)


@dataclass(slots=True)
class Headers:
    """What some headers say, each field (frames,)."""

    size: Array
    """Of the payload, in bytes."""
    number: Array
    mode: Array
    """`Mode` objects. None where the header is unreadable, or names what we do not hold."""
    unsupported: dict[int, str]
    """For the row of each sound header that has no mode, what it names."""


class Unpacked(NamedTuple):
    payloads: list[bytes]
    passed: Array
    """Which of them pass their CRC."""
    numbers: Array


class Codec(ABC):
    """The bit layer of a frame: its header, and the data bits that its code is given.

    Methods take the frames of one mode, and `pack` and `unpack` take frames of one size.
    """

    max_bytes: int
    numbers = NUMBERS
    """A receiver learns a packet's number modulo this."""

    @abstractmethod
    def mode(self, modem: Modem, code: str) -> Mode:
        """The same object each time. Raises `InputError` if no header can name it."""

    @abstractmethod
    def encode_headers(self, mode: Mode, sizes: Array, numbers: Array, length: int) -> Array:
        """The `length` bits that are sent for each header: uint8 (frames, length)."""

    @abstractmethod
    def decode_headers(self, llrs: Array, modems: Sequence[Modem]) -> Headers:
        """Read headers from their (frames, length) LLRs, for a receiver that holds `modems`."""

    @abstractmethod
    def data_bits(self, mode: Mode, size: Any) -> Any:
        """How many bits the code is given for `size` bytes. Takes an array too."""

    @abstractmethod
    def pack(self, mode: Mode, payloads: Sequence[bytes], numbers: Array) -> Array:
        """The data bits of payloads: uint8 (frames, data_bits)."""

    @abstractmethod
    def unpack(
        self, mode: Mode, bits: Array, size: int, numbers: Array, llrs: Array | None = None
    ) -> Unpacked:
        """What data bits hold, given the `size` and `numbers` of their headers.

        Given the `llrs` of the bits, those that fail may be Chase decoded, in place.
        """

    def foreign(self, mode: Mode, sizes: Array, cells: Array) -> dict[int, str]:
        """For each failed row whose payload's `cells` show another kind of frame, its name."""
        return {}


class CrcCodec(Codec):
    """The data bits are the payload and its CRC-32, scrambled."""

    bit_order: ClassVar[Literal["big", "little"]]

    @abstractmethod
    def scrambler(self, numbers: Array, length: int) -> Array:
        """The bytes that are XORed with the data, to broadcast against (frames, length)."""

    def crc_seeds(self, mode: Mode, numbers: Array) -> list[int]:
        return [0] * len(numbers)

    def data_bits(self, mode: Mode, size: Any) -> Any:
        return 8 * (size + CRC_BYTES)

    def pack(self, mode: Mode, payloads: Sequence[bytes], numbers: Array) -> Array:
        joined = b"".join(
            payload + zlib.crc32(payload, seed).to_bytes(CRC_BYTES, "little")
            for payload, seed in zip(payloads, self.crc_seeds(mode, numbers), strict=True)
        )
        blocks = np.frombuffer(joined, np.uint8).reshape(len(payloads), -1)
        scrambled = blocks ^ self.scrambler(numbers, blocks.shape[1])
        return np.unpackbits(scrambled, axis=1, bitorder=self.bit_order)

    def unpack(
        self, mode: Mode, bits: Array, size: int, numbers: Array, llrs: Array | None = None
    ) -> Unpacked:
        blocks = np.packbits(bits, axis=1, bitorder=self.bit_order)
        blocks ^= self.scrambler(numbers, size + CRC_BYTES)
        payloads = [block.tobytes() for block in blocks[:, :size]]
        computed = map(zlib.crc32, payloads, self.crc_seeds(mode, numbers))
        sent = blocks[:, size:].copy().view("<u4")[:, 0]
        syndromes = np.fromiter(computed, np.uint32, len(blocks)) ^ sent
        if llrs is None or not len(rows := np.flatnonzero(syndromes)):
            return Unpacked(payloads, syndromes == 0, numbers)
        checks = crc32_checks(size + CRC_BYTES)[:, :: 1 if self.bit_order == "little" else -1]
        bits[rows] ^= chase(llrs[rows], syndromes[rows], checks.reshape(-1))[0]
        return self.unpack(mode, bits, size, numbers)


def is_convincing(llrs: Array, bits: Array) -> Array:
    """Whether each row of decoded `bits` agrees with its LLRs better than noise would."""
    evidence = np.abs(llrs)
    flipped = (evidence * ((llrs > 0) != bits)).sum(axis=1)
    return flipped < _MOST_FLIPPED * evidence.sum(axis=1)
