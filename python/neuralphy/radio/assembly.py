"""Putting a transfer together again from the packets that arrived."""

import bisect
import hashlib
import os
from dataclasses import dataclass
from typing import IO

from neuralphy.radio.transfer import Kind, Part

_COPY_BYTES = 1 << 20
_RANGES_NAMED = 20


@dataclass
class _Run:
    """Bytes `start` to `stop` of the transfer, which lie at `place` in the spool."""

    start: int
    stop: int
    place: int


class Assembly:
    """Writes the first transfer that it hears to `output`, in order, as far as it is unbroken.

    Bytes that follow a gap wait in `spool`, a scratch file. Offsets and sizes come from the air,
    so they are only compared: what is written or held is never more than what has arrived.
    """

    def __init__(self, output: IO[bytes], spool: IO[bytes]) -> None:
        self.received = 0
        self.size: int | None = None
        self.strangers = 0
        self._output, self._spool = output, spool
        self._transfer: bytes | None = None
        self._written = 0
        self._runs: list[_Run] = []
        self._digest, self._sent_digest = hashlib.sha256(), b""
        self._last_pass_over = False

    @property
    def finished(self) -> bool:
        """Whether all has arrived, or nothing more will."""
        return self._last_pass_over or self._written == self.size

    def add(self, packet: bytes) -> bool:
        """Take a packet, and say whether it belongs to this transfer."""
        part = Part.decode(packet)
        if part is None or self._transfer not in (None, part.transfer):
            self.strangers += 1
            return False
        self._transfer = part.transfer
        if part.kind != Kind.DATA:
            self.size, self._sent_digest = part.offset, part.body
            self._last_pass_over |= part.kind == Kind.END
        elif part.body:
            self._hold(part.offset, part.body)
        return True

    def missing(self) -> list[tuple[int, int]]:
        """The start and stop of each range of bytes that is known to be missing."""
        starts = [self._written, *(run.stop for run in self._runs)]
        stops = [*(run.start for run in self._runs), self.size or 0]
        return [(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]

    def fault(self) -> str | None:
        """What is wrong with the result, if it is not exactly what was sent."""
        if self._transfer is None:
            return "no part of a file arrived"
        gaps = self.missing()
        named = [f"{start} to {stop - 1}" for start, stop in gaps[:_RANGES_NAMED]]
        if len(gaps) > _RANGES_NAMED:
            named.append(f"{len(gaps) - _RANGES_NAMED:,} more ranges up to {gaps[-1][1] - 1}")
        if self.size is None:
            last = self._runs[-1].stop if self._runs else self._written
            named.append(f"any from {last} on, since the end did not arrive")
        if named:
            of = "" if self.size is None else f" of {self.size:,}"
            return (
                f"the file is incomplete: {self.received:,}{of} bytes arrived. "
                f"Missing bytes: {', '.join(named)}"
            )
        if self._digest.digest() != self._sent_digest:
            return "the bytes that arrived do not match the sender's SHA-256"
        return None

    def write_past_gaps(self) -> None:
        """Write the rest, with zeros for what is missing, in all no more zeros than bytes came."""
        allowance = self.received
        for start, stop in self.missing():
            allowance -= stop - start
            if allowance < 0:
                return
            for at in range(start, stop, _COPY_BYTES):
                self._write(bytes(min(_COPY_BYTES, stop - at)))
            self._catch_up()

    def _hold(self, start: int, data: bytes) -> None:
        stop = start + len(data)
        index = bisect.bisect_right(self._runs, start, key=lambda run: run.start)
        before = self._runs[index - 1] if index else None
        if start < (before.stop if before else self._written):
            return
        if index < len(self._runs) and stop > self._runs[index].start:
            return
        self.received += len(data)
        if start == self._written:
            self._write(data)
            self._catch_up()
            return
        place = self._spool.seek(0, os.SEEK_END)
        self._spool.write(data)
        if before and before.stop == start and before.place + start - before.start == place:
            before.stop = stop
        else:
            self._runs.insert(index, _Run(start, stop, place))

    def _catch_up(self) -> None:
        while self._runs and self._runs[0].start == self._written:
            run = self._runs.pop(0)
            self._spool.seek(run.place)
            for at in range(run.start, run.stop, _COPY_BYTES):
                self._write(self._spool.read(min(_COPY_BYTES, run.stop - at)))

    def _write(self, data: bytes) -> None:
        self._output.write(data)
        self._output.flush()  # Whoever reads a pipe should not wait for a buffer to fill.
        self._digest.update(data)
        self._written += len(data)
