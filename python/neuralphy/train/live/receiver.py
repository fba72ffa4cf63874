"""The receiving end of the learning link."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from neuralphy.arrays import Array, Seed, from_bits
from neuralphy.link import Frame, Receiver
from neuralphy.link.packet_codec import signature
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import GaussianModem, Modem
from neuralphy.single_carrier import FrameFormat
from neuralphy.train.demappers import OnlineDemapper
from neuralphy.train.live import protocol
from neuralphy.train.live.feedback import Offer, identity, sendable, starting_modem
from neuralphy.train.live.protocol import Announcement, Part
from neuralphy.train.transmitters.probing import measured_quality

UNKNOWN_POINTS = (
    "the transmitter uses points or a peak that this receiver does not have; "
    "its frames are dropped until it takes ours"
)
NO_FRAMES = "no frames arrive; the last good modem stays"
NOT_FINITE = "some samples are NaN or infinite; nothing is learned from them"

_REMEMBERED = 8
_PATIENT_LABELS = 16 * protocol.MAX_PAYLOAD  # Three times a whole frame at the lowest rate.
_SURE = 30.0


@dataclass(frozen=True, eq=False)
class Choice:
    """Points that the transmitter may use, and the demapper that follows how they arrive."""

    points: Modem
    demapper: OnlineDemapper
    quality: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Lesson:
    """The equalised `symbols` of known `labels`, and the `noise` of each."""

    choice: Choice
    labels: Array
    symbols: Array
    noise: Array


@dataclass(frozen=True)
class Delivery:
    """One frame's data: `bits` (labels, bits a label), and the link's result for their packet."""

    number: int
    bits: Array
    labels: Array
    frame: Frame
    lesson: Lesson | None

    def llrs(self) -> Array:
        """Of the `bits`. After a code has failed, all are as doubtful as the mean channel bit."""
        assert self.frame.llrs is not None
        sizes = np.abs(self.frame.llrs.reshape(-1))
        if self.frame.mode.is_coded:
            doubt = 0 if self.frame.status == "delivered" else special.expit(-sizes).mean()
            sizes = np.full(self.bits.size, min(special.logit(1 - doubt), _SURE), np.float32)
        return np.where(self.bits.reshape(-1), 1, -1).astype(np.float32) * sizes[: self.bits.size]


class LiveReceiver:
    """Decodes each frame with the points that it announces, and never with any others.

    Each frame is answered through `reply` with the points that should be in use, so lost feedback
    and a restart of either end mend themselves. `say` is told of each change and each problem.
    Other threads may call `propose`, `follow` and `learned`.
    """

    def __init__(
        self,
        modem: ModelLike,
        peak: float,
        reply: Callable[[bytes], None],
        say: Callable[[str], None],
        seed: Seed = 0,
        samples_per_symbol: int = 4,
        rolloff: float = 0.25,
    ) -> None:
        self._labelled = resolve(modem, "modem")
        self.start, self.peak = starting_modem(self._labelled, peak), float(peak)
        self.format = FrameFormat(protocol.ANNOUNCEMENT_MODEM, None, samples_per_symbol, rolloff)
        self.link = Receiver(self.format, keep_symbols=True)
        self.counters = Counter(frames=0, failed=0, lost=0, mismatched=0, changes=0, restarts=0)
        self.problem: str | None = None
        self.announcement: Announcement | None = None
        self.first_quality: dict[str, float] = {}
        """That of the first points, as they first arrived."""
        self._reply, self._say, self._rng = reply, say, np.random.default_rng(seed)
        self._choices: dict[int, Choice] = {}
        self._changing = threading.Lock()
        self._awaited: Choice | None = None
        self._lesson: Lesson | None = None
        self._idle, self._spoiled = 0, False
        self.wanted: Choice
        self.propose(self.start.points, self.start)
        self.in_use = self.wanted

    def propose(self, points: Array, decoder: Modem | None = None) -> None:
        """Offer `points` from now on. Their demapper starts from `decoder`, or from distance."""
        sent = sendable(points, self.peak)
        decoder = decoder or sent
        choice = Choice(sent, OnlineDemapper(decoder, self._rng, in_link=True))
        with self._changing:
            if any(self._confusable(sent, other.points) for other in self._choices.values()):
                return
            self.link.hold(decoder)
            self._choices = self._choices | {identity(points, self.peak): choice}
            # The first is what a restarted transmitter sends. The last may be on their way.
            for name, old in list(self._choices.items())[1:-_REMEMBERED]:
                if old is not self.in_use:
                    self._choices = {
                        key: kept for key, kept in self._choices.items() if key != name
                    }
                    self.link.release(old.demapper.start)
            self.wanted = choice

    def follow(self, lessons: list[Lesson]) -> None:
        """Measure the demapper on the latest points' lessons, and then learn from them."""
        choice = lessons[-1].choice
        alike = [(x.symbols, x.labels, x.noise) for x in lessons if x.choice is choice]
        symbols, labels, noise = map(np.concatenate, zip(*alike, strict=True))
        n0 = float(noise.mean())
        if not choice.demapper.learned:
            # A learned decoder allows for distortion beyond the noise, so the first one may too.
            n0 = max(n0, float(np.mean(np.abs(symbols - choice.points.modulate(labels)) ** 2)))
        choice.quality.update(measured_quality(choice.demapper.modem, symbols, labels, n0), n0=n0)
        self.first_quality = self.first_quality or dict(choice.quality)
        if choice.demapper.learn(symbols, labels, noise).adopted:
            with self._changing:
                if choice in self._choices.values():
                    self.link.hold(choice.demapper.modem)

    def learned(self) -> Modem | None:
        """The points in use with their decoder, or None if there is nothing new to save."""
        choice = self.in_use
        decoder = choice.demapper.modem
        if isinstance(decoder, GaussianModem) and choice.demapper.learned:
            modem: Modem = GaussianModem(decoder.points, decoder.means, decoder.spreads, decoder.n0)
        elif choice is not next(iter(self._choices.values())):
            modem = sendable(decoder.points, self.peak)
        else:
            return None
        modem.quality = dict(choice.quality)
        return modem

    def process(self, samples: Array) -> Iterator[Delivery]:
        """The frames that end in `samples`. The labels of one that fails its CRC have errors."""
        if not np.isfinite(samples).all():
            self._spoiled = True
        self._idle += len(samples)
        self.link.process(samples)
        frames = self.link.frames + self.link.finish_early()
        for frame in frames:
            if frame.number % protocol.PARTS == Part.ANNOUNCEMENT:
                self._hear(frame)
            elif self._is_awaited(frame, Part.LESSON):
                self._lesson = self._lesson_in(frame)
            elif self._is_awaited(frame, Part.DATA):
                yield self._delivery(frame)
        cells = _PATIENT_LABELS * self.start.samples_per_symbol
        if self._idle > self.format.pulse.length(cells):
            self._report(NOT_FINITE if self._spoiled else NO_FRAMES)

    def _hear(self, frame: Frame) -> None:
        if frame.status != "delivered" or not (new := Announcement.from_bytes(frame.payload)):
            return
        self._count(new)
        self._reply(Offer(new.session, new.number, self.wanted.points.points, self.peak).to_bytes())
        self._idle, self._lesson = 0, None
        self._awaited = choice = self._choices.get(new.points_id)
        if choice is None:
            self.counters["mismatched"] += 1
            self._report(UNKNOWN_POINTS)
        elif choice is not self.in_use:
            self.in_use = choice
            self.counters["changes"] += 1
            self._say(f"points {new.points_id:08x} are in use from frame {new.since}")

    def _is_awaited(self, frame: Frame, part: Part) -> bool:
        if not (self._awaited and self.announcement) or frame.symbols is None:
            return False
        is_next = frame.number == self.announcement.packet_number(part)
        return is_next and signature(frame.mode.modem) == signature(self._awaited.points)

    def _lesson_in(self, frame: Frame) -> Lesson | None:
        assert self._awaited
        assert self.announcement
        assert frame.symbols is not None
        assert frame.noise is not None
        payload = self.announcement.lesson(self._awaited.points)
        if len(payload) != len(frame.payload):
            return None
        bits = self.format.codec.pack(frame.mode, [payload], np.array([frame.number]))
        return Lesson(self._awaited, frame.mode.labels(bits)[0], frame.symbols, frame.noise)

    def _delivery(self, frame: Frame) -> Delivery:
        assert self.announcement
        count, width = self.announcement.count, protocol.label_bits(self._labelled)
        payload = np.frombuffer(frame.payload, np.uint8)
        bits = np.unpackbits(payload, count=count * width).reshape(count, width)
        labels = (from_bits(bits) % self._labelled.m).astype(np.uint8)
        lesson = None if self._spoiled else self._lesson
        self.counters["failed"] += frame.status != "delivered"
        self._report(NOT_FINITE if self._spoiled else None)
        self._awaited, self._spoiled = None, False
        return Delivery(self.announcement.number, bits, labels, frame, lesson)

    def _confusable(self, one: Modem, other: Modem) -> bool:
        """Whether other points happen to have the same few bits of signature in a header."""
        modes = (self.format.codec.mode(modem, "none") for modem in (one, other))
        first, second = [
            self.format.header(mode, np.ones(1, int), np.zeros(1, int)) for mode in modes
        ]
        return np.array_equal(first, second) and signature(one) != signature(other)

    def _count(self, new: Announcement) -> None:
        self.counters["frames"] += 1
        self.counters["lost"] += self._awaited is not None
        if self.announcement and new.session != self.announcement.session:
            self.counters["restarts"] += 1
            self._say("the transmitter has restarted")
        elif self.announcement:
            missing = new.number - self.announcement.number - 1
            self.counters["lost"] += missing % protocol.FRAME_NUMBERS
        self.announcement = new

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._say(problem or "frames are being decoded again")
