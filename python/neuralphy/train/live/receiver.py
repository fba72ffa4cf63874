"""The receiving end of the learning link."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.models import ModelLike
from neuralphy.modem import GaussianModem, Modem
from neuralphy.train.demappers import OnlineDemapper
from neuralphy.train.live import frames
from neuralphy.train.live.feedback import Offer, identity, sendable, starting_modem
from neuralphy.train.transmitters.probing import measured_quality

UNKNOWN_POINTS = (
    "the transmitter uses points or a peak that this receiver does not have; "
    "its frames are dropped until it takes ours"
)
NO_FRAMES = "no frames arrive; the last good modem stays"
NOT_FINITE = "some samples are NaN or infinite; nothing is learned from them"

_REMEMBERED = 8
_PATIENCE = 1 << 17


@dataclass(frozen=True)
class Choice:
    """Points that the transmitter may use, and the demapper that follows how they arrive."""

    points: Modem
    demapper: OnlineDemapper
    quality: dict[str, float] = field(default_factory=dict)

    def follow(self, known: Array, labels: Array) -> None:
        """Measure the demapper on known samples that it has not seen, then learn from them."""
        modem, n0 = self.demapper.modem, self.demapper.n0
        self.quality.update(measured_quality(modem, known, labels, n0), n0=n0)
        self.demapper.learn(known, labels)


@dataclass(frozen=True)
class Delivery:
    """One frame: its `payload` samples, and `known` samples of `labels`, for this `choice`.

    `sent` and `received` are the known symbols and probes, with the peak as the unit of `sent`.
    """

    header: frames.Header
    choice: Choice
    payload: Array
    labels: Array
    known: Array
    sent: Array
    received: Array


class LiveReceiver:
    """Demaps each frame with the points that its header names, and never with any others.

    Each frame is answered through `reply` with the points that should be in use, so lost feedback
    and a restart of either end mend themselves. `say` is told of each change and each problem.
    Another thread may call `propose` and `learned`.
    """

    def __init__(
        self,
        modem: ModelLike,
        peak: float,
        reply: Callable[[bytes], None],
        say: Callable[[str], None],
        seed: Seed = 0,
    ) -> None:
        self.start = starting_modem(modem, peak)
        self.peak = float(peak)
        self.counters = Counter(frames=0, lost=0, mismatched=0, changes=0, restarts=0)
        self.problem: str | None = None
        self.header: frames.Header | None = None
        self._reply, self._say, self._rng = reply, say, np.random.default_rng(seed)
        self._deframer = frames.Deframer()
        self._choices: dict[int, Choice] = {}
        self._gain: complex | None = None
        self.wanted: Choice
        self.propose(self.start.points, self.start)
        self.in_use = self.wanted

    def propose(self, points: Array, decoder: Modem) -> None:
        """Offer `points` from now on. Their demapper starts from `decoder`."""
        choice = Choice(sendable(points, self.peak), OnlineDemapper(decoder, self._rng))
        choices = list((self._choices | {identity(points, self.peak): choice}).items())
        # The first is what a restarted transmitter sends. The rest may be in use, or on their way.
        self._choices = dict(
            entry
            for age, entry in enumerate(choices, -len(choices))
            if age >= -_REMEMBERED or entry is choices[0] or entry[1] is self.in_use
        )
        self.wanted = choice

    def learned(self) -> GaussianModem | None:
        """The points in use with their decoder, or None if there is nothing new to save."""
        choice = self.in_use
        decoder = choice.demapper.modem
        if decoder is self.start or not isinstance(decoder, GaussianModem):
            return None
        modem = GaussianModem(choice.points.points, decoder.means, decoder.spreads, decoder.n0)
        modem.quality = dict(choice.quality)
        return modem

    def process(self, samples: Array) -> Iterator[Delivery]:
        spoiled = self._deframer.spoiled
        for frame in self._deframer.frames(samples):
            header = frame.header
            self._count(header)
            offer = Offer(header.session, header.number, self.wanted.points.points, self.peak)
            self._reply(offer.to_bytes())
            choice = self._choices.get(header.points_id)
            if choice is None or choice.points.samples_per_symbol != header.samples_per_symbol:
                self.counters["mismatched"] += 1
                self._report(UNKNOWN_POINTS)
                continue
            if choice is not self.in_use:
                self.in_use = choice
                self.counters["changes"] += 1
                self._say(f"points {header.points_id:08x} are in use from frame {header.since}")
            self._report(NOT_FINITE if self._deframer.spoiled > spoiled else None)
            yield self._delivery(frame, choice)
        if self._deframer.idle > _PATIENCE:
            self._report(NOT_FINITE if self._deframer.spoiled > spoiled else NO_FRAMES)

    def _count(self, header: frames.Header) -> None:
        self.counters["frames"] += 1
        if self.header and header.session != self.header.session:
            self.counters["restarts"] += 1
            self._say("the transmitter has restarted")
        elif self.header:
            self.counters["lost"] += (header.number - self.header.number - 1) % frames.FRAME_NUMBERS
        self.header = header

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._say(problem or "frames are being decoded again")

    def _delivery(self, frame: frames.Frame, choice: Choice) -> Delivery:
        # Holding every frame at the first one's gain lets a saved modem take a steady link's output
        # as it stands. An odd N cannot keep the phase, which would turn an I into its unused Q.
        if self._gain is None:
            self._gain = abs(frame.gain) if self.start.n % 2 else frame.gain
        body = frame.body * np.complex64(self._gain)
        labels, probes = frames.training_part(frame.header.number, self.start.m)
        known = choice.points.modulate(labels)
        sent = np.concatenate([known / self.peak, probes])
        payload, received = body[len(sent) :], body[: len(sent)]
        return Delivery(frame.header, choice, payload, labels, body[: len(known)], sent, received)
