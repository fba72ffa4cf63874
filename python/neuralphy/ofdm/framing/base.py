"""What the stock frame and our own have in common."""

import bisect
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from neuralphy.arrays import Array, from_bits, to_samples
from neuralphy.modem import Constellation
from neuralphy.ofdm.framing.bits import CRC_BYTES, crc32_checks, repair
from neuralphy.ofdm.layout import Layout

NUMBERS = 1 << 12
"""Packet numbers count modulo this."""
UNCODED = 0
MAX_SAMPLES = 1 << 22
"""The longest frame. It is held whole, several times over."""
# Noise can be corrected into a header, but only by contradicting more of its evidence than this.
_HEADER_DOUBT = 0.1


@dataclass(slots=True)
class Headers:
    """The fields of some frames, each (frames,). `size` is in bytes, without the CRC."""

    size: Array
    number: Array
    code: Array

    def __getitem__(self, rows: Any) -> "Headers":
        return Headers(self.size[rows], self.number[rows], self.code[rows])

    def alike(self) -> Iterator[tuple[int, int, Array]]:
        """Each size and code that occurs, with the rows that have it."""
        for key, rows in groups(self.size << 8 | self.code):
            yield key >> 8, key & 0xFF, rows


def groups(keys: Array) -> list[tuple[int, Array]]:
    """Each distinct key, with the rows that have it."""
    rows: dict[int, list[int]] = {}
    for row, key in enumerate(keys.tolist()):
        rows.setdefault(key, []).append(row)
    return [(key, np.array(members)) for key, members in rows.items()]


