"""Putting a transfer together again from the packets that arrived."""

import bisect
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from neuralphy.link.transfer import Kind, Part

# Sizes come from the air, and may be false. So many zeros are written in any case, and so many more
# for each byte that has arrived.
_FREE_ZEROS, _ZEROS_A_BYTE = 1 << 30, 1000
_COPY_BYTES = 1 << 20
_RANGES_NAMED = 20
_MOST_TRANSFERS = 16


@dataclass
class _Run:
    """Bytes `start` to `stop` of a transfer, which lie at `place` in the spool."""

    start: int
    stop: int
    place: int


@dataclass
class _Transfer:
    """What has been heard of one transfer. Times count the packets of all transfers."""

    first_heard: int
    last_heard: int = 0
    packets: int = 0
    received: int = 0
    written: int = 0
    runs: list[_Run] = field(default_factory=list)
    size: int | None = None
    digest: bytes = b""
    began: bool = False
    """Whether its start has been heard."""
    ended: bool = False
    """Whether its latest packet closed the last pass."""

    def lacks(self, start: int, stop: int) -> bool:
        index = bisect.bisect_right(self.runs, start, key=lambda run: run.start)
        after = self.runs[index - 1].stop if index else self.written
        return after <= start < stop and (index == len(self.runs) or stop <= self.runs[index].start)

    def note(self, run: _Run) -> None:
        index = bisect.bisect_right(self.runs, run.start, key=lambda other: other.start)
        before = self.runs[index - 1] if index else None
        if before and run.start == before.stop == before.start + run.place - before.place:
            before.stop = run.stop
        else:
            self.runs.insert(index, run)

    def missing(self) -> list[tuple[int, int]]:
        """The start and stop of each range of bytes that is known to be missing."""
        starts = [self.written, *(run.stop for run in self.runs)]
        stops = [*(run.start for run in self.runs), self.size or 0]
        return [(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]


class Assembly:
    """Writes one transfer to `output`, in order, as far as it is unbroken.

    It is the first transfer whose start is heard, so the tail of an earlier one does no harm. If
    its sender falls silent and another file then arrives whole, a seekable output gets that one.

    Bytes that cannot be written yet wait in `spool`, a scratch file. Offsets and sizes come from
    the air, so they are only compared: what is held is never more than what has arrived.
    """

    def __init__(self, output: IO[bytes], spool: IO[bytes]) -> None:
        self._output, self._spool = output, spool
        self._transfers: dict[bytes, _Transfer] = {}
        self._chosen: _Transfer | None = None
        self._packets = 0
        self._digest = hashlib.sha256()

    @property
    def received(self) -> int:
        return self._best().received

    @property
    def strangers(self) -> int:
        """How many packets were not of the transfer that is written."""
        return self._packets - self._best().packets

    @property
    def began(self) -> bool:
        """Whether the start of a transfer has been heard."""
        return self._chosen is not None

    @property
    def finished(self) -> bool:
        """Whether all has arrived, or nothing more will."""
        chosen = self._chosen
        return chosen is not None and (chosen.ended or chosen.written == chosen.size)

    def add(self, packet: bytes) -> bool:
        """Take a packet, and say whether it belongs to a transfer that may be written."""
        self._packets += 1
        part = Part.decode(packet)
        if part is None:
            return False
        transfer = self._transfer(part.transfer)
        transfer.packets, transfer.last_heard = transfer.packets + 1, self._packets
        if not self._may_write(transfer):
            return False
        transfer.began |= part.offset == 0
        transfer.ended = part.kind == Kind.END
        if transfer.began and self._chosen is None:
            self._chosen = transfer
        if part.kind == Kind.DATA:
            self._take(transfer, part.offset, part.body)
        else:
            transfer.size, transfer.digest = part.offset, part.body
        if transfer is not self._chosen and transfer.received == transfer.size:
            self._start_again(transfer)
        return transfer.began or transfer.received > 0

    def fault(self) -> str | None:
        """What is wrong with the result, if it is not exactly what was sent."""
        transfer = self._best()
        if not transfer.packets:
            return "no part of a file arrived"
        gaps = transfer.missing()
        named = [f"{start} to {stop - 1}" for start, stop in gaps[:_RANGES_NAMED]]
        if len(gaps) > _RANGES_NAMED:
            named.append(f"{len(gaps) - _RANGES_NAMED:,} more ranges up to {gaps[-1][1] - 1}")
        if transfer.size is None:
            last = transfer.runs[-1].stop if transfer.runs else transfer.written
            named.append(f"any from {last} on, since the end did not arrive")
        if named:
            of = "" if transfer.size is None else f" of {transfer.size:,}"
            return (
                f"the file is incomplete: {transfer.received:,}{of} bytes arrived. "
                f"Missing bytes: {', '.join(named)}"
            )
        if self._digest.digest() != transfer.digest:
            return "the bytes that arrived do not match the sender's SHA-256"
        return None

    def write_past_gaps(self) -> bool:
        """Write the rest, with zeros for what is missing. False if that takes absurdly many."""
        transfer, zeros = self._best(), 0
        for start, stop in transfer.missing():
            zeros += stop - start
            if zeros > _FREE_ZEROS + _ZEROS_A_BYTE * transfer.received:
                return False
            if self._output.seekable():  # A hole in a file takes no room and no time.
                self._output.seek(stop - 1)
                transfer.written = stop - 1
            for count in _pieces(stop - transfer.written):
                self._write(transfer, bytes(count))
            self._catch_up(transfer)
        return True

    def _best(self) -> _Transfer:
        heard = self._transfers.values()
        return self._chosen or max(heard, key=lambda each: each.received, default=_Transfer(0))

    def _transfer(self, name: bytes) -> _Transfer:
        if name not in self._transfers:
            if len(self._transfers) == _MOST_TRANSFERS:
                others = (key for key, each in self._transfers.items() if each is not self._chosen)
                del self._transfers[min(others, key=lambda key: self._transfers[key].last_heard)]
            self._transfers[name] = _Transfer(self._packets)
        return self._transfers[name]

    def _may_write(self, transfer: _Transfer) -> bool:
        chosen = self._chosen
        if chosen is None or chosen is transfer:
            return True
        abandoned = chosen.last_heard < transfer.first_heard and not self.finished
        return abandoned and self._output.seekable()

    def _start_again(self, transfer: _Transfer) -> None:
        self._output.seek(0)
        self._output.truncate()
        self._chosen, self._digest = transfer, hashlib.sha256()
        self._catch_up(transfer)

    def _take(self, transfer: _Transfer, start: int, data: bytes) -> None:
        if not transfer.lacks(start, start + len(data)):
            return
        if transfer is self._chosen and start == transfer.written:
            self._write(transfer, data)
            self._catch_up(transfer)
        else:
            place = self._spool.seek(0, os.SEEK_END)
            self._spool.write(data)
            transfer.note(_Run(start, start + len(data), place))
        transfer.received += len(data)

    def _catch_up(self, transfer: _Transfer) -> None:
        while transfer.runs and transfer.runs[0].start == transfer.written:
            run = transfer.runs.pop(0)
            self._spool.seek(run.place)
            for count in _pieces(run.stop - run.start):
                self._write(transfer, self._spool.read(count))

    def _write(self, transfer: _Transfer, data: bytes) -> None:
        self._output.write(data)
        self._output.flush()  # Whoever reads a pipe should not wait for a buffer to fill.
        self._digest.update(data)
        transfer.written += len(data)


def _pieces(size: int) -> Iterator[int]:
    return (min(_COPY_BYTES, size - at) for at in range(0, size, _COPY_BYTES))
