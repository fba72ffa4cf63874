"""`neuralphy tx`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

import click

from neuralphy.cli.common import force_option, progress_bar
from neuralphy.cli.radio_options import (
    ADDRESSES,
    DEFAULT_RATE,
    checked_tuning,
    modem_option,
    tuning_options,
)
from neuralphy.coding import CODES
from neuralphy.errors import InputError, positive
from neuralphy.link.transmitter import DEFAULT_LEVEL
from neuralphy.ofdm import FrameFormat, Transmitter
from neuralphy.radio import link
from neuralphy.radio.address import ZeroMQ, parse_address
from neuralphy.radio.recorder import DATATYPES, raw_file, sigmf_recording
from neuralphy.radio.recordings import ARCHIVE, DATA, META, raw_datatype, sigmf_pair
from neuralphy.radio.stream import Chunk, Sink
from neuralphy.radio.transfer import END_BYTES, Sender
from neuralphy.radio.zeromq import zeromq_sink


@click.command("tx")
@click.argument("file", type=click.File("rb"))
@click.option("--to", required=True, metavar="ADDRESS", help=f"{ADDRESSES}.")
@modem_option
@click.option("--code", type=click.Choice(CODES), default="1/2", help="The error correction.")
@click.option("--packet-size", default=1024, help="Bytes a packet, of which 16 are our header.")
@click.option("--repeat", type=click.IntRange(1), default=1, help="Passes through the file.")
@click.option("--level", default=DEFAULT_LEVEL, help="The RMS amplitude, with full scale at 1.")
@tuning_options(default_gain="the lowest")
@click.option("--datatype", type=click.Choice(DATATYPES), help="Of a recording; else cf32_le.")
@click.option("--wait", default=60.0, help="Seconds to wait for a ZeroMQ receiver.")
@force_option
def command(
    file: IO[bytes],
    to: str,
    modem: str,
    code: str,
    packet_size: int,
    repeat: int,
    level: float,
    frequency: float | None,
    rate: float | None,
    gain: float | None,
    antenna: str | None,
    datatype: str | None,
    wait: float,
    force: bool,
) -> None:
    """Send FILE, or standard input if it is -, for `neuralphy rx` to receive.

    Nothing radiates unless --to names a USRP and --frequency is given.

    \b
      neuralphy tx photo.jpg --to burst.sigmf-meta
      neuralphy tx photo.jpg --to usrp:type=b200 --frequency 2.45e9 --repeat 3
    """
    address = parse_address(to)
    tuning = checked_tuning(address, frequency, rate, gain, antenna)
    frame = FrameFormat(modem=modem, code=code)
    if frame.checked_size(packet_size) < END_BYTES:
        raise InputError(f"--packet-size must be at least {END_BYTES}, not {packet_size}")
    transmitter = Transmitter(frame, level=level)
    sender = Sender(file.fileno(), packet_size, repeat)

    opened: AbstractContextManager[Sink]
    if isinstance(address, Path):
        _refuse_own_input(Path(file.name), address)
        description = f"neuralphy frames: modem {frame.modem.name}, code {code}"
        opened = _file(address, description, datatype, rate or DEFAULT_RATE, frequency, force)
    elif isinstance(address, ZeroMQ):
        opened = zeromq_sink(address.port, min(positive("--wait", wait), 2e6))
    else:
        from neuralphy.radio.usrp import usrp_sink

        assert tuning
        opened = usrp_sink(tuning)

    packets = 0
    with opened as sink, progress_bar("Sending") as progress:
        for batch in sender.batches():
            link.send(transmitter, batch, sink)
            packets += len(batch)
            progress(sender.sent / (sender.size * repeat) if sender.size else 0)
    click.echo(f"Sent {sender.sent:,} bytes in {packets:,} packets to {to}", err=True)


@contextmanager
def _file(
    path: Path,
    description: str,
    datatype: str | None,
    rate: float,
    frequency: float | None,
    force: bool,
) -> Iterator[Sink]:
    if path.suffix in (META, DATA, ARCHIVE):
        datatype = datatype or DATATYPES[0]
        with sigmf_recording(path, description, datatype, rate, frequency, force) as recorder:
            yield lambda samples: recorder.write(Chunk(samples))
    else:
        with raw_file(path, datatype or raw_datatype(path), force) as sink:
            yield sink


def _refuse_own_input(source: Path, target: Path) -> None:
    written = sigmf_pair(target) if target.suffix in (META, DATA) else [target]
    if source.resolve() in [path.resolve() for path in written]:
        raise InputError(f"--to {target} would replace the file that is being sent")
