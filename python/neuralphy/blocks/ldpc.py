"""The 5G LDPC code, for streams of fixed blocks and for PDUs of any length."""

import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt

from neuralphy.arrays import Array
from neuralphy.blocks.messages import byte_vector, bytes_pdu
from neuralphy.blocks.symbol_block import LENGTH_KEYS, MAX_LABELS, SymbolBlock
from neuralphy.coding import LDPC, LDPC_CODES, SegmentedLDPC, Uncoded, code_rate
from neuralphy.coding.crc import CRC_BYTES
from neuralphy.coding.ldpc.code import ITERATIONS
from neuralphy.coding.ldpc.interleaver import Interleaver, ranked_label_bits
from neuralphy.errors import InputError, integer, one_of
from neuralphy.link.codec import Mode
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Modem
from neuralphy.stock.runtime import Block
from neuralphy.stock.vectors import to_array

MAX_PDU_BYTES = 65_535
_LENGTH_BYTES = 2
_FAILED = pmt.intern("ldpc_failed")


class _BitOrder:
    """A codeword as a modem's labels. With one bit a label, it keeps the standard's order."""

    def __init__(self, code: LDPC, modem: Modem) -> None:
        self._mode = Mode(modem, "none", Uncoded())
        self.label_count = -(-code.n // modem.bits_per_symbol)
        self.llr_count = self.label_count * modem.bits_per_symbol
        self._interleaver = None
        if modem.bits_per_symbol > 1:
            self._interleaver = Interleaver(1, code.graph, ranked_label_bits(modem.points))

    def labels(self, codewords: Array) -> Array:
        if self._interleaver is None:
            return codewords
        return self._mode.labels(self._interleaver.interleave(codewords))

    def codeword_llrs(self, llrs: Array) -> Array:
        blocks = llrs.reshape(-1, self.llr_count)
        return self._interleaver.deinterleave(blocks) if self._interleaver else blocks


_bit_order = functools.lru_cache(maxsize=32)(_BitOrder)


class ldpc_encoder(SymbolBlock):
    """k bits in, one a byte; the codeword out as labels for `mapper`, one a byte.

    With the default modem the labels are the n bits of `coding.LDPC(k, n)`, for any modulator.
    """

    def __init__(
        self,
        k: int,
        n: int,
        modem: ModelLike = "bpsk",
        length_tag_key: str | Sequence[str] = LENGTH_KEYS,
    ) -> None:
        self.code = LDPC(k, n)
        super().__init__("neuralphy_ldpc_encoder", np.uint8, np.uint8, modem, length_tag_key)

    def items_per_symbol(self, modem: Modem) -> tuple[int, int]:
        return self.code.k, _bit_order(self.code, modem).label_count

    def convert(self, modem: Modem, items: Array, out: Array) -> None:
        codewords = self.code.encode(items.reshape(-1, self.code.k))
        out[:] = _bit_order(self.code, modem).labels(codewords).reshape(-1)


class ldpc_decoder(SymbolBlock):
    """LLRs from `soft_demapper` in; k bits a block out, one a byte.

    A block that reaches no codeword is given as it stands, under the tag `ldpc_failed`.
    `blocks` and `failures` count them.
    """

    def __init__(
        self,
        k: int,
        n: int,
        modem: ModelLike = "bpsk",
        iterations: int = ITERATIONS,
        length_tag_key: str | Sequence[str] = LENGTH_KEYS,
    ) -> None:
        self.code = LDPC(k, n, iterations)
        self.blocks = self.failures = 0
        super().__init__("neuralphy_ldpc_decoder", np.float32, np.uint8, modem, length_tag_key)

    def items_per_symbol(self, modem: Modem) -> tuple[int, int]:
        return _bit_order(self.code, modem).llr_count, self.code.k

    def convert(self, modem: Modem, items: Array, out: Array) -> None:
        llrs = _bit_order(self.code, modem).codeword_llrs(items)
        decoded = self.code.decode_soft(llrs, posteriors=False)
        out[:] = decoded.bits.reshape(-1)
        failed = np.flatnonzero(~decoded.valid).tolist()
        for block in failed:
            self.add_item_tag(0, self.nitems_written(0) + block * self.code.k, _FAILED, pmt.PMT_T)
        self.blocks += len(llrs)
        self.failures += len(failed)


class _PduBlock(Block):
    """What is encoded is a PDU's length, its bytes, zeros, and a CRC-32 of all three.

    The zeros fill the labels that the rest needs, so that the number of labels gives the size.
    """

    def __init__(self, name: str, code: str, modem: ModelLike) -> None:
        super().__init__(name)
        chosen: Modem = resolve(modem, "modem")
        integer("the modem's M, with one label a byte,", chosen.m, 2, MAX_LABELS)
        rate = code_rate(one_of("code", code, LDPC_CODES))
        self._mode = Mode(chosen, code, SegmentedLDPC(rate, chosen))
        sizes = np.arange(MAX_PDU_BYTES + 1)
        coded_bits = self._mode.code.coded_bits(8 * (_LENGTH_BYTES + sizes + CRC_BYTES))
        self._labels_for = -(-coded_bits // chosen.bits_per_symbol)
        self._room_in = np.full(self._labels_for.max() + 1, -1, np.int32)
        np.maximum.at(self._room_in, self._labels_for, sizes)
        self._send = self.publisher("pdus")
        self.listen("pdus", self._convert)

    def _convert(self, message: Any) -> None:
        raise NotImplementedError


class ldpc_pdu_encoder(_PduBlock):
    """PDUs of up to 65,535 bytes in; PDUs of labels for `mapper` out. Metadata is kept."""

    def __init__(self, code: str = "ldpc-1/2", modem: ModelLike = "bpsk") -> None:
        super().__init__("neuralphy_ldpc_pdu_encoder", code, modem)

    def _convert(self, message: Any) -> None:
        vector = byte_vector(message)
        size = integer("a PDU's length in bytes", pmt.length(vector), 0, MAX_PDU_BYTES)
        room = self._room_in[self._labels_for[size]]
        data = to_array(vector).tobytes().ljust(room, b"\0")
        body = size.to_bytes(_LENGTH_BYTES, "big") + data
        bits = np.unpackbits(np.frombuffer(body + _crc(body), np.uint8))
        labels = self._mode.labels(bits[None])
        self._send(bytes_pdu(labels.astype(np.uint8).tobytes(), pmt.car(message)))


class ldpc_pdu_decoder(_PduBlock):
    """PDUs of LLRs in; the PDUs that were encoded out. Metadata is kept.

    One that fails its CRC is dropped. `packets` counts all, and `failures` those.
    """

    def __init__(self, code: str = "ldpc-1/2", modem: ModelLike = "bpsk") -> None:
        super().__init__("neuralphy_ldpc_pdu_decoder", code, modem)
        self.packets = self.failures = 0

    def _convert(self, message: Any) -> None:
        llrs = _floats(message)
        labels, rest = divmod(len(llrs), self._mode.modem.bits_per_symbol)
        if rest or labels >= len(self._room_in) or self._room_in[labels] < 0:
            raise InputError(
                f"{len(llrs):,} LLRs are no packet of {self._mode.code_name} on "
                f"{self._mode.modem.name}; give both ends the same code and modem"
            )
        k = 8 * (_LENGTH_BYTES + int(self._room_in[labels]) + CRC_BYTES)
        whole = np.packbits(self._mode.code.decode(llrs[None], k)).tobytes()
        body, self.packets = whole[:-CRC_BYTES], self.packets + 1
        if _crc(body) != whole[-CRC_BYTES:]:
            self.failures += 1
            return
        size = int.from_bytes(body[:_LENGTH_BYTES], "big")
        self._send(bytes_pdu(body[_LENGTH_BYTES:][:size], pmt.car(message)))


def _crc(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(CRC_BYTES, "little")


def _floats(message: Any) -> Array:
    if not (pmt.is_pair(message) and pmt.is_f32vector(vector := pmt.cdr(message))):
        raise InputError("expected a PDU of LLRs: a pair of metadata and a vector of floats")
    return to_array(vector)
