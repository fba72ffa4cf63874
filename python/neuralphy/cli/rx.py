"""`neuralphy rx`."""

import functools
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import click

from neuralphy import signals
from neuralphy.cli.common import FILE, force_option
from neuralphy.cli.link_figures import LinkFigures
from neuralphy.cli.link_options import LinkOptions, link_options
from neuralphy.cli.link_source import link_source
from neuralphy.cli.listening import Listener, Output, Patience, Result
from neuralphy.cli.option_groups import gathered
from neuralphy.cli.radio_options import antennas_option, description_options, tuning_options
from neuralphy.cli.rx_dataset import Collection
from neuralphy.cli.rx_outputs import ReceivedFile, Recording
from neuralphy.cli.rx_wifi import Capture, FrameList, is_capture
from neuralphy.dataset import Collector
from neuralphy.errors import InputError
from neuralphy.files import check_writable
from neuralphy.link import Receiver
from neuralphy.radio.address import ADDRESSES, Address, parse_address
from neuralphy.radio.link import why_nothing_came
from neuralphy.radio.opening import Description
from neuralphy.radio.recorder import recording_files
from neuralphy.radio.sigmf_files import sigmf_pair
from neuralphy.radio.stream import Tuning

_STANDARD_OUTPUT = Path("-"), Path("/dev/stdout")


@click.command("rx")
@click.argument(
    "output", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), required=False
)
@click.option("--from", "from_", required=True, metavar="ADDRESS", help=f"{ADDRESSES}.")
@link_options
@click.option("--estimator", default="auto", help="A channel estimator's name or model file.")
@gathered("tuning", Tuning, tuning_options(default_gain="mid-range"), antennas_option)
@description_options
@click.option("--record", type=FILE, help="Write the samples as SigMF, with a mark on each frame.")
@click.option(
    "--dataset",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Write every frame's cells, channel and bits, to train on.",
)
@gathered(
    "patience",
    Patience,
    click.option(
        "--wait", type=float, show_default="for ever", help="Seconds to wait for a packet."
    ),
    click.option("--timeout", type=float, show_default="5", help="Seconds of silence that end it."),
)
@click.option("--keep-partial", is_flag=True, help="Write an incomplete file, with zeros in gaps.")
@force_option
def command(
    output: Path | None,
    from_: str,
    link: LinkOptions,
    estimator: str,
    tuning: Tuning,
    described: Description,
    record: Path | None,
    dataset: Path | None,
    patience: Patience,
    keep_partial: bool,
    force: bool,
) -> None:
    """Receive what `neuralphy tx` sends, into OUTPUT, or standard output if it is -.

    An incomplete file is not written: the missing bytes are listed, and the exit status is 1.
    With no OUTPUT, any of our frames are counted, measured and, with --record, marked.
    Those of `tx --test-pattern` give the link's BLER, BER and GMI.
    With --waveform wifi, frames are listed, and OUTPUT gets them all if it is NAME.pcap or -.
    Given --rate or --frequency, a recording is resampled or tuned to them.

    \b
      neuralphy rx photo.jpg --from burst.sigmf-meta
      neuralphy rx photo.jpg --from usrp --frequency 2.45e9 --record air.sigmf-meta
      neuralphy rx --from usrp --frequency 2.45e9 --dataset frames
      neuralphy rx frames.pcap --waveform wifi --from soapy:hackrf --frequency 2.437e9
    """
    address = parse_address(from_, reading=True)
    path = None if output in _STANDARD_OUTPUT else output
    _check_outputs([path, *(recording_files(record) if record else [])], dataset, address, force)
    captures = link.is_wifi and is_capture(path)
    collects = output is None or dataset is not None
    # It is built before a radio starts, which would overflow meanwhile.
    build = functools.partial(Receiver, link.format(), estimator, keep_symbols=collects)
    receiver = build(antennas=tuning.antennas or 1)
    note = f"Received by neuralphy rx: {link}"
    collector = Collector(receiver.format, dataset, force, note)

    with signals.held(), ExitStack() as files:
        with link_source(from_, link, tuning, described, patience.wait) as (source, survey):
            if source.antennas != receiver.antennas:
                receiver = build(antennas=source.antennas)
            if source.rate:
                receiver.set_sample_rate(source.rate)
            survey.until = lambda: receiver.counters.delivered > 0

            result: Result
            if captures:
                result = Capture(path, source, force, files) if output else FrameList(source)
            else:
                result = (
                    ReceivedFile(path, link, keep_partial, force, files) if output else Result()
                )
            others: list[Output] = [LinkFigures(receiver, source.rate, collector.score)]
            if collects:
                others.insert(0, Collection(collector, None if output else result))
            if record:
                others.append(Recording(record, note, source, force, files))
            listener = Listener(receiver, result, others, only_measures=output is None)
            listener.listen(source, patience)

        stopped_by = list(listener.faults)
        listener.conclude()
        if not (receiver.counters.delivered or collector.score.sent):
            nothing = f"{why_nothing_came(receiver, from_)}. {' '.join(survey.report())}"
            raise InputError(
                "; ".join(
                    [
                        *stopped_by,
                        f"{nothing} The receiver expects {link}; see --waveform and --modem.",
                    ]
                )
            )
        if listener.faults:
            raise InputError("; ".join(listener.faults))


def _check_outputs(
    paths: Iterable[Path | None], dataset: Path | None, source: Address, force: bool
) -> None:
    taken = [source, *sigmf_pair(source)] if isinstance(source, Path) else []
    for path in filter(None, paths):
        if check_writable(path, force).resolve() in [other.resolve() for other in taken]:
            raise InputError(f"{path} is given twice, as a recording and as an output")
        taken.append(path)
    for path in taken:
        if dataset and path.expanduser().resolve().is_relative_to(dataset.expanduser().resolve()):
            raise InputError(f"{path} is given too, and --dataset needs a folder of its own")
