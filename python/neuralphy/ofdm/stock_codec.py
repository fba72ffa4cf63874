"""The bit layer of the frame of `digital.ofdm_tx`."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array, from_bits, to_bits
from neuralphy.coding import Uncoded
from neuralphy.coding.crc import CRC_BYTES, chase
from neuralphy.coding.scrambling import lfsr_bits
from neuralphy.errors import InputError, integer
from neuralphy.link.codec import CrcCodec, Headers, Mode, is_convincing
from neuralphy.modem import Constellation, Modem

_FIELD_BITS = 12
_HEADER_BITS = 2 * _FIELD_BITS + 8
_SCRAMBLER_MASK, _HEADER_SEED, _PAYLOAD_SEED = 0x8A, 0x6F, 0x7F
_POINTS = {
    1: ("bpsk", np.array([-1, 1], complex)),
    2: ("qpsk", np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j]) * 2**0.5),
    3: ("8psk", np.exp(1j * np.pi / 8 * np.array([1, 7, 15, 9, 3, 5, 13, 11]))),
}


def _constellation(name: str, bits: int) -> Constellation:
    bits = integer(f"without a modem, {name}", bits, 1, len(_POINTS))
    label, points = _POINTS[bits]
    # Stock puts the first bit lowest in a label, and our modems put it highest.
    constellation = Constellation(points[from_bits(to_bits(np.arange(2**bits), bits)[:, ::-1])])
    constellation.name = f"stock {label}"
    return constellation


def _crc8(length: int, number: int) -> int:
    crc = 0xFF
    for byte in (length | number << 16).to_bytes(4, "little"):
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0x07 if crc & 0x80 else 0)) & 0xFF
    return crc


# The CRC is linear but for a constant, so it is the XOR of one check for each bit that is set.
_CRC_OF_ZERO = _crc8(0, 0)
_CHECKS = np.array(
    [_crc8(1 << bit, 0) ^ _CRC_OF_ZERO for bit in range(_FIELD_BITS)]
    + [_crc8(0, 1 << bit) ^ _CRC_OF_ZERO for bit in range(_FIELD_BITS)]
    + [1 << bit for bit in range(8)],
    np.uint32,
)


class StockCodec(CrcCodec):
    """One header symbol: 12 bits of length, 12 of number and a CRC-8, lowest bit first.

    If its `cells` hold fewer bits, stock cuts the header short, and so do we.
    """

    bit_order = "little"

    def __init__(self, cells: int, bps_header: int, bps_payload: int, scramble: bool) -> None:
        self.header_modem = _constellation("bps_header", bps_header)
        self.modem = _constellation("bps_payload", bps_payload)
        self._mode = Mode(self.modem, "none", Uncoded())
        room = cells * self.header_modem.bits_per_symbol
        self.max_bytes = (1 << min(room, _FIELD_BITS)) - 1 - CRC_BYTES
        if self.max_bytes < 1:
            raise InputError(
                "the stock header needs at least 3 bits in its one symbol to state a length, but "
                f"the first set of occupied_carriers holds {room}"
            )
        self._sent = min(room, _HEADER_BITS)
        self.numbers = 1 << min(max(room - _FIELD_BITS, 0), _FIELD_BITS)
        self.header_is_checked = self._sent == _HEADER_BITS
        self._checked = (1 << max(self._sent - 2 * _FIELD_BITS, 0)) - 1
        self._header_mask = lfsr_bits(_SCRAMBLER_MASK, _HEADER_SEED * bool(scramble), 7, room)
        sequence = lfsr_bits(_SCRAMBLER_MASK, _PAYLOAD_SEED * bool(scramble), 7, 8 << _FIELD_BITS)
        self._sequence = np.packbits(sequence, bitorder="little")

    def mode(self, modem: Modem, code: str) -> Mode:
        if modem is not self.modem or code != "none":
            raise InputError(
                "the stock frame's header names no modem or code, so they cannot change; "
                "give both ends a modem or a code to use our own frame"
            )
        return self._mode

    def encode_headers(self, mode: Mode, sizes: Array, numbers: Array, length: int) -> Array:
        fields = sizes + CRC_BYTES | numbers << _FIELD_BITS
        word = fields | self._syndromes(to_bits(fields, 24)[:, ::-1]).astype(np.int64) << 24
        return self._masked(to_bits(word, self._sent)[:, ::-1])

    def decode_headers(self, llrs: Array, modems: Sequence[Modem]) -> Headers:
        soft = llrs[:, : self._sent]
        word = (soft > 0) ^ self._header_mask[: self._sent]
        syndromes = self._syndromes(word)
        sound = syndromes == 0
        if not sound.all():
            rows, checks = np.flatnonzero(~sound), _CHECKS[: self._sent] & self._checked
            flips, sound[rows] = chase(soft[rows], syndromes[rows], checks)
            word[rows] ^= flips
        number, length = np.divmod(from_bits(word[:, :24][:, ::-1]), 1 << _FIELD_BITS)
        sound &= is_convincing(llrs, self._masked(word)) & (length > CRC_BYTES)
        return Headers(
            length - CRC_BYTES, number, np.where(sound, np.array(self._mode), np.array(None)), {}
        )

    def scrambler(self, numbers: Array, length: int) -> Array:
        return self._sequence[:length]

    def _masked(self, word: Array) -> Array:
        bits = np.tile(self._header_mask, (len(word), 1))
        bits[:, : self._sent] ^= word
        return bits

    def _syndromes(self, bits: Array) -> Array:
        checks = np.bitwise_xor.reduce(bits * _CHECKS[: bits.shape[1]], axis=1)
        return (checks ^ _CRC_OF_ZERO) & self._checked
