"""Samples in, packets out."""

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, phasors
from neuralphy.blas import one_thread
from neuralphy.errors import InputError
from neuralphy.link.results import Counters, Packet
from neuralphy.memory import reuse_freed_memory
from neuralphy.modem import Modem
from neuralphy.ofdm.batches import batches, slices
from neuralphy.ofdm.estimators import EstimatorLike
from neuralphy.ofdm.frame_format import FrameFormat
from neuralphy.ofdm.framing.base import NUMBERS
from neuralphy.ofdm.reception.acquisition import Acquisition
from neuralphy.ofdm.reception.channel import Smoother
from neuralphy.ofdm.reception.demodulator import TONE_LEAD, ends
from neuralphy.ofdm.reception.detector import Detector
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.header import HeaderReader
from neuralphy.ofdm.reception.history import History
from neuralphy.ofdm.reception.payload import PayloadReader
from neuralphy.ofdm.reception.timeline import Timeline

_PIECE = 1 << 19  # A longer input is taken in pieces, which keeps memory flat.
# The clock is measured on this many samples, over which it cannot slip far, and then on stretches
# that grow by this factor.
_FIRST_STRETCH, _GROWTH = 5000, 4


class Receiver:
    """Finds and decodes the frames in a stream, however the stream is cut into calls.

    A packet comes out of the call that holds its frame's last sample. `sample_rate` gives packets
    their `time`. `keep_symbols` makes them carry their equalised symbols and true labels.

    >>> from neuralphy.ofdm import Transmitter
    >>> format = FrameFormat(modem="qam-16", code="3/4")
    >>> [packet.payload for packet in Receiver(format).process(Transmitter(format).burst(b"hi"))]
    [b'hi']
    """

    def __init__(
        self,
        format: FrameFormat,
        estimator: EstimatorLike = "auto",
        sample_rate: float | None = None,
        keep_symbols: bool = False,
    ) -> None:
        self.format = format
        reuse_freed_memory()
        self.counters = Counters()
        self.objection = ""
        """Why the latest foreign frame could not be read."""
        framing, self._layout = format.framing, format.layout
        smoother = Smoother(framing, estimator)
        self.estimator = smoother.estimator
        self._detector = Detector(framing)
        self._acquisition = Acquisition(framing)
        self._header = HeaderReader(framing, smoother)
        self._payload = PayloadReader(framing, smoother, keep_symbols)
        # Any other decoder was made for another channel: a carrier is linear, with Gaussian noise.
        if format.modem.for_carriers:
            self.demapper = format.modem
        self._timeline = Timeline(sample_rate)

        self._lookback = self._detector.behind + self._acquisition.margin + TONE_LEAD
        self._history = History(self._lookback - self._detector.position)
        self._unread = self._reading = Frames.blank(0, self._layout.fft_len)

    @property
    def latest(self) -> tuple[Array, Array] | None:
        """The equalised symbols and the channel of a recent frame, even one that failed its CRC."""
        return self._payload.latest

    @property
    def demapper(self) -> Modem:
        """What decides the payload's symbols. It may be replaced at any time, from any thread."""
        return self._payload.demapper

    @demapper.setter
    def demapper(self, demapper: Modem) -> None:
        modem = self.format.modem
        if (demapper.m, demapper.n) != (modem.m, modem.n):
            raise InputError(
                f"a demapper for M = {demapper.m}, N = {demapper.n} cannot read {modem.name}, "
                f"which has M = {modem.m}, N = {modem.n}"
            )
        self._payload.demapper = demapper

    def process(self, samples: ArrayLike) -> list[Packet]:
        """The packets whose frames end in these samples, in order."""
        array = np.asarray(samples)
        if array.ndim != 1 or (array.dtype.kind != "c" and array.size):
            raise InputError(
                f"samples must be a complex vector, not {array.dtype} of shape {array.shape}"
            )
        packets = []
        for start in range(0, len(array), _PIECE):
            self._history.append(array[start : start + _PIECE])
            with one_thread():
                packets += self._advance()
        return packets

    def set_time(self, seconds: int, fraction: float) -> None:
        """Give the time of the next sample, as an `rx_time` tag does.

        Any but the first marks a gap, unless the sample rate shows that no sample is missing.
        """
        self.counters.gaps += self._timeline.set(self._history.end, seconds, fraction)

    def set_sample_rate(self, sample_rate: float) -> None:
        """Give the rate from the next sample on, as an `rx_rate` tag does."""
        self._timeline.set_rate(self._history.end, sample_rate)

    def finish_early(self) -> list[Packet]:
        """The packets of frames that lack only their last few samples, which the prefix repeats.

        This is for when no more samples may come. A frame that fails stays, and waits for them.
        """
        frames = self._reading
        missing = ends(frames, self._layout) - self._history.end
        nearly = (frames.symbols == frames.total) & (missing <= self._layout.cp_len)
        packets = []
        for row in np.flatnonzero(nearly):
            early = frames[[row]]
            early.window -= missing[row]
            early.channel *= phasors(self._layout.carriers * -missing[row] / self._layout.fft_len)
            packets += self._payload.read(self._history, early, int(early.total[0]))[0]
        if packets:
            self._reading = frames[~np.isin(frames.start, [packet.start for packet in packets])]
        return self._delivered(packets)

    def flush(self) -> list[Packet]:
        """End the stream: `finish_early`, and count the frames that remain as dropped."""
        packets = self.finish_early()
        self.counters.found += len(self._unread)
        self.counters.dropped += len(self._unread) + len(self._reading)
        self._unread = self._reading = self._unread[:0]
        return packets

    def _advance(self) -> list[Packet]:
        self._find()
        self._read_headers()
        packets = self._delivered(self._read_payloads())
        oldest = self._detector.position - self._lookback
        for frames in self._unread, self._reading:
            oldest = int((frames.start - self._layout.cp_len - TONE_LEAD).min(initial=oldest))
        self._history.forget(oldest)
        self._timeline.forget(oldest)
        return packets

    def _delivered(self, packets: list[Packet]) -> list[Packet]:
        for packet in packets:
            packet.time = self._timeline.time_at(packet.start)
        self.counters.delivered += len(packets)
        return sorted(packets, key=lambda packet: packet.start + packet.length)

    def _find(self) -> None:
        ahead = max(self._detector.ahead, self._acquisition.ahead)
        proposals = self._detector.scan(self._history, self._history.end - ahead)
        found = [self._unread]
        for part in slices(len(proposals), self._acquisition.ahead):
            frames = self._acquisition.acquire(self._history, proposals[part])
            frames.symbols[:] = self.format.framing.head_symbols
            found.append(frames)
        self._unread = Frames.joined(found)

    def _read_headers(self) -> None:
        ready, self._unread = self._arrived(self._unread)
        reading = [self._reading]
        for part in slices(len(ready), self.format.framing.head_symbols * self._layout.symbol_len):
            frames = ready[part]
            readable, failed, objections = self._header.read(self._history, frames)
            if objections:
                self.objection = objections[-1]
            self.counters.foreign += len(objections)
            self._count_failures(frames[failed])
            frames = frames[readable]
            self.counters.found += int(failed.sum()) + len(objections)
            self._extend(frames, frames.symbols + _FIRST_STRETCH // self._layout.symbol_len)
            reading.append(frames)
        if len(ready):
            known, self._reading = len(self._reading), self._best_sightings(Frames.joined(reading))
            self.counters.found += len(self._reading) - known

    def _read_payloads(self) -> list[Packet]:
        packets: list[Packet] = []
        while True:
            ready, waiting = self._arrived(self._reading)
            if not len(ready):
                return packets
            unfinished, whole = [waiting], ready.symbols == ready.total
            for symbols, rows in batches(ready.symbols, self._layout.symbol_len):
                if whole[rows].any():
                    frames = ready[rows[whole[rows]]]
                    read, failed = self._payload.read(self._history, frames, symbols)
                    packets += read
                    self._count_failures(failed)
                if not whole[rows].all():
                    frames = ready[rows[~whole[rows]]]
                    self._payload.follow(self._history, frames, symbols)
                    self._extend(frames, frames.symbols * _GROWTH)
                    unfinished.append(frames)
            self._reading = Frames.joined(unfinished)

    def _arrived(self, frames: Frames) -> tuple[Frames, Frames]:
        """The frames whose next stage has all its samples, and the others."""
        ready = ends(frames, self._layout) <= self._history.end
        return frames[ready], frames[~ready]

    @staticmethod
    def _extend(frames: Frames, symbols: Array) -> None:
        frames.symbols = np.where(frames.total < 1.5 * symbols, frames.total, symbols)

    def _best_sightings(self, frames: Frames) -> Frames:
        """Of a frame that was found twice, such as half a symbol early too, the less noisy one."""
        order, noise = np.argsort(frames.start, kind="stable"), frames.n0 / frames.gain**2
        names = frames.size * NUMBERS + frames.number
        while True:
            close = np.diff(frames.start[order]) < self._layout.symbol_len
            pairs = np.flatnonzero(close & (np.diff(names[order]) == 0))
            if not len(pairs):
                return frames if len(order) == len(frames) else frames[order]
            order = np.delete(order, pairs + (noise[order[pairs]] <= noise[order[pairs + 1]]))

    def _count_failures(self, frames: Frames) -> None:
        if len(frames):
            cut = self._timeline.cuts(frames.start, ends(frames, self._layout))
            self.counters.dropped += cut
            self.counters.failed += len(frames) - cut
