"""`neuralphy tx`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, TypeAlias

import click

from neuralphy.cli.common import force_option, progress_bar
from neuralphy.cli.link_options import DEFAULT_CODE, LinkOptions, link_options
from neuralphy.cli.option_groups import gathered
from neuralphy.cli.radio_options import tuning_options
from neuralphy.coding import CODES
from neuralphy.coding.crc import CRC_BYTES
from neuralphy.errors import InputError, integer, positive
from neuralphy.link import Transmitter
from neuralphy.link.level import DEFAULT_LEVEL
from neuralphy.link.transfer import END_BYTES, Sender
from neuralphy.progress import Progress
from neuralphy.radio.address import ADDRESSES, parse_address
from neuralphy.radio.link import send
from neuralphy.radio.opening import open_sink
from neuralphy.radio.stream import Sink, Tuning
from neuralphy.radio.writers import files_written

_PATTERN_PACKETS = 1000
_BATCH_BYTES, _BATCH_PACKETS = 1 << 15, 256

_SendAll: TypeAlias = Callable[[Sink, Progress], tuple[int, int]]
"""Sends everything, and returns how many bytes and packets that was."""


@click.command("tx")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--to", required=True, metavar="ADDRESS", help=f"{ADDRESSES}.")
@link_options
@click.option(
    "--code", type=click.Choice(CODES), show_default=DEFAULT_CODE, help="The error correction."
)
@click.option("--data-rate", type=float, show_default="the lowest", help="Wi-Fi's, in Mb/s.")
@click.option("--packet-size", default=1024, help="Bytes a packet; a file's header takes 16.")
@click.option("--repeat", type=click.IntRange(1), default=1, help="Passes through the file.")
@click.option("--test-pattern", is_flag=True, help="Send what rx can work out, in place of FILE.")
@click.option("--packets", type=float, show_default=str(_PATTERN_PACKETS), help="Of the pattern.")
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
    file: IO[bytes] | None,
    to: str,
    link: LinkOptions,
    code: str | None,
    data_rate: float | None,
    packet_size: int,
    repeat: int,
    test_pattern: bool,
    packets: float | None,
    level: float | None,
    tuning: Tuning,
    datatype: str | None,
    wait: float,
    force: bool,
) -> None:
    """Send FILE, or standard input if it is -, for `neuralphy rx` to receive.

    With --test-pattern, rx measures the link's BLER, BER and GMI.
    Nothing radiates unless --to names a radio and --frequency is given.

    \b
      neuralphy tx photo.jpg --to burst.sigmf-meta
      neuralphy tx photo.jpg --to usrp:type=b200 --frequency 2.45e9 --gain 60 --repeat 3
      neuralphy tx --test-pattern --packets 1e4 --to usrp --frequency 2.45e9 --gain 60
    """
    address = parse_address(to)
    tuning = replace(tuning, rate=link.sample_rate(tuning.rate))
    frame = link.format(code, data_rate, tuning.rate)
    transmitter = Transmitter(frame, level=level, test_pattern=test_pattern)
    if test_pattern:
        if file or repeat > 1:
            raise InputError("--test-pattern takes no FILE and no --repeat; see --packets")
        send_all = _pattern_sender(transmitter, link, packet_size, packets)
    elif file is None or packets is not None:
        raise InputError("give a FILE to send, or else --test-pattern, which --packets is for")
    else:
        if isinstance(address, Path):
            _refuse_own_input(Path(str(file.name)), address)
        send_all = _file_sender(transmitter, link, packet_size, file, repeat)

    description = f"neuralphy frames: {link}, code {frame.code}"
    with (
        open_sink(address, tuning, datatype, description, positive("--wait", wait), force) as sink,
        progress_bar("Sending") as progress,
    ):
        size, count = send_all(sink, progress)
    click.echo(f"Sent {size:,} bytes in {count:,} packets to {to}", err=True)


def _file_sender(
    transmitter: Transmitter, link: LinkOptions, size: int, file: IO[bytes], passes: int
) -> _SendAll:
    transmitter.format.checked_size(size + len(link.payload(b"")))
    if size < END_BYTES:
        raise InputError(f"--packet-size must be at least {END_BYTES}, not {size}")
    sender = Sender(file.fileno(), size, passes)

    def send_all(sink: Sink, progress: Progress) -> tuple[int, int]:
        packets = 0
        for batch in sender.batches():
            try:
                send(transmitter, map(link.payload, batch), sink)
            except BrokenPipeError as error:
                if sender.sent_once:
                    break  # A receiver leaves as soon as it has the whole file.
                raise InputError(f"{error}, after {sender.sent:,} bytes were sent") from None
            packets += len(batch)
            progress(sender.sent / (sender.size * passes) if sender.size else 0)
        return sender.sent, packets

    return send_all


def _pattern_sender(
    transmitter: Transmitter, link: LinkOptions, size: int, packets: float | None
) -> _SendAll:
    count = integer("--packets", _PATTERN_PACKETS if packets is None else packets, 1, 10**15)
    transmitter.format.checked_size(size)
    if link.is_wifi and size <= CRC_BYTES:
        raise InputError(f"--packet-size must be more than the {CRC_BYTES} bytes of Wi-Fi's FCS")
    step = min(_BATCH_PACKETS, 1 + _BATCH_BYTES // size)

    def send_all(sink: Sink, progress: Progress) -> tuple[int, int]:
        for sent in range(0, count, step):
            try:
                send(transmitter, [bytes(size)] * min(step, count - sent), sink)
            except BrokenPipeError as error:
                raise InputError(f"{error}, after {sent:,} packets were sent") from None
            progress(sent / count)
        return count * size, count

    return send_all


def _refuse_own_input(source: Path, target: Path) -> None:
    if source.resolve() in [path.resolve() for path in files_written(target)]:
        raise InputError(f"--to {target} would replace the file that is being sent")
