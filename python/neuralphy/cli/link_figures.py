"""The figures that `neuralphy rx` shows while it runs."""

import sys
import time

import click

from neuralphy.cli.listening import Output
from neuralphy.dataset import Score
from neuralphy.link import Frame, Receiver


class LinkFigures(Output):
    """One line on standard error: redrawn on a terminal, and repeated now and then in a log."""

    def __init__(self, receiver: Receiver, rate: float | None, score: Score) -> None:
        self._receiver, self._rate, self._score = receiver, rate, score
        self._terminal = sys.stderr.isatty()
        self._shown = time.monotonic()
        self._notices = 0
        self._count, self._bytes = 0, 0
        self._sums = [0.0, 0.0, 0.0]
        self._quality = ""

    def take_frames(self, frames: list[Frame]) -> None:
        packets = [frame for frame in frames if frame.status == "delivered"]
        for packet in packets:
            figures = packet.snr_db, packet.evm, packet.carrier_offset
            self._sums = [sum(pair) for pair in zip(self._sums, figures, strict=True)]
            self._bytes += len(packet.payload)
        self._count += len(packets)
        for notice in self._receiver.notices[self._notices :]:
            echo_between_figures(notice[0].upper() + notice[1:])
            self._notices += 1
        if time.monotonic() - self._shown > (0.25 if self._terminal else 2.0):
            self._show(keep=False)

    def conclude(self) -> None:
        self._show(keep=True)

    def _show(self, keep: bool) -> None:
        """SNR, EVM and offset are the means since the line was last shown."""
        if self._count:
            snr_db, evm, offset = (total / self._count for total in self._sums)
            shift = f"{offset * self._rate:+.0f} Hz" if self._rate else f"{offset:+.5f}/sample"
            self._quality = f" | SNR {snr_db:.1f} dB, EVM {evm:.1%}, offset {shift}"
        self._shown, self._count, self._sums = time.monotonic(), 0, [0.0, 0.0, 0.0]
        counters = self._receiver.counters
        faults = [
            f", {count:,} {name}"
            for name in ("failed", "dropped", "foreign", "gaps")
            if (count := getattr(counters, name)) or name == "failed"
        ]
        frames = f"{counters.delivered:,} frames{''.join(faults)}"
        amount = self._score if self._score.sent else f"{self._bytes / 1000:,.1f} kB"
        line = f"{frames} | {amount}{self._quality}"
        if keep or not self._terminal:
            echo_between_figures(line)
        else:
            # With wrapping off, a line wider than the terminal is still redrawn in place.
            click.echo(f"\r\x1b[K\x1b[?7l{line}\x1b[?7h", nl=False, err=True)


def echo_between_figures(line: str) -> None:
    """Print a line that stays, in place of the one that a terminal is redrawing."""
    click.echo(f"\r\x1b[K{line}" if sys.stderr.isatty() else line, err=True)
