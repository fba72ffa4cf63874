"""`neuralphy evaluate`."""

import math
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from neuralphy import evaluate, ofdm
from neuralphy.cli.common import FILE, force_option, progress_bar, seed_option
from neuralphy.cli.train.channel_options import channel_options, chosen_channels
from neuralphy.errors import InputError
from neuralphy.evaluate.sweeping import DEFAULT_ERRORS, MAX_SNRS
from neuralphy.files import check_writable
from neuralphy.models import load, resolve
from neuralphy.ofdm.estimators import METHODS, estimator_for
from neuralphy.ofdm.grid import Grid
from neuralphy.plots import check_picture_path, save_figure
from neuralphy.plots.sweep import draw

_MULTIPATH = ("profile", "sample_rate", "delay_spread", "offset")
# The options that only some kinds of subject take.
_OPTIONS = {
    "modem": ("equalise",),
    "estimator": (*_MULTIPATH, "fft_len", "carriers", "guard", "responses", "pilots"),
    "link": (*_MULTIPATH, "estimator", "packet_bytes", "carrier_offset"),
}
_METRICS = {"modem": ("ber", "ser", "gmi"), "estimator": ("nmse",), "link": ("loss",)}


@click.command()
@click.argument("subjects", metavar="SUBJECT...", nargs=-1, required=True)
@click.option("--snr-db", default="0:24:2", help="FIRST:LAST:STEP, or numbers with commas between.")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    help="For modems: ber, ser or gmi; several may be given.  [default: ber,ser]",
)
@click.option(
    "--channel",
    default="awgn",
    help='What comes before the noise, such as rayleigh or "gain(-3), rapp, phase_noise(0.05)".',
)
@click.option(
    "--equalise/--no-equalise",
    default=None,
    help="Whether a modem's receiver undoes the channel's gain, phase and fades.  "
    "[default: unless its decoder is learned]",
)
@channel_options
@click.option("--pilots", help="For ls and lmmse.  [default: a model's, or every carrier]")
@click.option("--estimator", default="auto", help="The channel estimator of links.")
@click.option("--packet-bytes", default=96, help="The packet size of links.")
@click.option("--carrier-offset", default=0.002, help="That of links, in cycles a sample.")
@click.option(
    "--errors", type=float, default=DEFAULT_ERRORS, metavar="N", help="Where a point stops."
)
@click.option(
    "--limit",
    type=float,
    metavar="N",
    help="Where a point with too few errors stops.  [default: 1e7 symbols or 1e4 packets]",
)
@click.option("-j", "--jobs", type=int, help="Local processes.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@seed_option
@click.option("-o", "--output", type=FILE, default="sweep.csv", help="The CSV file.")
@click.option("--plot", type=FILE, help="The picture.  [default: OUTPUT.png]")
@force_option
def command(
    subjects: tuple[str, ...],
    snr_db: str,
    metrics: tuple[str, ...],
    channel: str,
    errors: int,
    limit: int | None,
    jobs: int | None,
    scheduler: str | None,
    seed: int,
    output: Path,
    plot: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Measure each SUBJECT against SNR, with 95% intervals, and write a CSV file and a picture.

    A SUBJECT is a modem or an estimator, by name or file; ls or lmmse; or a whole link: ofdm for
    GNU Radio's own frame with QPSK, or ofdm:MODEM or ofdm:MODEM:CODE. Links have multipath only
    if its options are given. To resume an interrupted sweep, run the same command again.

    \b
    neuralphy evaluate qam-64 gs-64 --metric ber,gmi
    neuralphy evaluate ls lmmse chanest-comb16-64 --snr-db 0:30:5
    neuralphy evaluate ofdm ofdm:qam-16:1/2 --profile TDL-A
    """
    if output.suffix.lower() != ".csv":
        raise InputError(f"the output is CSV, so its name ends in .csv; {output} does not")
    plot = plot or output.with_suffix(".png")
    check_writable(output, force)
    check_picture_path(plot, force)
    snrs = _snrs(snr_db)
    trials = _trials(
        subjects, ",".join(metrics).lower().replace(",", " ").split(), channel, options
    )
    checkpoint = output.expanduser().with_name(f"{output.name}.resume")
    if checkpoint.exists():
        click.echo(f"Resuming from {checkpoint}", err=True)
    with progress_bar("Measuring") as progress:
        points = evaluate.sweep(
            trials,
            snrs,
            errors=errors,
            limit=limit,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            checkpoint=checkpoint,
            progress=progress,
        )
    save_figure(draw(points), plot, force)
    evaluate.write_csv(points, output, force)
    checkpoint.unlink()
    _echo_table(points)
    click.echo(f"Saved {output} and {plot}")


def _snrs(text: str) -> list[float]:
    snrs: list[float] = []
    for piece in text.replace(",", " ").split():
        try:
            numbers = [float(number) for number in piece.split(":")]
            first, last, step = numbers * 3 if len(numbers) == 1 else [*numbers, 1.0][:3]
            count = math.floor((last - first) / step + 1e-9) + 1 if len(numbers) > 1 else 1
            if len(numbers) > 3 or not 1 <= count <= MAX_SNRS:
                raise ValueError
        except (ValueError, ArithmeticError):
            raise InputError(
                f"cannot read the SNRs {piece!r}; write FIRST:LAST:STEP, such as 0:20:2, "
                f"or numbers with commas between; {MAX_SNRS:,} at most"
            ) from None
        snrs += [first + step * index for index in range(count)]
    return snrs


def _trials(
    subjects: tuple[str, ...], metrics: list[str], channel: str, options: dict[str, Any]
) -> list[evaluate.Trial]:
    subjects = tuple(dict.fromkeys(subjects))
    kinds = sorted({_kind(subject) for subject in subjects})
    if len(kinds) > 1:
        raise InputError(f"a sweep takes one kind of subject, not {'s and '.join(kinds)}s together")
    kind = kinds[0]
    source = click.get_current_context().get_parameter_source
    given = {name for name in options if source(name) is ParameterSource.COMMANDLINE}
    if misplaced := sorted(given - set(_OPTIONS[kind])):
        hint = "; for a modem over multipath, write ofdm:MODEM" if kind == "modem" else ""
        raise InputError(f"--{misplaced[0].replace('_', '-')} does not apply to {kind}s{hint}")
    if unknown := sorted(set(metrics) - set(_METRICS[kind])):
        raise InputError(
            f"{kind}s are measured by {', '.join(_METRICS[kind])}; not by {unknown[0]}"
        )
    equalise, pilots = options.pop("equalise"), options.pop("pilots")
    link = {name: options.pop(name) for name in ("estimator", "packet_bytes", "carrier_offset")}
    multipath, band = chosen_channels(**options)
    trials: list[evaluate.Trial]
    if kind == "modem":
        trials = [
            evaluate.ModemTrial(name, channel, metrics or None, equalise) for name in subjects
        ]
    elif kind == "link":
        paths: Any = multipath if given & set(_MULTIPATH) else None
        trials = [evaluate.LinkTrial(_frame(name), paths, channel, **link) for name in subjects]
    else:
        grid = Grid(band.fft_len, pilots or band.carriers, band.carriers)
        models = [name for name in subjects if name.lower() not in METHODS]
        if models and not given & {"fft_len", "carriers", "guard", "pilots"}:
            grid = resolve(models[0], "estimator").grid
        trials = [
            evaluate.EstimatorTrial(estimator_for(name, grid), multipath, channel)
            for name in subjects
        ]
    for trial, subject in zip(trials, subjects, strict=True):
        trial.name = subject
    return trials


def _kind(subject: str) -> str:
    if subject.partition(":")[0].lower() == "ofdm":
        return "link"
    kind = "estimator" if subject.lower() in METHODS else load(subject).kind.partition(".")[0]
    if kind not in _OPTIONS:
        raise InputError(f"{subject} is of the family {kind}; give modems, estimators or links")
    return kind


def _frame(subject: str) -> "ofdm.FrameFormat":
    _, modem, code = [*subject.split(":", 2), "", ""][:3]
    return ofdm.FrameFormat(bps_payload=2, modem=modem or None, code=code or None)


def _echo_table(points: list[evaluate.Point]) -> None:
    heading = None
    for point in points:
        if heading != (point.name, point.metric):
            heading = point.name, point.metric
            click.echo(f"\n{point.name} over {point.channel}")
            click.echo(
                f"{'SNR':>7}{point.metric:>12}{'95% interval':>25}{'theory':>12}"
                f"{'errors':>12}{point.unit:>15}"
            )
        interval = f"{point.low:.4g} to {point.high:.4g}"
        theory = "" if point.theory is None else f"{point.theory:.4g}"
        click.echo(
            f"{point.snr_db:7g}{point.value:12.4g}{interval:>25}{theory:>12}"
            f"{point.errors:12,}{point.count:15,}"
        )
