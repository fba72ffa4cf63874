"""Samples in, packets out."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.errors import InputError, integer
from neuralphy.link.batches import batches, groups
from neuralphy.link.codec import NUMBERS
from neuralphy.link.decoder import PayloadDecoder, results_from
from neuralphy.link.history import History
from neuralphy.link.results import Counters, Frame, Packet
from neuralphy.link.stages import stages_without
from neuralphy.link.timeline import Timeline
from neuralphy.link.waveform import MAX_SAMPLES, Format, Reception, Sightings
from neuralphy.memory import reuse_freed_memory
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation, Modem

MAX_ANTENNAS = 8
_PIECE = 1 << 19  # A longer input is taken in pieces, which keeps memory flat.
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
        self.demodulator = format.demodulator(self.antennas, estimator, self.stages)
        self._demappers: dict[Modem, Modem] = {}
        for modem in (format.modem, *([modems] if isinstance(modems, str) else modems)):
            self.hold(modem)
        self._timeline = Timeline(sample_rate)
        self._history = History(
            self.demodulator.lookback - self.demodulator.position, self.antennas
        )
        self._unread: Sightings = self.demodulator.detect(self._history, 0)
        self._reading = self._unread

    def hold(self, modem: ModelLike) -> None:
        """Also read the frames that are sent with `modem`, in place of one with the same points."""
        held = demapper = resolve(modem, "modem")
        self.format.codec.mode(held, self.format.code)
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

    @property
    def objection(self) -> str:
        prefix = "cannot read frames that were sent with "
        return next((n.removeprefix(prefix) for n in self.notices[::-1] if prefix in n), "")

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
            for rows in _batches(early):
                packets += [r for r in self._read(early[rows]) if r.status == "delivered"]
        if packets:
            self._reading = self._reading[~np.isin(self._reading.start, [p.start for p in packets])]
        return self._published(self._counted(packets))

    def flush(self) -> list[Packet]:
        """End the stream: `finish_early`, and count the frames that remain as dropped."""
        self.finish_early()
        self.counters.found += len(self._unread)
        cut = _given_up(self._unread.joined(self._reading), "dropped", "the samples ended in it")
        self._unread = self._reading = self._unread[:0]
        return self._published(self.frames + self._counted(cut))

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
        readable = []
        while (arrived := self._unread.end <= self._history.end).any():
            ready, self._unread = self._unread[arrived], self._unread[~arrived]
            for rows in _batches(ready):
                frames = ready[rows]
                header = self.demodulator.header(self._history, frames)
                llrs = self.format.header_modem.llr(header.symbols.ravel(), header.noise.ravel())
                read = self.format.codec.decode_headers(
                    llrs.reshape(len(frames), -1), list(self._demappers)
                )
                frames.size, frames.number = read.size, read.number
                for mode, members in groups(read.mode.tolist()):
                    if mode:
                        readable.append(self._expecting(frames[members], mode))
                    else:
                        results += self._unreadable(frames, members, header, llrs, read.unsupported)
        self.counters.found += len(results)
        if readable:
            known = len(self._reading)
            self._reading = self._best_sightings(self._reading.joined(*readable))
            self.counters.found += len(self._reading) - known
            for hopeless, reason in self._hopeless():
                results += _given_up(self._reading[hopeless], "failed", reason)
                self._reading = self._reading[~hopeless]
        return results

    def _expecting(self, frames: Sightings, mode: Any) -> Sightings:
        frames.mode[:] = mode
        frames.cells = self.format.payload_cells(mode, frames.size)
        self.demodulator.expect_payload(frames)
        return frames

    def _hopeless(self) -> Iterable[tuple[Array, str]]:
        """Frames in `_reading`, which is in order, whose headers ask for unbounded work."""
        ends = self._reading.start.copy()
        for mode, rows in groups(self._reading.mode.tolist()):
            ends[rows] += self.format.length(mode, self._reading.cells[rows])
        overlaps = np.searchsorted(self._reading.start, ends) - np.arange(len(ends)) - 1
        long = ends - self._reading.start > MAX_SAMPLES
        if long.any():
            yield long, f"its header asks for more than {MAX_SAMPLES:,} samples"
        if (overrun := overlaps[~long] >= _MOST_OVERLAPS).any():
            yield overrun, "many other frames began inside it"

    def _unreadable(
        self,
        frames: Sightings,
        rows: Array,
        header: Reception,
        llrs: Array,
        unsupported: dict[int, str],
    ) -> list[Frame]:
        """Try longer headers later, and give the results of the frames that have none left."""
        foreign = np.isin(rows, list(unsupported))
        longer = frames[rows]
        again = self.demodulator.lengthen(longer) & ~foreign
        self._unread = self._unread.joined(longer[again])
        rows = rows[foreign | (~again & self.demodulator.is_frame(header, rows))]
        if not len(rows):
            return []
        llrs = llrs.reshape(*header.symbols.shape, -1)[rows]
        soft = self.format.header_modem.soft_symbols(llrs.reshape(-1, llrs.shape[2]))
        mean, variance = (values.reshape(len(rows), -1) for values in soft)
        columns = header.describe(rows, mean, variance, True) | {
            "start": frames.start[rows].tolist(),
            "symbols": header.symbols[rows],
            "noise": header.noise[rows],
            "llrs": llrs,
        }
        results = results_from(columns)
        for row, result in zip(rows.tolist(), results, strict=True):
            result.status, result.reason = "failed", "its header could not be read"
            if row in unsupported:
                result.status, result.reason = "foreign", f"it was sent with {unsupported[row]}"
                self._notify(f"cannot read frames that were sent with {unsupported[row]}")
        return results

    def _read_payloads(self) -> list[Frame]:
        results = []
        while (arrived := self._reading.end <= self._history.end).any():
            ready, self._reading = self._reading[arrived], self._reading[~arrived]
            for rows in _batches(ready):
                frames = ready[rows]
                if frames.whole[0]:
                    results += self._read(frames)
                else:
                    self.demodulator.follow(self._history, frames, self._header(frames))
                    self._reading = self._reading.joined(frames)
        return results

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
        counters = self.counters
        for result in results:
            result.time = self._timeline.time_at(result.start)
            if result.status == "failed" and self._timeline.has_gap(result.start, result.length):
                result.status, result.reason = "dropped", "samples are missing from it"
            setattr(counters, result.status, getattr(counters, result.status) + 1)
        return results

    def _published(self, results: list[Frame]) -> list[Packet]:
        self.frames = sorted(results, key=lambda result: result.start + result.length)
        return [result for result in self.frames if result.status == "delivered"]

    def _notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


def _batches(frames: Sightings) -> list[Array]:
    keys = zip(frames.mode.tolist(), frames.group.tolist(), frames.whole.tolist(), strict=True)
    return batches(keys, frames.end - frames.start)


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
