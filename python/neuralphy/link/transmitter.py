"""Packets in, bursts of samples out."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.link.batches import batches, groups, size_class
from neuralphy.link.codec import NUMBERS, Mode
from neuralphy.link.pattern import pattern_payload
from neuralphy.link.waveform import Format
from neuralphy.memory import reuse_freed_memory
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Modem


class Transmitter:
    """Makes one burst of each packet, with no padding, and numbers the packets from 0.

    `level` is the payload's RMS amplitude; a burst whose I or Q would then pass ±1 is turned down
    as a whole. The default is 0.2, but stock's own scale for the stock frame. `rolloff` is the
    length of the raised-cosine flanks of each OFDM symbol, as in `digital.ofdm_tx`.
    `modem` and `code` start as the format's, and can be set between packets. With
    `test_pattern`, each packet gives only its size, and `pattern_payload` is sent in its place.

    >>> from neuralphy.ofdm import FrameFormat
    >>> transmitter = Transmitter(FrameFormat(modem="qpsk", code="1/2"))
    >>> len(transmitter.burst(b"hello"))
    640
    >>> transmitter.modem = "qam-64"
    >>> len(transmitter.burst(b"hello"))
    560
    """

    def __init__(
        self,
        format: Format,
        rolloff: int = 0,
        level: float | None = None,
        test_pattern: bool = False,
    ) -> None:
        self.format, self.mode, self.number = format, format.mode, 0
        self.test_pattern = test_pattern
        self._modulator = format.modulator(rolloff, level)
        self._resolved: Callable[[Any], Modem] = functools.lru_cache(maxsize=64)(
            lambda modem: resolve(modem, "modem")
        )
        reuse_freed_memory()
        # The first burst loads the codes, which a link's first packet should not wait for.
        self._modulated(self.mode, [b"\0"], np.zeros(1, np.int64))

    @property
    def modem(self) -> Modem:
        return self.mode.modem

    @modem.setter
    def modem(self, modem: ModelLike) -> None:
        self.mode = self.mode_for(resolve(modem, "modem"))

    @property
    def code(self) -> str:
        return self.mode.code_name

    @code.setter
    def code(self, code: str) -> None:
        self.mode = self.mode_for(code=code)

    def mode_for(self, modem: ModelLike | None = None, code: str | None = None) -> Mode:
        """The present mode with another modem or code, for `bursts`. A file is read only once."""
        chosen = self.modem if modem is None else self._resolved(modem)
        return self.format.codec.mode(chosen, self.code if code is None else code)

    def burst(self, payload: bytes) -> Array:
        """The complex64 samples of one packet."""
        return self.bursts([payload])[0]

    def bursts(
        self, payloads: Iterable[bytes | bytearray], modes: Sequence[Mode] | None = None
    ) -> list[Array]:
        """The bursts of many packets, made together, which is several times quicker.

        `modes` gives each packet its own modem and code.
        """
        packets, format = [_as_bytes(payload) for payload in payloads], self.format
        modes = [self.mode] * len(packets) if modes is None else modes
        lengths = np.zeros(len(packets), np.int64)
        for (mode, size), rows in groups(zip(modes, map(len, packets), strict=True)):
            lengths[rows] = format.samples(size, mode)
        numbers = (self.number + np.arange(len(packets))) % NUMBERS
        self.number = (self.number + len(packets)) % NUMBERS
        if self.test_pattern:
            heard_as = (numbers % format.codec.numbers).tolist()
            packets = list(map(pattern_payload, heard_as, map(len, packets)))

        bursts: dict[int, Array] = {}
        for rows in batches(zip(modes, size_class(lengths).tolist(), strict=True), lengths):
            members = rows.tolist()
            made = self._modulated(modes[members[0]], [packets[i] for i in members], numbers[rows])
            bursts.update(zip(members, made, strict=True))
        return [bursts[row] for row in range(len(packets))]

    def _modulated(self, mode: Mode, packets: list[bytes], numbers: Array) -> list[Array]:
        sizes = np.array([len(packet) for packet in packets])
        counts = self.format.payload_cells(mode, sizes)
        payload = np.zeros((len(packets), counts.max()), np.complex64)
        for _, rows in groups(sizes.tolist()):
            bits = self.format.codec.pack(mode, [packets[i] for i in rows.tolist()], numbers[rows])
            cells = mode.cells(mode.labels(bits))
            payload[rows, : cells.shape[1]] = cells
        header = self.format.header(mode, sizes, numbers)
        return self._modulator.modulate(mode, header, payload, counts)


def _as_bytes(payload: object) -> bytes:
    if isinstance(payload, bytes):
        return payload
    if isinstance(payload, bytearray | memoryview | np.ndarray):
        if np.asarray(payload).itemsize == 1:
            return bytes(payload)
        raise InputError("a packet is bytes or an array of uint8, not an array of wider items")
    raise InputError(f"a packet is bytes or an array of uint8, not {type(payload).__name__}")
