"""`neuralphy inspect`."""

import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from neuralphy import wifi
from neuralphy.arrays import Array
from neuralphy.cli.common import FILE, force_option
from neuralphy.cli.link_options import LinkOptions, link_options
from neuralphy.cli.link_source import link_source
from neuralphy.cli.option_groups import gathered
from neuralphy.cli.radio_options import antennas_option, description_options, link_place_options
from neuralphy.dataset.labelling import LabelledFrame, Labeller
from neuralphy.dataset.score import Score, bit_errors
from neuralphy.errors import InputError
from neuralphy.link import Frame, Receiver
from neuralphy.radio.address import parse_address
from neuralphy.radio.link import feed, why_nothing_came
from neuralphy.radio.opening import Description
from neuralphy.radio.stream import Source, Tuning

_COLUMNS = "{:>6} {:>11} {:>6} {:>10} {:>8} {:>6} {:>6} {:>6} {:>9} {:>6}  {}"
_HEADS = (
    "frame",
    "sample",
    "number",
    "modem",
    "code",
    "bytes",
    "SNR dB",
    "EVM %",
    "offset",
    "errors",
)


@click.command("inspect")
@click.argument("recording")
@click.option("--frame", "chosen", type=click.IntRange(0), help="Draw this frame of the list.")
@click.option("-o", "--output", type=FILE, help="The picture.  [default: frame-N.png]")
@click.option("--failed", is_flag=True, help="List only the frames that were not delivered.")
@link_options
@click.option("--estimator", default="auto", help="A channel estimator's name or model file.")
@gathered("tuning", Tuning, link_place_options, antennas_option)
@description_options
@force_option
def command(
    recording: str,
    chosen: int | None,
    output: Path | None,
    failed: bool,
    link: LinkOptions,
    estimator: str,
    tuning: Tuning,
    described: Description,
    force: bool,
) -> None:
    """List the frames of RECORDING, or of standard input if it is -, or draw one of them.

    The offset is the carrier's, in cycles a sample. Errors are the payload's wrong bits, which
    for a failed frame are known only if it carries the test pattern.

    \b
      neuralphy inspect air.sigmf-meta --modem qam-16 --failed
      neuralphy inspect air.sigmf-meta --modem qam-16 --frame 12
    """
    if recording != "-" and not isinstance(parse_address(recording, reading=True), Path):
        raise InputError(f"{recording} is not a recording; make one with `neuralphy rx --record`")
    if chosen is not None:
        from neuralphy.plots import check_picture_path  # Matplotlib is slow to import.

        check_picture_path(output := output or Path(f"frame-{chosen}.png"), force)
    elif output:
        raise InputError("--output is the picture of one frame; choose it with --frame")

    with link_source(recording, link, tuning, described) as (source, survey):
        receiver = Receiver(link.format(), estimator, source.rate, True, source.antennas)
        survey.until = lambda: receiver.counters.found > 0
        reading = _Reading(receiver, source, chosen)
        if chosen is None:
            _list(reading, link, failed)
        elif labelled := next((each for index, each in reading if index == chosen), None):
            assert output is not None
            _draw(labelled, f"Frame {chosen} of {recording}", reading, output, force)
            return
    if not (found := receiver.counters.found):
        raise InputError(
            f"{why_nothing_came(receiver, recording)}. {' '.join(survey.report())} "
            f"The receiver expects {link}; see --waveform and --modem."
        )
    if chosen is not None:
        raise InputError(f"there is no frame {chosen}: {recording} has frames 0 to {found - 1}")


class _Reading:
    """The labelled frames of a source, each with its index. `samples` are the `chosen` one's."""

    def __init__(self, receiver: Receiver, source: Source, chosen: int | None) -> None:
        self.receiver, self.source, self._chosen = receiver, source, chosen
        self.samples: Array = np.empty((source.antennas, 0), np.complex64)
        self._recent: deque[tuple[int, Array]] = deque()
        self._count = self._position = 0

    def __iter__(self) -> Iterator[tuple[int, LabelledFrame]]:
        return enumerate(self._labelled())

    def _labelled(self) -> Iterator[LabelledFrame]:
        labeller = Labeller(self.receiver.format)
        for chunk in self.source.chunks:
            if self._chosen is not None and chunk.count:
                self._remember(np.atleast_2d(chunk.samples))
            feed(self.receiver, chunk)
            yield from labeller.add(self._new_frames())
        self.receiver.flush()
        yield from labeller.add(self._new_frames())
        yield from labeller.flush()

    def _remember(self, samples: Array) -> None:
        """Keep the samples that a frame which ends in these could have."""
        oldest = self._position - self.receiver.format.max_samples
        while self._recent and self._recent[0][0] + self._recent[0][1].shape[1] < oldest:
            self._recent.popleft()
        self._recent.append((self._position, samples.copy()))
        self._position += samples.shape[1]

    def _new_frames(self) -> list[Frame]:
        frames, first = self.receiver.frames, self._count
        self._count += len(frames)
        if self._chosen is not None and first <= self._chosen < self._count:
            frame = frames[self._chosen - first]
            ends = frame.start, frame.start + frame.length
            self.samples = np.hstack(
                [x[:, slice(*(max(end - at, 0) for end in ends))] for at, x in self._recent]
            )
        return frames


def _list(reading: _Reading, link: LinkOptions, only_failed: bool) -> None:
    score = Score()
    for index, labelled in reading:
        if not index:
            click.echo(_COLUMNS.format(*_HEADS, "status"))
        score.add([labelled])
        if not (only_failed and labelled.frame.status == "delivered"):
            click.echo(_line(index, labelled, link))
    if (counters := reading.receiver.counters).found:
        ends = "delivered", "failed", "dropped", "foreign"
        counts = ", ".join(f"{getattr(counters, end):,} {end}" for end in ends)
        click.echo(f"{counters.found:,} frames: {counts}", err=True)
    if score.sent:
        click.echo(f"Test pattern: {score}", err=True)


def _line(index: int, labelled: LabelledFrame, link: LinkOptions) -> str:
    frame, mode = labelled.frame, labelled.frame.mode
    remark = frame.reason
    if link.is_wifi and frame.status == "delivered" and not labelled.is_pattern:
        remark = wifi.summary(frame.payload)
    figures = [(frame.snr_db, ".1f"), (100 * frame.evm, ".1f"), (frame.carrier_offset, "+.5f")]
    return _COLUMNS.format(
        index,
        frame.start,
        labelled.number if labelled.number >= 0 else "-",
        mode.modem.name if mode else "-",
        mode.code_name if mode else "-",
        len(frame.payload) or "-",
        *("-" if math.isnan(value) else format(value, form) for value, form in figures),
        bit_errors(labelled.payload, frame.payload) if labelled.payload and frame.payload else "-",
        f"{frame.status}: {remark}" if remark else frame.status,
    )


def _draw(labelled: LabelledFrame, name: str, reading: _Reading, path: Path, force: bool) -> None:
    from neuralphy.plots import frame, save_figure

    format, rate = reading.receiver.format, reading.source.rate
    save_figure(frame.draw(labelled, format, reading.samples, rate, name), path, force)
    click.echo(f"Saved {click.format_filename(path)}")
