"""`neuralphy demo`."""

import io
import itertools
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

from neuralphy.blocks.file_link import PACKET_BYTES, Transfer, send
from neuralphy.channels import AWGN, CarrierOffset, Chain, ClockError, PowerAmplifier
from neuralphy.cli.common import (
    FILE,
    columns_option,
    echo_facts,
    force_option,
    progress_bar,
    seed_option,
)
from neuralphy.errors import InputError, finite
from neuralphy.evaluate.link_trial import LinkTrial
from neuralphy.evaluate.threshold import needed_snr
from neuralphy.files import check_writable, writing
from neuralphy.models import resolve
from neuralphy.modem import Modem
from neuralphy.plots import check_picture_path, save_figure, transmitter
from neuralphy.single_carrier import FrameFormat
from neuralphy.single_carrier.predistortion import TrainedTransmitter

_AMPLIFIER = PowerAmplifier()
_CARRIER_OFFSET, _CLOCK_PPM = 0.0005, 20
_CODE = "ldpc-2/3"
_STEPS = 1200
_SAMPLE_BYTES = 1_000_000
_MEASURED_PACKETS = 100
_NOISY_SNR_DB, _CLEAN_SNR_DB = 10.5, 40.0


@click.command()
@click.option(
    "--input",
    "source",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The file to send.  [default: 1 MB of random bytes]",
)
@click.option(
    "-o", "--output", type=FILE, help="Where to write what arrives. Lost packets are zeros."
)
@click.option(
    "--snr-db",
    type=click.FloatRange(-100, 200),
    help="The amplifier's saturated power over the noise in a sample.  "
    f"[default: {_NOISY_SNR_DB:g}, or {_CLEAN_SNR_DB:g} with --output or --modem]",
)
@click.option("--modem", "modem_name", help="A modem to use in place of a newly trained one.")
@click.option(
    "--picture",
    type=FILE,
    help="Where to draw the result.  [default without --input: a new neuralphy-demo.png]",
)
@columns_option
@seed_option
@force_option
def command(
    source: Path | None,
    output: Path | None,
    snr_db: float | None,
    modem_name: str | None,
    picture: Path | None,
    seed: int,
    force: bool,
) -> None:
    """Train a transmitter through an amplifier, and send a file with it in a flowgraph."""
    default_snr_db = _CLEAN_SNR_DB if output or modem_name else _NOISY_SNR_DB
    snr_db = finite("--snr-db", default_snr_db if snr_db is None else snr_db)
    if output:
        check_writable(output, force)
        if source and output.exists() and output.samefile(source):
            raise InputError(f"{output} is the input itself; name another file for the copy")
    if not (picture or source):
        picture = _unused_picture_name()
    if picture:
        check_picture_path(picture, force)
        if picture.resolve() in [path.resolve() for path in (source, output) if path]:
            raise InputError(f"{picture} is the input or the copy; name another for the picture")

    modem, rivals = (resolve(modem_name, "modem"), {}) if modem_name else _train(seed)
    transfer = _send(source, output, modem, snr_db, seed, force)
    click.echo(
        f"Sent {transfer.size:,} bytes through the amplifier in a GNU Radio flowgraph, with "
        f"carrier and clock offsets, at {snr_db:g} dB SNR."
    )
    rate = 8e-6 * transfer.size / transfer.seconds
    lost = f"{transfer.lost:,} of {transfer.packets:,}"
    echo_facts({"packets lost": lost, "throughput, channel included": f"{rate:.3g} Mbit/s"})
    if output:
        damage = "the noise damaged it, and its lost packets are zeros"
        click.echo(f"Saved {output}; {damage if transfer.lost else 'it arrived with no error'}.")
    needs = _compare(rivals | {"the learned transmitter": modem}, seed) if rivals else {}
    if picture and modem.n > 2:
        click.echo(f"N = {modem.n} has no plane to draw; `neuralphy show` draws its projections.")
    elif picture:
        save_figure(transmitter.draw(modem, _AMPLIFIER.link(), needs), picture, force)
        click.echo(f"Saved {picture}, with the points and the spectrum.")


def _air(snr_db: float) -> Chain:
    offsets = ClockError(_CLOCK_PPM), CarrierOffset(_CARRIER_OFFSET)
    return Chain(_AMPLIFIER, *offsets, AWGN(10 ** (-snr_db / 10)))


def _train(seed: int) -> tuple[TrainedTransmitter, dict[str, TrainedTransmitter]]:
    # Importing torch takes seconds, which --modem and --help should not wait for.
    from neuralphy.train.transmitters.end_to_end import TransmitterTraining

    start = time.perf_counter()
    training = TransmitterTraining(_air(_NOISY_SNR_DB).link(seed), code=_CODE, seed=seed)
    with progress_bar("Training") as progress:
        modem = training.learn(_STEPS, progress)
    click.echo(
        f"Learned {modem.m} points, a predistorter and a level through an amplifier, from its "
        f"noisy output alone, in {time.perf_counter() - start:.0f} s."
    )
    modem.name = "learned"
    return modem, training.rivals()


def _send(
    source: Path | None, output: Path | None, modem: Modem, snr_db: float, seed: int, force: bool
) -> Transfer:
    code = modem.code if isinstance(modem, TrainedTransmitter) else _CODE
    sample = np.random.default_rng(seed).bytes(_SAMPLE_BYTES)
    with ExitStack() as stack:
        sent = stack.enter_context(source.open("rb")) if source else io.BytesIO(sample)
        scratch = stack.enter_context(writing(output, force)) if output else None
        copy = stack.enter_context(scratch.open("wb")) if scratch else None
        size = max(1, source.stat().st_size if source else len(sample))
        progress = stack.enter_context(progress_bar("Sending"))
        return send(sent, copy, modem, code, _air(snr_db), seed, lambda done: progress(done / size))


def _compare(modems: dict[str, TrainedTransmitter], seed: int) -> dict[str, float]:
    """Measure and print the SNR that each transmitter needs, from bytes to bytes."""
    needs = {}
    with progress_bar("Measuring") as progress:
        for name, modem in modems.items():
            trial = LinkTrial(
                FrameFormat(modem),
                channel=_AMPLIFIER,
                packet_bytes=PACKET_BYTES,
                carrier_offset=_CARRIER_OFFSET,
                snr_from="saturation",
            )
            guess = modem.quality["needed_snr_db"]
            needs[name] = needed_snr(trial, _MEASURED_PACKETS, guess, 0.15, seed)
            progress(len(needs) / len(modems))
    click.echo(
        "The SNR at which 90% of packets arrive, with one code, receiver and spectrum limit:"
    )
    echo_facts({name: f"{snr_db:.1f} dB" for name, snr_db in needs.items()})
    return needs


def _unused_picture_name() -> Path:
    names = (f"neuralphy-demo{f'-{i}' if i > 1 else ''}.png" for i in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())
