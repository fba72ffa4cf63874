"""`neuralphy rx`."""

import math
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

import click

from neuralphy.cli.common import FILE, force_option
from neuralphy.cli.link_figures import LinkFigures
from neuralphy.cli.radio_options import ADDRESSES, checked_tuning, modem_option, tuning_options
from neuralphy.errors import InputError, positive
from neuralphy.files import check_writable, writing
from neuralphy.ofdm import FrameFormat, Packet, Receiver
from neuralphy.radio import link
from neuralphy.radio.address import ZeroMQ, parse_address
from neuralphy.radio.assembly import Assembly
from neuralphy.radio.recorder import DATATYPES, sigmf_recording
from neuralphy.radio.recordings import read_recording, sigmf_pair
from neuralphy.radio.stream import Source
from neuralphy.radio.zeromq import zeromq_source


@click.command("rx")
@click.argument(
    "output", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), required=False
)
@click.option("--from", "from_", required=True, metavar="ADDRESS", help=f"{ADDRESSES}.")
@modem_option
@click.option("--estimator", default="auto", help="A channel estimator's name or model file.")
@tuning_options(default_gain="mid-range")
@click.option("--datatype", type=click.Choice(DATATYPES), help="Of a raw file; else by its suffix.")
@click.option("--record", type=FILE, help="Write the samples as SigMF, with a mark on each frame.")
@click.option("--wait", type=float, show_default="for ever", help="Seconds to wait for a packet.")
@click.option("--timeout", default=5.0, help="Seconds of silence that end a reception.")
@click.option("--keep-partial", is_flag=True, help="Write an incomplete file, with zeros in gaps.")
@force_option
def command(
    output: Path | None,
    from_: str,
    modem: str,
    estimator: str,
    frequency: float | None,
    rate: float | None,
    gain: float | None,
    antenna: str | None,
    datatype: str | None,
    record: Path | None,
    wait: float | None,
    timeout: float,
    keep_partial: bool,
    force: bool,
) -> None:
    """Receive what `neuralphy tx` sends, into OUTPUT, or standard output if it is -.

    An incomplete file is not written: the missing bytes are listed, and the exit status is 1.
    With no OUTPUT, any of our frames are counted, measured and, with --record, marked.

    \b
      neuralphy rx photo.jpg --from burst.sigmf-meta
      neuralphy rx photo.jpg --from usrp --frequency 2.45e9 --record air.sigmf-meta
    """
    address = parse_address(from_)
    tuning = checked_tuning(address, frequency, rate, gain, antenna)
    patience = (
        math.inf if wait is None else positive("--wait", wait),
        positive("--timeout", timeout),
    )
    receiver = Receiver(FrameFormat(modem=modem), estimator)
    _check_outputs(output, record, address, force)

    opened: AbstractContextManager[Source]
    if isinstance(address, Path):
        opened = nullcontext(read_recording(address, datatype))
    elif isinstance(address, ZeroMQ):
        opened = zeromq_source(address.port)
    else:
        from neuralphy.radio.usrp import usrp_source

        assert tuning
        opened = usrp_source(tuning)

    with _assembling(output, force) as assembly:
        with opened as source, ExitStack() as stack:
            rate = source.rate or rate
            if source.rate:
                receiver.set_sample_rate(source.rate)
            recorder = None
            if record:
                note = f"Received by neuralphy rx: modem {receiver.format.modem.name}"
                tuned = source.frequency or frequency
                recording = sigmf_recording(record, note, rate=rate, frequency=tuned, force=force)
                recorder = stack.enter_context(recording)
            batches = link.receive(receiver, source.chunks, recorder)
            limits = patience if source.live else (math.inf, math.inf)
            error = _listen(batches, assembly, LinkFigures(receiver, rate), *limits)
        fault = error or _fault(assembly, receiver, from_)
        if fault:
            if not (assembly and keep_partial and assembly.received):
                raise InputError(fault)
            assembly.write_past_gaps()
    if fault:
        raise InputError(fault)
    if assembly:
        click.echo(f"Received all {assembly.received:,} bytes; the SHA-256 matches", err=True)


def _listen(
    batches: Iterable[list[Packet]],
    assembly: Assembly | None,
    figures: LinkFigures,
    wait: float,
    timeout: float,
) -> str | None:
    """Receive to the end, a silence or Ctrl-C. A failure is returned, to save the recording."""
    deadline = time.monotonic() + wait
    try:
        with suppress(KeyboardInterrupt, SystemExit):
            for packets in batches:
                figures.update(packets)
                ours = [assembly.add(x.payload) for x in packets] if assembly else packets
                if any(ours):
                    deadline = time.monotonic() + timeout
                if (assembly and assembly.finished) or time.monotonic() > deadline:
                    break
    except (InputError, BrokenPipeError) as error:
        return str(error)
    finally:
        figures.show(keep=True)
    return None


def _fault(assembly: Assembly | None, receiver: Receiver, source: str) -> str | None:
    if not receiver.counters.delivered:
        return link.why_nothing_came(receiver, source)
    fault = assembly.fault() if assembly else None
    if assembly and fault and assembly.strangers:
        return f"{fault} ({assembly.strangers:,} other packets were not of this file)"
    return fault


def _check_outputs(output: Path | None, record: Path | None, source: object, force: bool) -> None:
    paths = [output] if output and str(output) != "-" else []
    paths += sigmf_pair(record) if record else []
    taken = [source, *sigmf_pair(source)] if isinstance(source, Path) else []
    for path in paths:
        if check_writable(path, force).resolve() in [other.resolve() for other in taken]:
            raise InputError(f"{path} is given twice, as a recording and as an output")
        taken.append(path)


@contextmanager
def _assembling(path: Path | None, force: bool) -> Iterator[Assembly | None]:
    if path is None:
        yield None
    elif str(path) == "-":
        with tempfile.TemporaryFile() as spool:
            yield Assembly(sys.stdout.buffer, spool)
    else:
        with (
            writing(path, force) as scratch,
            scratch.open("wb") as file,
            tempfile.TemporaryFile(dir=scratch.parent) as spool,
        ):
            yield Assembly(file, spool)
