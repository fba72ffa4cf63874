"""Packets in, bursts of samples out."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer, positive
from neuralphy.memory import reuse_freed_memory
from neuralphy.ofdm.batches import batches
from neuralphy.ofdm.frame_format import FrameFormat
from neuralphy.ofdm.framing.base import NUMBERS, Headers

DEFAULT_LEVEL = 0.2
_BATCH_SAMPLES = 1 << 17


class Transmitter:
    """Makes one burst of each packet, and numbers the packets from 0.

    `rolloff` is the length of the raised-cosine flanks of each symbol, as in `digital.ofdm_tx`.
    `level` is the payload's RMS amplitude; a burst whose I or Q would then pass ±1 is turned down
    as a whole. The default is 0.2 for our own frame, and stock's own scale for the stock frame.

    >>> Transmitter(FrameFormat(modem="qpsk", code="1/2")).burst(b"hello").shape
    (640,)
    """

    def __init__(self, format: FrameFormat, rolloff: int = 0, level: float | None = None) -> None:
        self.format = format
        self.number = 0
        reuse_freed_memory()
        layout, framing = format.layout, format.framing
        rolloff = integer("rolloff", rolloff, 0, layout.cp_len)
        self._rise = (np.sin(np.pi / 2 * np.arange(1, rolloff) / max(rolloff, 1)) ** 2).astype("f4")

        self._limited = level is not None or not format.is_stock
        gain = 1.0
        if self._limited:
            level = DEFAULT_LEVEL if level is None else positive("level", level)
            if level > 1:
                raise InputError(f"level is an RMS amplitude, with full scale at 1; not {level:g}")
            data = layout.first_set_size * np.mean(np.abs(framing.points) ** 2)
            gain = level / np.sqrt(data + np.sum(np.abs(layout.pilots(1)) ** 2))
        # Alternating signs in time undo the centred order of the carriers.
        self._gains = (gain * (-1.0) ** np.arange(layout.fft_len)).astype("f4").repeat(2)

    def burst(self, payload: bytes) -> Array:
        """The complex64 samples of one packet."""
        return self.bursts([payload])[0]

    def bursts(self, payloads: Iterable[bytes | bytearray]) -> list[Array]:
        """The bursts of many packets, made together, which is several times quicker."""
        packets = [_as_bytes(payload) for payload in payloads]
        framing = self.format.framing
        sizes = np.array([self.format.checked_size(len(packet)) for packet in packets], np.int64)
        numbers = (self.number + np.arange(len(packets))) % NUMBERS
        headers = Headers(sizes, numbers, np.full(len(packets), framing.code))
        self.number = (self.number + len(packets)) % NUMBERS

        symbols = framing.symbol_count(sizes, headers.code)
        lengths = (symbols * self.format.layout.symbol_len + len(self._rise)).tolist()
        bursts = {}
        for _, rows in batches(symbols, self.format.layout.symbol_len, _BATCH_SAMPLES):
            members = [packets[row] for row in rows.tolist()]
            cells = self._cells(members, headers[rows], int(symbols[rows].max()))
            for row, samples in zip(rows.tolist(), self._waveforms(cells), strict=True):
                bursts[row] = samples[: lengths[row]]
        return [bursts[row] for row in range(len(packets))]

    def _cells(self, packets: list[bytes], headers: Headers, symbols: int) -> Array:
        framing = self.format.framing
        data = np.zeros((len(packets), len(framing.payload_cells(symbols)) + 1), np.complex64)
        for _, code, rows in headers.alike():
            numbers = headers.number[rows]
            blocks = framing.blocks([packets[row] for row in rows.tolist()], numbers)
            points = framing.points.take(framing.encode(blocks, numbers, code), axis=0)
            data[rows, : points[0].size] = points.reshape(len(rows), -1)
        return framing.with_payload(framing.known(headers, symbols), data)

    def _waveforms(self, cells: Array) -> Array:
        count, symbols, fft_len = cells.shape
        prefix, flank = self.format.layout.cp_len, len(self._rise)
        bodies = fft.ifft(cells, norm="forward", overwrite_x=True)
        bodies.view(np.float32)[...] *= self._gains
        out = np.empty((count, symbols + 1, prefix + fft_len), np.complex64)
        out[:, :-1, :prefix], out[:, :-1, prefix:], out[:, -1] = bodies[..., -prefix:], bodies, 0
        if flank:
            out[..., :flank] *= self._rise
            out[:, 1:, :flank] += bodies[..., :flank] * self._rise[::-1]
        out = out.reshape(count, -1)
        if self._limited:
            parts = out.view(np.float32)
            peaks = np.maximum(parts.max(axis=1), -parts.min(axis=1))
            parts[peaks > 1] /= peaks[peaks > 1, None]
        return out


def _as_bytes(payload: object) -> bytes:
    if isinstance(payload, bytes):
        return payload
    if isinstance(payload, bytearray | memoryview | np.ndarray):
        if np.asarray(payload).itemsize == 1:
            return bytes(payload)
        raise InputError("a packet is bytes or an array of uint8, not an array of wider items")
    raise InputError(f"a packet is bytes or an array of uint8, not {type(payload).__name__}")
