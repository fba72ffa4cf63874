"""`neuralphy tx`."""

from dataclasses import replace
from pathlib import Path
from typing import IO

import click

from neuralphy.cli.common import force_option, progress_bar
from neuralphy.cli.link_options import DEFAULT_CODE, LinkOptions, link_options
from neuralphy.cli.option_groups import gathered
from neuralphy.cli.radio_options import tuning_options
from neuralphy.coding import CODES
from neuralphy.errors import InputError, positive
from neuralphy.link import Transmitter
from neuralphy.link.level import DEFAULT_LEVEL
from neuralphy.link.transfer import END_BYTES, Sender
from neuralphy.radio.address import ADDRESSES, parse_address
from neuralphy.radio.link import send
from neuralphy.radio.opening import open_sink
from neuralphy.radio.stream import Sink, Tuning
from neuralphy.radio.writers import files_written


@click.command("tx")
@click.argument("file", type=click.File("rb"))
@click.option("--to", required=True, metavar="ADDRESS", help=f"{ADDRESSES}.")
@link_options
@click.option(
    "--code", type=click.Choice(CODES), show_default=DEFAULT_CODE, help="The error correction."
)
@click.option("--data-rate", type=float, show_default="the lowest", help="Wi-Fi's, in Mb/s.")
@click.option("--packet-size", default=1024, help="Bytes a packet, of which 16 are our header.")
@click.option("--repeat", type=click.IntRange(1), default=1, help="Passes through the file.")
@click.option(
    "--level",
    type=float,
    show_default=str(DEFAULT_LEVEL),
    help="The RMS amplitude; 1 is full scale.",
)
@gathered("tuning", Tuning, tuning_options(default_gain="the lowest"))
@click.option(
    "--datatype", help="Of a file or a pipe, such as ci16_le; else by the suffix, or cf32_le."
)
@click.option("--wait", default=60.0, help="Seconds to wait for a ZeroMQ receiver.")
@force_option
def command(
    file: IO[bytes],
    to: str,
    link: LinkOptions,
    code: str | None,
    data_rate: float | None,
    packet_size: int,
    repeat: int,
    level: float | None,
    tuning: Tuning,
    datatype: str | None,
    wait: float,
    force: bool,
) -> None:
    """Send FILE, or standard input if it is -, for `neuralphy rx` to receive.

    Nothing radiates unless --to names a radio and --frequency is given.

    \b
      neuralphy tx photo.jpg --to burst.sigmf-meta
      neuralphy tx photo.jpg --to usrp:type=b200 --frequency 2.45e9 --gain 60 --repeat 3
    """
    address = parse_address(to)
    tuning = replace(tuning, rate=link.sample_rate(tuning.rate))
    frame = link.format(code, data_rate, tuning.rate)
    frame.checked_size(packet_size + len(link.payload(b"")))
    if packet_size < END_BYTES:
        raise InputError(f"--packet-size must be at least {END_BYTES}, not {packet_size}")
    transmitter = Transmitter(frame, level=level)
    sender = Sender(file.fileno(), packet_size, repeat)
    if isinstance(address, Path):
        _refuse_own_input(Path(str(file.name)), address)

    description = f"neuralphy frames: {link}, code {frame.code}"
    with open_sink(address, tuning, datatype, description, positive("--wait", wait), force) as sink:
        packets = _send(sender, repeat, link, transmitter, sink)
    click.echo(f"Sent {sender.sent:,} bytes in {packets:,} packets to {to}", err=True)


def _send(
    sender: Sender, passes: int, link: LinkOptions, transmitter: Transmitter, sink: Sink
) -> int:
    packets = 0
    with progress_bar("Sending") as progress:
        for batch in sender.batches():
            try:
                send(transmitter, map(link.payload, batch), sink)
            except BrokenPipeError as error:
                if sender.sent_once:
                    break  # A receiver leaves as soon as it has the whole file.
                raise InputError(f"{error}, after {sender.sent:,} bytes were sent") from None
            packets += len(batch)
            progress(sender.sent / (sender.size * passes) if sender.size else 0)
    return packets


def _refuse_own_input(source: Path, target: Path) -> None:
    if source.resolve() in [path.resolve() for path in files_written(target)]:
        raise InputError(f"--to {target} would replace the file that is being sent")
