"""Samples in, packets out."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.errors import InputError, integer
from neuralphy.link.batches import batches, groups
from neuralphy.link.codec import NUMBERS
from neuralphy.link.decoder import PayloadDecoder
from neuralphy.link.header_reader import read_headers
from neuralphy.link.history import History
from neuralphy.link.parallel import Result, in_parallel
from neuralphy.link.results import Counters, Frame, Packet, results_from
from neuralphy.link.stages import stages_without
from neuralphy.link.timeline import Timeline
from neuralphy.link.waveform import Format, Sightings
from neuralphy.memory import reuse_freed_memory
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation, Modem

MAX_ANTENNAS = 8
_WORTH_A_THREAD = 1 << 16  # Samples in a batch.
_PIECE = 1 << 20  # A longer input is taken in pieces, which keeps memory flat.
# A frame inside which this many others begin is not read, so no sample is read more often.
_MOST_OVERLAPS = 16


class Receiver:
    """Finds and decodes the frames in a stream, however the stream is cut into calls.

    A packet comes out of the call that holds its frame's last sample. After each call, `frames`
    has the result of every frame that ended in it, delivered or not.

    `estimator` is a channel estimator for OFDM. `sample_rate` gives frames their `time`.
    `keep_symbols` makes packets carry their symbols, LLRs and cells, as failed frames always do.
    `modems` are held beside the format's, and each header picks one. `without` switches off some
    of `STAGES`.

    >>> from neuralphy.ofdm import FrameFormat, Transmitter
    >>> format = FrameFormat(modem="qam-16", code="3/4")
    >>> [packet.payload for packet in Receiver(format).process(Transmitter(format).burst(b"hi"))]
    [b'hi']
    """

    def __init__(
        self,
        format: Format,
        estimator: Any = "auto",
        sample_rate: float | None = None,
        keep_symbols: bool = False,
        antennas: int = 1,
        modems: Iterable[ModelLike] = (),
        without: str | Iterable[str] = (),
    ) -> None:
        reuse_freed_memory()
        self.format, self.keep_symbols = format, keep_symbols
        self.antennas = integer("antennas", antennas, 1, MAX_ANTENNAS)
        self.stages = stages_without(without)
        self.counters = Counters()
        self.frames: list[Frame] = []
        self.latest: tuple[Array, Array] | None = None
        """The equalised symbols and the channel of a recent frame, even one that failed its CRC."""
        self.notices: list[str] = []
        """What the user should know: decoders that were set aside, and unsupported headers."""
        with one_thread():  # BLAS's other threads would spin on through the first packets.
            self.demodulator = format.demodulator(self.antennas, estimator, self.stages)
        self._demappers: dict[Modem, Modem] = {}
        for modem in (format.modem, *([modems] if isinstance(modems, str) else modems)):
            self.hold(modem)
        self._timeline = Timeline(sample_rate)
        self._history = History(
            self.demodulator.lookback - self.demodulator.position, self.antennas
        )
        self._unread: Sightings = self.demodulator.detect(self._history, 0)
        self._reading, self._busy_until = self._unread, -np.inf
        self._warm_up()

    def hold(self, modem: ModelLike) -> None:
        """Also read the frames that are sent with `modem`, in place of one with the same points."""
        held = demapper = resolve(modem, "modem")
        self.format.codec.mode(held, self.format.code)
        self.format.check_network(held, self.antennas)
        if not self.format.uses_decoder_of(held):
            demapper = Constellation(held.points)
            demapper.name = held.name
            self._notify(
                f"the decoder of {held.name} was trained for another channel than an equalised "
                "carrier, so its points are decided by distance"
            )
        # Other threads read the dictionary, so it is replaced and never changed.
        self._demappers = self._demappers | {self._held_as(held): demapper}

    def release(self, modem: Modem) -> None:
        """Count the frames that are sent with `modem` as foreign again. The format's own stays."""
        if (held := self._held_as(modem)) is not self.format.modem:
            self._demappers = {key: own for key, own in self._demappers.items() if key is not held}

    def _held_as(self, modem: Modem) -> Modem:
        return next(
            (own for own in self._demappers if np.array_equal(own.points, modem.points)), modem
        )

    @property
    def demapper(self) -> Modem:
        """What decides the symbols of the format's modem. It may be replaced from any thread."""
        return self._demappers[self.format.modem]

    @demapper.setter
    def demapper(self, demapper: Modem) -> None:
        modem = self.format.modem
        if (demapper.m, demapper.n) != (modem.m, modem.n):
            raise InputError(
                f"a demapper for M = {demapper.m}, N = {demapper.n} cannot read {modem.name}, "
                f"which has M = {modem.m}, N = {modem.n}"
            )
        self._demappers = self._demappers | {modem: demapper}

    def process(self, samples: ArrayLike) -> list[Packet]:
        """The packets whose frames end in these samples, in order.

        `samples` is complex (n,), or (antennas, n).
        """
        array, results = self._checked(samples), []
        for start in range(0, array.shape[1], _PIECE):
            self._history.append(array[:, start : start + _PIECE])
            with one_thread():
                results += self._advance()
        return self._published(results)

    def set_time(self, seconds: int, fraction: float) -> None:
        """Give the time of the next sample, as an `rx_time` tag does.

        Any but the first marks a gap, unless the sample rate shows that no sample is missing.
        """
        self.counters.gaps += self._timeline.set(self._history.end, seconds, fraction)

    def set_sample_rate(self, sample_rate: float) -> None:
        """Give the rate from the next sample on, as an `rx_rate` tag does."""
        self._timeline.set_rate(self._history.end, sample_rate)

    def finish_early(self) -> list[Packet]:
        """The packets of frames that lack only a few last samples, which they can do without.

        This is for when no more samples may come. A frame that fails stays, and waits for them.
        """
        packets = []
        if len(frames := self._reading) and frames.whole.any():
            frames = frames[frames.whole]
            early = self.demodulator.shortened(frames, frames.end - self._history.end)
            for batch in _batches(early):
                packets += [result for result in self._read(batch) if result.status == "delivered"]
        if packets:
            self._reading = self._reading[~np.isin(self._reading.start, [p.start for p in packets])]
        return self._published(self._counted(packets))

    def flush(self) -> list[Packet]:
        """End the stream: `finish_early`, and count the frames that remain as dropped."""
        self.finish_early()
        # Without its header, a sighting inside another frame is most likely a false alarm.
        unread = self._unread[self._unread.start > self._busy_until - self.demodulator.resolution]
        self.counters.found += len(unread)
        cut = _given_up(unread.joined(self._reading), "dropped", "the samples ended in it")
        self._unread = self._reading = self._unread[:0]
        self._busy_until = -np.inf
        return self._published(self.frames + self._counted(cut))

    def _warm_up(self) -> None:
        """Load the codes and find BLAS now, so that the first packet is as quick as the rest."""
        format, one = self.format, np.ones(1, np.int64)
        with one_thread():
            format.header(format.mode, one, one)
            bits = format.codec.data_bits(format.mode, 1)
            llrs = -np.ones((1, format.mode.code.coded_bits(bits)), np.float32)
            format.mode.code.decode(llrs, bits)

    def _checked(self, samples: ArrayLike) -> Array:
        array = np.asarray(samples)
        shaped = array[None] if array.ndim == 1 else array
        if shaped.shape[:-1] != (self.antennas,) or (array.dtype.kind != "c" and array.size):
            shape = "vector" if self.antennas == 1 else f"array of shape ({self.antennas}, n)"
            raise InputError(
                f"samples must be a complex {shape}, not {array.dtype} of shape {array.shape}"
            )
        return shaped

    def _advance(self) -> list[Frame]:
        demodulator, history = self.demodulator, self._history
        self._unread = self._unread.joined(demodulator.detect(history, history.end))
        results = self._read_headers() + self._read_payloads()
        results = self._counted(results)
        oldest = demodulator.position
        for frames in self._unread, self._reading:
            oldest = int(frames.start.min(initial=oldest))
        history.forget(oldest - demodulator.lookback)
        self._timeline.forget(oldest - demodulator.lookback)
        return results

    def _read_headers(self) -> list[Frame]:
        """Move frames from `_unread` to `_reading`. Returns the results of those that end here."""
        results: list[Frame] = []
        readable: list[Sightings] = []
        modems = list(self._demappers)
        read = functools.partial(read_headers, self.format, self.demodulator, modems, self._history)
        while (arrived := self._unread.end <= self._history.end).any():
            ready, self._unread = self._unread[arrived], self._unread[~arrived]
            for verdicts in _each(read, _batches(ready, weight=2)):
                self._unread = self._unread.joined(verdicts.longer)
                readable += verdicts.readable
                results += verdicts.ended
        self.counters.found += len(results)
        if readable:
            known = len(self._reading)
            self._reading = self._best_sightings(self._reading.joined(*readable))
            self.counters.found += len(self._reading) - known
            results += self._give_up_on_hopeless()
        return results

    def _give_up_on_hopeless(self) -> list[Frame]:
        """Take from `_reading`, which is in order, the frames that ask for unbounded work."""
        frames, longest = self._reading, self.format.max_samples
        ends = frames.start.copy()
        for mode, rows in groups(frames.mode.tolist()):
            ends[rows] += self.format.length(mode, frames.cells[rows])
        self._busy_until = ends[-1]
        long = ends - frames.start > longest
        overrun = np.searchsorted(frames.start, ends) - np.arange(len(ends)) > _MOST_OVERLAPS
        if not (long | overrun).any():
            return []
        self._reading = frames[~(long | overrun)]
        return [
            *_given_up(frames[long], "failed", f"its header asks for over {longest:,} samples"),
            *_given_up(frames[overrun & ~long], "failed", "many other frames began inside it"),
        ]

    def _read_payloads(self) -> list[Frame]:
        whole: list[Sightings] = []
        while (arrived := self._reading.end <= self._history.end).any():
            whole.append(self._reading[arrived & self._reading.whole])
            partial = _batches(self._reading[arrived & ~self._reading.whole])
            self._reading = self._reading[~arrived].joined(*_each(self._followed, partial))
        ready = _batches(whole[0].joined(*whole[1:])) if whole else []
        return [result for results in _each(self._read, ready) for result in results]

    def _followed(self, frames: Sightings) -> Sightings:
        self.demodulator.follow(self._history, frames, self._header(frames))
        return frames

    def _header(self, frames: Sightings) -> Array:
        return self.format.header(frames.mode[0], frames.size, frames.number)

    def _read(self, frames: Sightings) -> list[Frame]:
        """The results of a batch of whole frames."""
        modem = frames.mode[0].modem
        demapper = self._demappers.get(modem, modem)
        decoder = PayloadDecoder(self.format.codec, demapper, self.stages, self.keep_symbols)
        reception = self.demodulator.payload(self._history, frames, self._header(frames))
        results = decoder.decode(frames, reception, self.demodulator.alternatives)
        assert decoder.latest is not None
        self.latest = decoder.latest, results[-1].channel
        return results

    def _best_sightings(self, frames: Sightings) -> Sightings:
        """In order, and of a frame that was found twice only the better sighting."""
        order, names = (
            np.argsort(frames.start, kind="stable"),
            frames.size * NUMBERS + frames.number,
        )
        while True:
            close = np.diff(frames.start[order]) < self.demodulator.resolution
            pairs = np.flatnonzero(close & (np.diff(names[order]) == 0))
            if not len(pairs):
                return frames[order]
            first_is_better = frames.quality[order[pairs]] >= frames.quality[order[pairs + 1]]
            order = np.delete(order, pairs + first_is_better)

    def _counted(self, results: list[Frame]) -> list[Frame]:
        timeline = self._timeline
        for result in results:
            if timeline.has_rate:
                result.time = timeline.time_at(result.start)
            if result.status == "foreign":
                self._notify(f"cannot read a frame: {result.reason}")
            if result.status == "failed" and timeline.has_gap(result.start, result.length):
                result.status, result.reason = "dropped", "samples are missing from it"
        for status, count in Counter(result.status for result in results).items():
            setattr(self.counters, status, getattr(self.counters, status) + count)
        return results

    def _published(self, results: list[Frame]) -> list[Packet]:
        self.frames = sorted(results, key=lambda result: result.start + result.length)
        return [result for result in self.frames if result.status == "delivered"]

    def _notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


def _batches(frames: Sightings, weight: int = 1) -> list[Sightings]:
    """`weight` says how much more work a sample is than usual."""
    keys = zip(frames.mode.tolist(), frames.group.tolist(), strict=True)
    return [frames[rows] for rows in batches(keys, weight * (frames.end - frames.start))]


def _each(function: Callable[[Sightings], Result], parts: list[Sightings]) -> list[Result]:
    """Small batches spend their time in Python, where a second thread only gets in the way."""
    if sum(int((part.end - part.start).sum()) for part in parts) < _WORTH_A_THREAD * len(parts):
        return [function(part) for part in parts]
    return in_parallel(function, parts)


def _given_up(frames: Sightings, status: str, reason: str) -> list[Frame]:
    """The results of frames whose payloads are not read."""
    has_header = np.array([mode is not None for mode in frames.mode], bool)
    return results_from(
        {
            "start": frames.start.tolist(),
            "length": (frames.end - frames.start).tolist(),
            "status": [status] * len(frames),
            "reason": [reason] * len(frames),
            "number": np.where(has_header, frames.number, -1).tolist(),
            "mode": frames.mode,
        }
    )