class Framing(ABC):
    """A frame is a preamble, a header, and a block: the payload followed by its CRC-32.

    The first `periodic_words` rows of `preamble` repeat in time every fft_len / 2 samples. `modem`
    is for the payload, whose samples are multiplied by `scale`. `code` is what a transmitter uses.
    """

    max_bytes: ClassVar[int]
    bit_order: ClassVar[Literal["big", "little"]]
    periodic_words: ClassVar[int]

    def __init__(
        self,
        layout: Layout,
        preamble: Array,
        header_modem: Constellation,
        header_symbols: int,
        modem: Constellation,
        scale: float,
        code: int,
    ) -> None:
        self.layout = layout
        self.preamble = preamble
        self.header_modem = header_modem
        self.header_symbols = header_symbols
        self.modem = modem
        modem.for_carriers = True
        self.scale = scale
        self.code = code
        self.head_symbols = len(preamble) + header_symbols
        self.header_cells = len(preamble) * layout.fft_len + layout.cells(header_symbols)
        self.points = (to_samples(modem.points) * scale).astype(np.complex64)

    @abstractmethod
    def _header_bits(self, headers: Headers) -> Array:
        """The bits that fill the header's cells: uint8 (frames, n)."""

    @abstractmethod
    def _parse_headers(self, llrs: Array) -> tuple[Headers, Array, Array]:
        """The fields, whether they passed their check, and the bits that they are sent as."""

    @abstractmethod
    def _scrambler(self, numbers: Array, length: int) -> Array:
        """The bytes that a block is XORed with, to broadcast against (frames, length)."""

    def _crc_seeds(self, numbers: Array) -> list[int]:
        return [0] * len(numbers)

    def _coded_bits(self, size: Any, code: Any) -> Any:
        return 8 * (size + CRC_BYTES)

    def _protect(self, bits: Array, code: int) -> Array:
        return bits

    def _recover(self, llrs: Array, size: int, code: int) -> Array:
        return llrs > 0

    def _objections(self, headers: Headers, rows: Array) -> dict[int, str]:
        return {}

    def head_gains(self, codes: Array) -> Array:
        """The amplitude of the preamble and header of frames with these codes."""
        return np.ones(len(codes), np.float32)

    def largest_size(self) -> int:
        """The most bytes that a frame with our `code` holds."""
        sizes = range(1, self.max_bytes + 1)
        limit = MAX_SAMPLES // self.layout.symbol_len
        return bisect.bisect(sizes, limit, key=lambda size: self.symbol_count(size, self.code))

    def label_count(self, size: Any, code: Any) -> Any:
        """The modem symbols of a frame. Takes arrays too."""
        return -(-self._coded_bits(size, code) // self.modem.bits_per_symbol)

    def symbol_count(self, size: Any, code: Any) -> Any:
        """The OFDM symbols of a frame, with its preamble. Takes arrays too."""
        cells = len(self.header_cells) + self.label_count(size, code) * self.points.shape[1]
        return len(self.preamble) + self.layout.symbols_for(cells)

    def payload_cells(self, symbols: int) -> Array:
        """Where the payload's samples go, as flat indices of a (symbols, fft_len) frame."""
        cells = self.layout.cells(symbols - len(self.preamble))[len(self.header_cells) :]
        whole = len(cells) - len(cells) % self.points.shape[1]
        return cells[:whole] + self.preamble.size

    def known(self, headers: Headers, symbols: int) -> Array:
        """Frames without their payload: complex64 (frames, symbols, fft_len), centred.

        A frame that is shorter than `symbols` is followed by zeros.
        """
        count = len(headers.size)
        template = np.concatenate([self.preamble, self.layout.pilots(symbols - len(self.preamble))])
        within = np.arange(symbols) < self.symbol_count(headers.size, headers.code)[:, None]
        cells = np.tile(template, (count, 1, 1))
        cells[~within] = 0
        bits = self._header_bits(headers).reshape(count, len(self.header_cells), -1)
        header = self.header_modem.modulate(from_bits(bits)).reshape(count, -1)
        cells.reshape(count, -1)[:, self.header_cells] = header
        cells[:, : self.head_symbols] *= self.head_gains(headers.code)[:, None, None]
        return cells

    def with_payload(self, known: Array, data: Array) -> Array:
        """New frames: `known` with `data` as its payload. `data` ends in a spare column of 0."""
        places = self.payload_cells(known.shape[1])
        # Gathering is three times as quick as scattering.
        sources = np.full(known[0].size, len(places))
        sources[places] = np.arange(len(places))
        cells = data.take(sources, axis=1).reshape(known.shape)
        cells += known
        return cells

    def read_headers(self, llrs: Array) -> tuple[Headers, Array, dict[int, str]]:
        """The fields, which frames can be read, and why sound headers among the rest cannot."""
        headers, passed, bits = self._parse_headers(llrs)
        evidence = np.abs(llrs)
        contradicted = (evidence * ((llrs > 0) != bits)).sum(axis=1)
        passed &= (contradicted < _HEADER_DOUBT * evidence.sum(axis=1)) & (headers.size > 0)
        objections = self._objections(headers, np.flatnonzero(passed))
        passed[list(objections)] = False
        symbols = self.symbol_count(headers.size[passed], headers.code[passed])
        passed[passed] = symbols * self.layout.symbol_len <= MAX_SAMPLES
        return headers, passed, objections

    def blocks(self, payloads: Sequence[bytes], numbers: Array) -> Array:
        """Payloads of one size, each with its CRC: uint8 (frames, size + 4)."""
        joined = b"".join(
            payload + zlib.crc32(payload, seed).to_bytes(CRC_BYTES, "little")
            for payload, seed in zip(payloads, self._crc_seeds(numbers), strict=True)
        )
        return np.frombuffer(joined, np.uint8).reshape(len(payloads), -1)

    def encode(self, blocks: Array, numbers: Array, code: int) -> Array:
        """The modem labels of blocks of one size: (frames, label_count)."""
        scrambled: Array = blocks ^ self._scrambler(numbers, blocks.shape[1])
        bits = self._protect(np.unpackbits(scrambled, axis=1, bitorder=self.bit_order), code)
        width = self.modem.bits_per_symbol
        # `from_bits` would take ten times as long over so many short labels.
        labels = np.zeros((len(bits), -(-bits.shape[1] // width)), np.uint16)
        for place in range(width):
            plane = bits[:, place::width]
            labels += labels
            labels[:, : plane.shape[1]] += plane
        return labels

    def decode(
        self, llrs: Array, numbers: Array, size: int, code: int, mend: bool
    ) -> tuple[Array, Array]:
        """The likeliest blocks, uint8 (frames, size + 4), and which of them pass their CRC.

        `llrs` is (frames, bits), and may run on past the block. With `mend`, an uncoded block
        that fails has its least certain bits tried both ways.
        """
        llrs = llrs[:, : self._coded_bits(size, code)]
        blocks = np.packbits(self._recover(llrs, size, code), axis=1, bitorder=self.bit_order)
        blocks ^= self._scrambler(numbers, size + CRC_BYTES)
        blocks = np.ascontiguousarray(blocks)
        computed = map(zlib.crc32, blocks[:, :size], self._crc_seeds(numbers))
        sent = blocks[:, size:].copy().view("<u4")[:, 0]
        syndromes = np.fromiter(computed, np.uint32, len(blocks)) ^ sent
        passed = syndromes == 0
        if mend and code == UNCODED and not passed.all():
            rows = np.flatnonzero(~passed)
            checks = crc32_checks(size + CRC_BYTES)[:, :: 1 if self.bit_order == "little" else -1]
            flips, passed[rows] = repair(llrs[rows], syndromes[rows], checks.reshape(-1))
            blocks[rows] ^= np.packbits(flips, axis=1, bitorder=self.bit_order)
        return blocks, passed
