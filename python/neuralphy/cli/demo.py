"""`neuralphy demo`."""

import io
import itertools
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

import neuralphy
from neuralphy.blocks.file_link import Transfer, send
from neuralphy.channels import AWGN
from neuralphy.cli.common import FILE, echo_facts, force_option, progress_bar, seed_option
from neuralphy.errors import InputError, finite
from neuralphy.files import check_writable, writing
from neuralphy.models import resolve
from neuralphy.modem import Modem, qam
from neuralphy.plots import check_picture_path, literal, new_figure, save_figure
from neuralphy.plots.modem import draw_regions

_POINTS = 16
_STEPS = 800
_SAMPLE_BYTES = 2_000_000
_NOISY_SNR_DB = 15.0
_CLEAN_SNR_DB = 40.0


@click.command()
@click.option(
    "--input",
    "source",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The file to send.  [default: 2 MB of random bytes]",
)
@click.option("-o", "--output", type=FILE, help="Where to write what arrives.")
@click.option(
    "--snr-db",
    type=click.FloatRange(-100, 200),
    help=f"The channel's SNR.  [default: {_NOISY_SNR_DB:g}, or {_CLEAN_SNR_DB:g} with --output]",
)
@click.option("--modem", "modem_name", help="A modem to use in place of a newly trained one.")
@click.option(
    "--picture",
    type=FILE,
    help="Where to draw the modem.  [default without --input: a new neuralphy-demo.png]",
)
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
    """Train a small autoencoder, and send a file through it in a GNU Radio flowgraph."""
    default_snr_db = _CLEAN_SNR_DB if output else _NOISY_SNR_DB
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

    modem = resolve(modem_name, "modem") if modem_name else _train(seed)
    sample = np.random.default_rng(seed).bytes(_SAMPLE_BYTES)
    with ExitStack() as stack:
        sent = stack.enter_context(source.open("rb")) if source else io.BytesIO(sample)
        scratch = stack.enter_context(writing(output, force)) if output else None
        copy = stack.enter_context(scratch.open("wb")) if scratch else None
        size = max(1, source.stat().st_size if source else len(sample))
        progress = stack.enter_context(progress_bar("Sending"))
        transfer = send(sent, copy, modem, snr_db, seed, lambda done: progress(done / size))

    click.echo(f"Sent {transfer.size:,} bytes through GNU Radio's noise at {snr_db:g} dB SNR.")
    facts = {f"symbol error rate, {modem.name}": _error_rate(transfer)}
    if not source:
        peer = qam(modem.m)
        beside = send(io.BytesIO(sample), None, peer, snr_db, seed, lambda done: None)
        facts[f"symbol error rate, {peer.name}"] = _error_rate(beside)
    rate = 8e-6 * transfer.size / transfer.seconds
    echo_facts(facts | {"throughput, noise included": f"{rate:.3g} Mbit/s"})
    if output:
        verdict = "the noise damaged it" if transfer.symbol_errors else "it arrived with no error"
        click.echo(f"Saved {output}; {verdict}.")
    if picture:
        _draw(modem, snr_db, seed, picture, force)


def _train(seed: int) -> Modem:
    start = time.perf_counter()
    with progress_bar("Training") as progress:
        modem: Modem = neuralphy.train.autoencoder(
            _POINTS, snr_db=_NOISY_SNR_DB, steps=_STEPS, seed=seed, progress=progress
        )
    click.echo(f"Trained a {_POINTS}-point autoencoder in {time.perf_counter() - start:.1f} s.")
    return modem


def _error_rate(transfer: Transfer) -> str:
    rate = transfer.symbol_errors / max(1, transfer.symbols)
    return f"{rate:.3g} ({transfer.symbol_errors:,} of {transfer.symbols:,})"


def _unused_picture_name() -> Path:
    names = (f"neuralphy-demo{f'-{i}' if i > 1 else ''}.png" for i in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())


def _draw(modem: Modem, snr_db: float, seed: int, picture: Path, force: bool) -> None:
    if modem.n > 2:
        click.echo(f"N = {modem.n} has no plane to draw; `neuralphy show` draws its projections.")
        return
    figure = new_figure(10, 5.2)
    for axes, shown in zip(figure.subplots(1, 2), (modem, qam(modem.m)), strict=True):
        sent = shown.modulate(np.arange(2000) % shown.m)
        draw_regions(axes, shown, AWGN(shown.n0_at(snr_db))(sent, seed))
        axes.set_title(f"{literal(shown.name)} at {snr_db:g} dB")
    save_figure(figure, picture, force)
    click.echo(f"Saved {picture}, the points and their decision regions.")
