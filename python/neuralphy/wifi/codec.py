"""The SIGNAL field, the SERVICE field and the FCS."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from neuralphy.arrays import Array, from_bits, to_bits
from neuralphy.coding import Convolutional
from neuralphy.coding.crc import CRC_BYTES
from neuralphy.errors import InputError
from neuralphy.link.codec import Codec, Headers, Mode, Unpacked, is_convincing
from neuralphy.modem import Modem
from neuralphy.wifi.code import DATA_CARRIERS, interleaved_places, scrambling, seeds_of
from neuralphy.wifi.rates import MODES, RATE_FIELDS

_RATE_BITS, _LENGTH_BITS, _SIGNAL_BITS, _SERVICE_BITS = 4, 12, 18, 16
_SIGNAL_CODE = Convolutional("1/2", span=1)
_SIGNAL_PLACES = interleaved_places(1)
_MODES_BY_FIELD = np.full(1 << _RATE_BITS, None)
_MODES_BY_FIELD[list(RATE_FIELDS.values())] = list(RATE_FIELDS)
_SEEDS = 127
_CRC_RESIDUE = 0x2144DF1C  # The CRC-32 of any bytes that end in their own.
_CLEARLY = 4  # Noise hardly ever makes Q this many times as strong as I.


class WifiCodec(Codec):
    """A payload is the PSDU, with its FCS. A packet's number is its scrambler's seed less 1."""

    max_bytes = (1 << _LENGTH_BITS) - 1
    numbers = _SEEDS

    def mode(self, modem: Modem, code: str) -> Mode:
        for mode in MODES.values():
            if (mode.modem.name, mode.code_name) == (modem.name, code):
                return mode
        pairs = ", ".join(f"{mode.modem.name} {mode.code_name}" for mode in MODES.values())
        raise InputError(f"802.11a has no rate with {modem.name} and code {code}; it has {pairs}")

    def encode_headers(self, mode: Mode, sizes: Array, numbers: Array, length: int) -> Array:
        bits = np.zeros((len(sizes), _SIGNAL_BITS), np.uint8)
        bits[:, :_RATE_BITS] = to_bits(np.array(RATE_FIELDS[mode]), _RATE_BITS)
        bits[:, _RATE_BITS + 1 : -1] = to_bits(sizes, _LENGTH_BITS)[:, ::-1]
        bits[:, -1] = bits.sum(axis=1) % 2
        return _SIGNAL_CODE.encode(bits).take(np.argsort(_SIGNAL_PLACES), axis=1)

    def decode_headers(self, llrs: Array, modems: Sequence[Modem]) -> Headers:
        llrs = llrs.take(_SIGNAL_PLACES, axis=1)
        bits = _SIGNAL_CODE.decode(llrs, _SIGNAL_BITS)
        size = from_bits(bits[:, -2:_RATE_BITS:-1])
        sound = (bits.sum(axis=1) % 2 == 0) & (bits[:, _RATE_BITS] == 0) & (size > CRC_BYTES)
        sound &= is_convincing(llrs, _SIGNAL_CODE.encode(bits))
        modes = _MODES_BY_FIELD[from_bits(bits[:, :_RATE_BITS]) * sound]  # No rate is 0.
        return Headers(size, np.zeros_like(size), modes, {})

    def data_bits(self, mode: Mode, size: Any) -> Any:
        return _SERVICE_BITS + 8 * size

    def pack(self, mode: Mode, payloads: Sequence[bytes], numbers: Array) -> Array:
        joined = b"".join(bytes(_SERVICE_BITS // 8) + payload for payload in payloads)
        octets = np.frombuffer(joined, np.uint8).reshape(len(payloads), -1)
        bits = np.unpackbits(octets, axis=1, bitorder="little")
        return bits ^ scrambling(numbers % _SEEDS + 1, bits.shape[1])

    def unpack(
        self, mode: Mode, bits: Array, size: int, numbers: Array, llrs: Array | None = None
    ) -> Unpacked:
        seeds = seeds_of(bits)
        plain = (bits ^ scrambling(seeds, bits.shape[1]))[:, _SERVICE_BITS:]
        payloads = [row.tobytes() for row in np.packbits(plain, axis=1, bitorder="little")]
        passed = np.array([zlib.crc32(payload) == _CRC_RESIDUE for payload in payloads])
        return Unpacked(payloads, passed, seeds - 1)

    def foreign(self, mode: Mode, sizes: Array, cells: Array) -> dict[int, str]:
        """Later standards begin as a frame at 6 Mb/s, and mark themselves in the next symbols."""
        if mode is not MODES[6]:
            return {}
        first, second = cells[:, :DATA_CARRIERS], cells[:, DATA_CARRIERS : 2 * DATA_CARRIERS]
        signs = 2.0 * self.encode_headers(mode, sizes, sizes, DATA_CARRIERS) - 1
        marks = {
            "802.11ax or later": (first.real * signs > 0).mean(axis=1) > 0.8,
            "802.11ac": _lies_on_q(second),
            "802.11n": _lies_on_q(first),
        }
        return {row: name for name, rows in marks.items() for row in np.flatnonzero(rows).tolist()}


def _lies_on_q(cells: Array) -> Array:
    """By medians, which a faded carrier cannot move."""
    on_i, on_q = (np.median(part**2, axis=1) for part in (cells.real, cells.imag))
    return on_q > _CLEARLY * on_i
