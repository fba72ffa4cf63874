"""Our own frame, for any modem and for error correction. See docs/frame-format.md."""

import binascii
import functools
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array, from_bits, to_bits
from neuralphy.coding import convolutional as coding
from neuralphy.models import load, shipped_names
from neuralphy.modem import Constellation, Modem, psk
from neuralphy.modem.standard import COMMON_NAMES
from neuralphy.ofdm.framing.base import NUMBERS, UNCODED, Framing, Headers
from neuralphy.ofdm.framing.bits import CRC_BYTES, lfsr_bits
from neuralphy.ofdm.layout import Layout

VERSION = 1
_FIELD_BITS = {"version": 3, "code": 4, "modem": 15, "size": 16, "number": 12}
_WORD_BITS = sum(_FIELD_BITS.values())
_CRC_BITS = 16
_CODED_BITS = int(coding.coded_bits(_WORD_BITS + _CRC_BITS, coding.HALF_RATE))
_SCRAMBLER = 0x0003, 0x4A80, 14  # x^15 + x^14 + 1
_SCRAMBLER_PERIOD = 2**15 - 1


def signature(modem: Modem) -> int:
    """32 bits that follow from a modem's points, whatever its name, file or decoder."""
    points = modem.points.astype("<f4") + np.float32(0)  # Adding zero turns -0 into 0.
    return zlib.crc32(np.array(points.shape, "<u4").tobytes() + points.tobytes())


@dataclass(slots=True)
class _ReadHeaders(Headers):
    version: Array
    modem: Array


class OwnFraming(Framing):
    """A longer preamble, a coded header that names the modem and the code, and scrambling."""

    max_bytes = (1 << _FIELD_BITS["size"]) - 1
    bit_order = "big"
    periodic_words = 2

    def __init__(self, layout: Layout, modem: Modem, code: int) -> None:
        nearest = Constellation(modem.points)
        nearest.name = modem.name
        first, *rest = layout.sync_words
        # The second word carries on the first one's waveform, through its own prefix.
        again = first * np.exp(2j * np.pi * layout.carriers * layout.cp_len / layout.fft_len)
        preamble = np.array([first, again, *rest], np.complex64)
        scale = (modem.samples_per_symbol / modem.energy) ** 0.5
        header_symbols = int(layout.symbols_for(_CODED_BITS))
        super().__init__(layout, preamble, psk(2), header_symbols, nearest, scale, code)

        self._signature = signature(modem)
        self._tag = _tag(modem)
        bits_a_cell = modem.bits_per_symbol / modem.samples_per_symbol
        self._head_gains = np.sqrt(np.clip(1 / (bits_a_cell * coding.RATES), 1, 2), dtype="f4")
        self._span = modem.bits_per_symbol * -(-layout.first_set_size // modem.samples_per_symbol)
        sequence = lfsr_bits(*_SCRAMBLER, _SCRAMBLER_PERIOD)
        self._header_mask = np.resize(sequence, len(self.header_cells))
        self._sequence = np.packbits(
            np.resize(sequence, 8 * (NUMBERS + self.max_bytes + CRC_BYTES))
        )

    def head_gains(self, codes: Array) -> Array:
        return self._head_gains[codes]

    def _header_bits(self, headers: Headers) -> Array:
        fields = VERSION, headers.code, self._tag, headers.size, headers.number
        word: Any = 0
        for value, width in zip(fields, _FIELD_BITS.values(), strict=True):
            word = word << width | value
        return self._sent(np.hstack([to_bits(word, _WORD_BITS), to_bits(_crcs(word), _CRC_BITS)]))

    def _sent(self, bits: Array) -> Array:
        coded = coding.encode(bits, coding.HALF_RATE, _CODED_BITS)
        return coded.take(np.arange(len(self._header_mask)), 1, mode="wrap") ^ self._header_mask

    def _parse_headers(self, llrs: Array) -> tuple[Headers, Array, Array]:
        copies = np.zeros((len(llrs), -(-llrs.shape[1] // _CODED_BITS), _CODED_BITS), np.float32)
        copies.reshape(len(llrs), -1)[:, : llrs.shape[1]] = np.where(self._header_mask, -llrs, llrs)
        bits = coding.decode(copies.sum(1), _WORD_BITS + _CRC_BITS, coding.HALF_RATE, _CODED_BITS)
        word = from_bits(bits[:, :_WORD_BITS])
        passed = _crcs(word) == from_bits(bits[:, _WORD_BITS:])
        fields = {}
        for name, width in reversed(_FIELD_BITS.items()):
            word, fields[name] = np.divmod(word, 1 << width)
        return _ReadHeaders(**fields), passed, self._sent(bits)

    def _objections(self, headers: Headers, rows: Array) -> dict[int, str]:
        assert isinstance(headers, _ReadHeaders)
        objections = {}
        for row in rows.tolist():
            if headers.version[row] != VERSION:
                objections[row] = f"frame version {headers.version[row]}, which is unknown here"
            elif headers.code[row] >= len(coding.CODES):
                objections[row] = f"code number {headers.code[row]}, which is unknown here"
            elif headers.modem[row] != self._tag:
                theirs = _known_tags().get(headers.modem[row], "another modem")
                objections[row] = f"{theirs}, but this receiver holds {self.modem.name}"
        return objections

    def _scrambler(self, numbers: Array, length: int) -> Array:
        return sliding_window_view(self._sequence, length)[numbers]

    def _crc_seeds(self, numbers: Array) -> list[int]:
        return [self._signature ^ number for number in numbers.tolist()]

    def _coded_bits(self, size: Any, code: Any) -> Any:
        return coding.coded_bits(8 * (size + CRC_BYTES), code)

    def _protect(self, bits: Array, code: int) -> Array:
        return bits if code == UNCODED else coding.encode(bits, code, self._span)

    def _recover(self, llrs: Array, size: int, code: int) -> Array:
        if code == UNCODED:
            return llrs > 0
        return coding.decode(llrs, 8 * (size + CRC_BYTES), code, self._span)


def _crcs(words: Array) -> Array:
    crcs = [binascii.crc_hqx(word.to_bytes(7, "big"), 0xFFFF) for word in words.tolist()]
    return np.array(crcs, np.int64)


def _tag(modem: Modem) -> int:
    return signature(modem) % (1 << _FIELD_BITS["modem"])


@functools.cache
def _known_tags() -> dict[int, str]:
    models = {name: load(name) for name in (*shipped_names(), *COMMON_NAMES)}
    return {_tag(model): name for name, model in models.items() if isinstance(model, Modem)}
