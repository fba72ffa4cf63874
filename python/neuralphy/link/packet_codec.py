"""The bit layer of our own frames, on every waveform. See docs/frame-format.md."""

import binascii
import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array, from_bits, to_bits
from neuralphy.coding import CODES, LDPC_CODES, Convolutional, code_for
from neuralphy.coding.crc import CRC_BYTES
from neuralphy.coding.scrambling import lfsr_bits
from neuralphy.errors import one_of
from neuralphy.link.batches import groups
from neuralphy.link.codec import NUMBERS, CrcCodec, Headers, Mode, is_convincing
from neuralphy.models import load, shipped_names
from neuralphy.modem import Modem
from neuralphy.modem.standard import COMMON_NAMES

HEADER_BITS = 144
"""One coded header. A longer one repeats it."""
_FIELD_BITS = {"version": 3, "code": 4, "modem": 15, "size": 16, "number": 12}
_WORD_BITS, _CRC_BITS = sum(_FIELD_BITS.values()), 16
_HEADER_CODE = Convolutional("1/2", HEADER_BITS)


def signature(modem: Modem) -> int:
    """32 bits that follow from a modem's points, whatever its name, file or decoder."""
    points = modem.points.astype("<f4") + np.float32(0)  # Adding zero turns -0 into 0.
    return zlib.crc32(np.array(points.shape, "<u4").tobytes() + points.tobytes())


def frame_version(code: str) -> int:
    return 2 if code in LDPC_CODES else 1


def scrambling_bits(count: int) -> Array:
    """The start of the sequence of x¹⁵ + x¹⁴ + 1: uint8 (count,)."""
    return np.resize(lfsr_bits(0x0003, 0x4A80, 14, 2**15 - 1), count)


class PacketCodec(CrcCodec):
    """A coded header that names the modem and the code, and payloads of unit power a cell.

    A convolutional code is interleaved over the labels of `span` cells.
    """

    max_bytes = (1 << _FIELD_BITS["size"]) - 1
    bit_order = "big"

    def __init__(self, span: int) -> None:
        self._span = span
        self._sequence = np.packbits(scrambling_bits(8 * (NUMBERS + self.max_bytes + CRC_BYTES)))

    def mode(self, modem: Modem, code: str) -> Mode:
        return _mode(modem, one_of("code", code, CODES), self._span)

    def encode_headers(self, mode: Mode, sizes: Array, numbers: Array, length: int) -> Array:
        code = mode.code_name
        fields = frame_version(code), CODES.index(code), _tag(mode.modem), sizes, numbers
        word: Any = 0
        for value, width in zip(fields, _FIELD_BITS.values(), strict=True):
            word = word << width | value
        bits = np.hstack([to_bits(word, _WORD_BITS), to_bits(_crcs(word), _CRC_BITS)])
        copies = _HEADER_CODE.encode(bits).take(np.arange(length), 1, mode="wrap")
        return copies ^ scrambling_bits(length)

    def decode_headers(self, llrs: Array, modems: Sequence[Modem]) -> Headers:
        count, length = llrs.shape
        copies = np.zeros((count, -(-length // HEADER_BITS), HEADER_BITS), np.float32)
        copies.reshape(count, -1)[:, :length] = np.where(scrambling_bits(length), -llrs, llrs)
        combined = copies.sum(axis=1)
        bits = _HEADER_CODE.decode(combined, _WORD_BITS + _CRC_BITS)
        word = from_bits(bits[:, :_WORD_BITS])
        sound = _crcs(word) == from_bits(bits[:, _WORD_BITS:])
        sound &= is_convincing(combined, _HEADER_CODE.encode(bits))
        word, number = np.divmod(word, NUMBERS)
        names, size = np.divmod(word, self.max_bytes + 1)
        headers = Headers(size, number, np.full(count, None), {})
        for name, rows in groups(np.where(sound & (size > 0), names, -1).tolist()):
            if name >= 0:
                mode = self._named(name, modems)
                if isinstance(mode, Mode):
                    headers.mode[rows] = mode
                else:
                    headers.unsupported |= dict.fromkeys(rows.tolist(), mode)
        return headers

    def _named(self, fields: int, modems: Sequence[Modem]) -> Mode | str:
        """The mode that a header's first three fields name, or why there is none."""
        rest, tag = divmod(fields, 1 << _FIELD_BITS["modem"])
        version, code = divmod(rest, 1 << _FIELD_BITS["code"])
        if code >= len(CODES):
            return f"code number {code}, which is unknown here"
        if version != frame_version(CODES[code]):
            return f"frame version {version}, which is unknown here"
        for modem in modems:
            if _tag(modem) == tag:
                return self.mode(modem, CODES[code])
        held = ", ".join(modem.name for modem in modems)
        return f"{_known_tags().get(tag, 'another modem')}, but this receiver holds {held}"

    def scrambler(self, numbers: Array, length: int) -> Array:
        return sliding_window_view(self._sequence, length)[numbers]

    def crc_seeds(self, mode: Mode, numbers: Array) -> list[int]:
        return (signature(mode.modem) ^ numbers).tolist()


@functools.lru_cache(maxsize=256)
def _mode(modem: Modem, code: str, span: int) -> Mode:
    bits = modem.bits_per_symbol * -(-span // modem.samples_per_symbol)
    scale = (modem.samples_per_symbol / modem.energy) ** 0.5
    return Mode(modem, code, code_for(code, modem, bits), scale)


def _crcs(words: Array) -> Array:
    crcs = [binascii.crc_hqx(word.to_bytes(7, "big"), 0xFFFF) for word in words.tolist()]
    return np.array(crcs, np.int64)


def _tag(modem: Modem) -> int:
    return signature(modem) % (1 << _FIELD_BITS["modem"])


@functools.cache
def _known_tags() -> dict[int, str]:
    models = {name: load(name) for name in (*shipped_names(), *COMMON_NAMES)}
    return {_tag(model): name for name, model in models.items() if isinstance(model, Modem)}
