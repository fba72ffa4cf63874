"""Reading the payload, with more effort for as long as its CRC fails."""

from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.modem import Modem
from neuralphy.ofdm.framing.base import UNCODED, Framing
from neuralphy.ofdm.packet import Packet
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
from neuralphy.ofdm.reception.tracking import Drift, Tracker

_ATTEMPTS = 5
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


class PayloadReader:
    """The first attempt tracks the pilots and uses the preamble's channel estimate.

    A frame that fails is measured again on all its cells, as they were decoded. From the third
    attempt on, DC, the image of an unbalanced mixer and a tone are fitted and taken out too.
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
        demodulator = Demodulator(self._layout, frames, symbols)
        x = demodulator.samples(history)
        cells = demodulator.cells(x)
        known = self._framing.known(frames.headers, symbols)
        drift = self._tracker.by_pilots(cells, known, frames.channel, frames.n0)
        cells *= drift.correction
        _apply(drift, frames)
        noise = frames.n0[:, None]

        packets: list[Packet] = []
        failed = []
        last_n0 = np.full(len(frames), np.inf)
        for number in range(1, _ATTEMPTS + 1):
            attempt = self._attempt(frames, cells, known, noise, first=number == 1)
            sounding = sound(cells, attempt.sent, self._layout.used, frames.symbols)
            packets += self._packets(frames, attempt, sounding)
            cell_count = int(self._framing.label_count(frames.size[-1], frames.code[-1]))
            cell_count *= self._framing.points.shape[1]
            self.latest = attempt.symbols[-1, :cell_count], frames.channel[-1] / frames.gain[-1]
            hopeful = (sounding.n0 < _PROGRESS * last_n0) | (number == 2)
            again = ~attempt.passed & hopeful & (number < _ATTEMPTS)
            failed.append(frames[~attempt.passed & ~again])
            if not again.any():
                break
            frames, x, cells, known = frames[again], x[again], cells[again], known[again]
            sent, last_n0 = attempt.sent[again], sounding.n0[again]
            if number > 1:
                cells = self._without_interference(frames, x, sent, last_n0)
            noise = self._remeasure(frames, cells, sent, last_n0)
        return packets, Frames.joined(failed)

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
        labels, data = np.zeros(noise.shape, np.intp), np.zeros_like(symbols)
        errors = np.zeros(count)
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
        sent = known.copy()
        sent.reshape(count, -1)[:, places] = data
        return _Attempt(payloads, passed, labels, symbols, noise, errors, sent)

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
        # A carrier that is noisier than chance allows is trusted less.
        each = np.einsum("fsk->fk", power(sounding.residuals)) / frames.symbols[:, None]
        chance = sounding.n0 * (1 + 4 / np.sqrt(frames.symbols))
        return np.where(each > chance[:, None], each, sounding.n0[:, None]).astype(np.float32)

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

    def _packets(self, frames: Frames, attempt: _Attempt, sounding: Sounding) -> list[Packet]:
        rows = np.flatnonzero(attempt.passed)
        if not len(rows):
            return []
        framing, layout = self._framing, self._layout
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
            for packet, row, count in zip(packets, rows.tolist(), counts, strict=True):
                packet.symbols = attempt.symbols[row, : count * framing.points.shape[1]]
                packet.noise, packet.labels = (
                    attempt.noise[row, :count],
                    attempt.labels[row, :count],
                )
        return packets


def _apply(drift: Drift, frames: Frames) -> None:
    frames.offset = frames.offset + drift.offset
    frames.clock = np.clip(frames.clock + drift.clock, -MAX_CLOCK, MAX_CLOCK)
