"""The loop of `neuralphy rx`: samples to a receiver, and its frames to whatever wants them."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import click

from neuralphy import signals
from neuralphy.errors import InputError, positive
from neuralphy.link import Frame, Receiver
from neuralphy.radio.link import feed
from neuralphy.radio.stream import Chunk, Source

DEFAULT_TIMEOUT = 5.0


class Output:
    """Something that `rx` makes of what it hears. Signals are held while its methods run."""

    finished = False
    """Whether the reception may end."""

    def take(self, chunk: Chunk, frames: list[Frame]) -> None:
        """Called with each chunk and the frames that ended in it. Most outputs want only those."""
        self.take_frames(frames)

    def take_frames(self, frames: list[Frame]) -> None:
        """The frames may have failed, and there are often none."""

    def conclude(self) -> None:
        """Keep what can be kept, and say what came of it, or raise InputError."""


class Result(Output):
    """The output that the reception is for. By itself it only measures, and wants any packet."""

    timeout = DEFAULT_TIMEOUT
    """The seconds of silence that end a reception, unless the user says."""
    heard = 0
    """How many packets it has wanted."""

    def take_frames(self, frames: list[Frame]) -> None:
        self.heard += sum(frame.status == "delivered" for frame in frames)


@dataclass(frozen=True)
class Patience:
    """Seconds to wait for the first packet, and for each later one, if the user has said."""

    wait: float | None
    timeout: float | None

    def __post_init__(self) -> None:
        for name in "wait", "timeout":
            if getattr(self, name) is not None:
                positive(f"--{name}", getattr(self, name))


class Listener:
    """Receives until the samples end, the result is finished, a silence, or a signal.

    An output that fails, as on a full disk, is left out from then on, and the others go on.
    If the result `only_measures`, the reception was for that output, and ends with it.
    """

    def __init__(
        self, receiver: Receiver, result: Result, others: Sequence[Output], only_measures: bool
    ) -> None:
        self._only_measures = only_measures
        self.faults: list[str] = []
        self._receiver, self._result = receiver, result
        self._outputs = [*others, result]
        self._working = list(self._outputs)

    def listen(self, source: Source, patience: Patience) -> None:
        with suppress(*signals.STOPS):
            for chunk in self._in_time(source, patience):
                feed(self._receiver, chunk)
                self._hand_out(chunk)
                if self._is_over():
                    break
        if not self._is_over():
            with suppress(*signals.STOPS):
                self._receiver.flush()
                self._hand_out(Chunk.idle(source.antennas))

    def conclude(self) -> None:
        for output in self._outputs:
            try:
                output.conclude()
            except (InputError, OSError) as error:
                self.faults.append(str(error))

    def _is_over(self) -> bool:
        if self._result not in self._working or self._result.finished:
            return True
        return self._only_measures and len(self._working) < len(self._outputs)

    def _hand_out(self, chunk: Chunk) -> None:
        for output in list(self._working):
            try:
                output.take(chunk, self._receiver.frames)
            except (InputError, OSError) as error:
                self._working.remove(output)
                self.faults.append(str(error))
                if not self._is_over():
                    click.echo(f"Receiving goes on, but {error}", err=True)

    def _in_time(self, source: Source, patience: Patience) -> Iterator[Chunk]:
        """The chunks, until a radio, a socket or a pipe has brought no packet for too long."""
        silence, heard, clock = 0.0, 0, time.monotonic()
        limit = patience.wait or math.inf
        while silence <= limit or not (source.live or source.piped):
            try:
                with signals.allowed():
                    chunk = next(source.chunks, None)
            except (InputError, OSError) as error:
                self.faults.append(str(error))
                return
            if chunk is None:
                return
            yield chunk
            before, clock = clock, time.monotonic()
            if self._result.heard > heard:
                silence, heard = 0.0, self._result.heard
                limit = patience.timeout or self._result.timeout
            # A pipe that pauses has lost nothing, so by default it is waited for.
            elif chunk.count or source.live or patience.timeout or not heard:
                silence += clock - before
