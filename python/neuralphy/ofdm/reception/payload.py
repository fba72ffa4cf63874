"""Reading the payload, with more effort for as long as its CRC fails."""

from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.link.results import Packet
from neuralphy.modem import Modem
from neuralphy.ofdm.framing.base import UNCODED, Framing
from neuralphy.ofdm.reception.channel import (
    Smoother,
    Sounding,
    equalise,
    fit_interference,
    is_significant,
    sound,
)
from neuralphy.ofdm.reception.demodulator import MAX_CLOCK, Demodulator
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.history import History
from neuralphy.ofdm.reception.maths import TINY, energy, power
from neuralphy.ofdm.reception.tracking import Drift, Tracker, steadied

_RETRIES = 4
_CHANGED = 2  # A payload this much noisier than its preamble suggests a changing channel.
_PROGRESS = 0.9  # Another attempt needs the last one to have cut the noise to this share.


@dataclass(slots=True)
class _Attempt:
    """One reading of some frames. `sent` is their cells as decoded, right or wrong."""

    payloads: list[bytes]
    passed: Array
    labels: Array
    symbols: Array
    noise: Array
    errors: Array
    sent: Array
    sounding: Sounding


class PayloadReader:
    """The first attempt tracks the pilots and uses the preamble's channel estimate.

    A frame that fails is measured again on all its cells, as they were decoded. From the third
    attempt on, DC, the image of an unbalanced mixer and a tone are fitted and taken out too. The
    last resort is to follow each carrier from symbol to symbol.
    """

    def __init__(self, framing: Framing, smoother: Smoother, keep_symbols: bool) -> None:
        self._framing, self._layout, self._smoother = framing, framing.layout, smoother
        self._tracker = Tracker(framing)
        self._sync_weights = power(framing.preamble).sum(axis=0, keepdims=True)
        modem = framing.modem
        self._signs = to_bits(np.arange(modem.m), modem.bits_per_symbol) * np.float32(2) - 1
        self.demapper: Modem = modem
        self.keep_symbols = keep_symbols
        self.latest: tuple[Array, Array] | None = None

    def follow(self, history: History, frames: Frames, symbols: int) -> None:
        """Refine the offset and the clock of `frames` on the part that has arrived."""
        demodulator = Demodulator(self._layout, frames, symbols)
        cells = demodulator.cells(demodulator.samples(history))
        known = self._framing.known(frames.headers, symbols)
        known[np.arange(symbols) >= frames.symbols[:, None]] = 0
        _apply(self._tracker.by_pilots(cells, known, frames.channel, frames.n0), frames)

    def read(self, history: History, frames: Frames, symbols: int) -> tuple[list[Packet], Frames]:
        """The packets of whole frames, and the frames that gave none."""
        packets, unread = self._read(history, frames, symbols, frames.toned)
        if not len(unread):
            return packets, unread
        # The preamble is short: it can miss a weak tone, or take a peak of the channel for one.
        doubted = unread.toned.copy()
        doubted[Demodulator(self._layout, unread, symbols).toned(history)] = True
        if not doubted.any():
            return packets, unread
        again = unread[doubted]
        again.toned = ~again.toned
        more, left = self._read(history, again, symbols, np.ones(len(again), bool))
        return packets + more, Frames.joined([unread[~doubted], left])

    def _read(
        self, history: History, frames: Frames, symbols: int, stale: Array
    ) -> tuple[list[Packet], Frames]:
        """`stale` marks the frames whose channel was measured under another guess at a tone."""
        demodulator = Demodulator(self._layout, frames, symbols)
        x = demodulator.samples(history)
        cells = demodulator.cells(x)
        known = self._framing.known(frames.headers, symbols)
        if stale.any():
            head = self._framing.head_symbols
            fit = sound(cells[stale, :head], known[stale, :head], self._layout.used, head)
            frames.channel[stale] = self._smoother.response(fit.ls, fit.weights, fit.n0)
        drift = self._tracker.by_pilots(cells, known, frames.channel, frames.n0)
        cells *= drift.correction
        _apply(drift, frames)

        attempt = self._attempt(frames, cells, known, frames.n0[:, None], first=True)
        packets = self._packets(frames, attempt)
        unread = ~attempt.passed
        if unread.any():
            rows = np.flatnonzero(unread)
            sent, n0 = attempt.sent[rows], attempt.sounding.n0[rows]
            more, passed = self._persist(frames[rows], x[rows], cells[rows], known[rows], sent, n0)
            packets += more
            unread[rows[passed]] = False
        rows = np.flatnonzero(unread & (attempt.sounding.n0 > _CHANGED * frames.n0))
        if len(rows):
            changing, cells, known = frames[rows], cells[rows], known[rows]
            steadied(cells, known, changing.channel, self._framing)
            attempt = self._attempt(changing, cells, known, changing.n0[:, None], first=False)
            packets += self._packets(changing, attempt)
            unread[rows[attempt.passed]] = False
        return packets, frames[unread]

    def _persist(
        self, frames: Frames, x: Array, cells: Array, known: Array, sent: Array, n0: Array
    ) -> tuple[list[Packet], list[int]]:
        """Try failed frames again, as long as that helps. Returns packets, and their rows."""
        packets, passed, rows = [], [], np.arange(len(frames))
        for retry in range(_RETRIES):
            if retry:
                cells = self._without_interference(frames, x, sent, n0)
            noise = self._remeasure(frames, cells, sent, n0)
            attempt = self._attempt(frames, cells, known, noise, first=False)
            packets += self._packets(frames, attempt)
            passed += rows[attempt.passed].tolist()
            again = ~attempt.passed & ((attempt.sounding.n0 < _PROGRESS * n0) | (retry == 0))
            if not again.any():
                break
            frames, rows, x, known = frames[again], rows[again], x[again], known[again]
            sent, n0 = attempt.sent[again], attempt.sounding.n0[again]
        return packets, passed

    def _attempt(
        self, frames: Frames, cells: Array, known: Array, n0: Array, first: bool
    ) -> _Attempt:
        framing, count = self._framing, len(frames)
        places = framing.payload_cells(cells.shape[1])
        received = cells.reshape(count, -1).take(places, axis=1)
        channel = frames.channel * np.float32(framing.scale)
        symbols, noise = equalise(received, channel, n0, places % self._layout.fft_len)
        if framing.points.shape[1] > 1:
            noise = noise.reshape(count, -1, framing.points.shape[1]).mean(axis=2)
        llrs = self._llrs(symbols, noise, hard=(frames.code == UNCODED) & first)

        payloads, passed = [b""] * count, np.zeros(count, bool)
        labels, errors = np.zeros(noise.shape, np.intp), np.zeros(count)
        data = np.zeros((count, len(places) + 1), np.complex64)
        for size, code, rows in frames.headers.alike():
            numbers = frames.number[rows]
            blocks, passed[rows] = framing.decode(llrs[rows], numbers, size, code, mend=not first)
            decoded = framing.encode(blocks, numbers, code)
            points = framing.points.take(decoded, axis=0).reshape(len(rows), -1)
            labels[rows, : decoded.shape[1]], data[rows, : points.shape[1]] = decoded, points
            misses = symbols[rows, : points.shape[1]] * np.float32(framing.scale) - points
            errors[rows] = energy(misses) / (energy(points) + TINY)
            for row, block in zip(rows.tolist(), blocks[:, :size], strict=True):
                payloads[row] = block.tobytes()
        sent = framing.with_payload(known, data)
        sounding = sound(cells, sent, self._layout.used, frames.symbols)
        # The rows of one size and code that came last in the loop serve as the recent frame.
        self.latest = symbols[row, : points.shape[1]], frames.channel[row] / frames.gain[row]
        return _Attempt(payloads, passed, labels, symbols, noise, errors, sent, sounding)

    def _llrs(self, symbols: Array, noise: Array, hard: Array) -> Array:
        """(frames, bits). The rows marked `hard` need only the right signs, which is quicker."""
        demapper = self.demapper
        if hard.all():
            llrs = self._signs.take(demapper.decide(symbols.reshape(-1)), axis=0)
            return llrs.reshape(len(symbols), -1)
        llrs = demapper.llr(symbols.reshape(-1), noise.reshape(-1)).reshape(len(symbols), -1)
        if hard.any():
            llrs[hard] = self._llrs(symbols[hard], noise[hard], hard[hard])
        return llrs

    def _remeasure(self, frames: Frames, cells: Array, sent: Array, n0: Array) -> Array:
        """Correct `cells` and `frames` as if `sent` were right. Returns each carrier's noise."""
        drift = self._tracker.by_decisions(cells, sent, frames.channel, n0)
        cells *= drift.correction
        _apply(drift, frames)
        sounding = sound(cells, sent, self._layout.used, frames.symbols)
        frames.channel = self._smoother.response(sounding.ls, sounding.weights, sounding.n0)
        return sounding.carrier_noise(frames.symbols)

    def _without_interference(self, frames: Frames, x: Array, sent: Array, n0: Array) -> Array:
        """The cells of `x`, from which whatever can be fitted is taken out in place."""
        demodulator = Demodulator(self._layout, frames, sent.shape[1])
        cells = demodulator.cells(x)
        correction = self._tracker.by_decisions(cells, sent, frames.channel, n0).correction
        cells *= correction
        image = x.conj()
        for samples, shape in (1, demodulator.cells_of_dc()), (image, demodulator.cells(image)):
            shape *= correction
            sounding = sound(cells, sent, self._layout.used, frames.symbols)
            amounts, evidence = fit_interference(sounding, sent, shape)
            amounts *= is_significant(amounts, evidence, sounding.n0)
            x -= amounts[:, None] * samples
            cells -= amounts[:, None, None] * shape
        x -= demodulator.tones((cells - frames.channel[:, None, :] * sent) * correction.conj())
        return demodulator.cells(x) * correction

    def _packets(self, frames: Frames, attempt: _Attempt) -> list[Packet]:
        rows = np.flatnonzero(attempt.passed)
        if not len(rows):
            return []
        framing, layout, sounding = self._framing, self._layout, attempt.sounding
        received = (power(sounding.ls) * sounding.weights)[:, layout.used].sum(axis=1)
        signal = (received / sounding.n0 - len(layout.used)) / (frames.total * layout.fft_len)
        lengths = np.rint(frames.total * layout.symbol_len * (1 + frames.clock)).astype(np.int64)
        ls_noise = self._smoother.noise(self._sync_weights, sounding.n0)
        ls_noise /= (framing.head_gains(frames.code) * frames.gain) ** 2
        figures = (
            frames.number,
            frames.start,
            lengths,
            10 * np.log10(np.maximum(signal, 1e-3)),
            frames.offset,
            np.sqrt(attempt.errors),
        )
        packets = list(
            map(
                Packet,
                [attempt.payloads[row] for row in rows.tolist()],
                *(figure[rows].tolist() for figure in figures),
                frames.channel[rows] * (1 / frames.gain[rows, None]),
                frames.ls[rows] * (1 / frames.gain[rows, None]),
                ls_noise[rows].tolist(),
            )
        )
        if self.keep_symbols:
            counts = framing.label_count(frames.size, frames.code)[rows].tolist()
            measured = sounding.ls * (1 / frames.gain[:, None])
            for packet, row, count in zip(packets, rows.tolist(), counts, strict=True):
                packet.measured = measured[row]
                packet.symbols = attempt.symbols[row, : count * framing.points.shape[1]]
                packet.noise, packet.labels = (
                    attempt.noise[row, :count],
                    attempt.labels[row, :count],
                )
        return packets


def _apply(drift: Drift, frames: Frames) -> None:
    frames.offset = frames.offset + drift.offset
    frames.clock = np.clip(frames.clock + drift.clock, -MAX_CLOCK, MAX_CLOCK)
