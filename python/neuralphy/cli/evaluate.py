"""`neuralphy evaluate`."""

import math
from pathlib import Path
from typing import Any

import click

from neuralphy import evaluate
from neuralphy.cli.common import FILE, force_option, progress_bar, seed_option
from neuralphy.cli.subjects import WAVEFORMS, trials_for, words
from neuralphy.cli.train.channel_options import channel_options
from neuralphy.coding import CODES, LDPC_CODES
from neuralphy.errors import InputError
from neuralphy.evaluate.link_trial import SNR_REFERENCES
from neuralphy.evaluate.sweeping import DEFAULT_ERRORS, MAX_SNRS
from neuralphy.files import check_writable
from neuralphy.plots import check_picture_path, save_figure
from neuralphy.plots.sweep import draw

# How far above Shannon's limit a default sweep goes, and in what steps, in dB.
_LDPC_RANGE, _OTHER_RANGE = (4, 0.25), (12, 0.5)


@click.command()
@click.argument("subjects", metavar="SUBJECT...", nargs=-1, required=True)
@click.option(
    "--snr-db",
    help="FIRST:LAST:STEP, or numbers with commas between.  "
    "[default: 0:24:2; for coded modems, from Shannon's limit up]",
)
@click.option("--ebn0-db", help="Or: the same, as Eb/N0.")
@click.option(
    "--code", multiple=True, help=f"Put modems or links behind each of these: {', '.join(CODES)}."
)
@click.option("--block-bits", type=int, help="The k of coded modems.  [default: the longest]")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    help="For modems: ber, ser or gmi. With a code: bler or ber.  [default: ber,ser; or bler,ber]",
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
    "[default: for plain points, and for an imported demapper under fading]",
)
@channel_options
@click.option("--pilots", help="For ls and lmmse.  [default: a model's, or every carrier]")
@click.option(
    "--waveform",
    type=click.Choice(WAVEFORMS, case_sensitive=False),
    help="Measure each modem in a whole link with this waveform.",
)
@click.option("--samples-per-symbol", type=int, help="For single carrier.  [default: 4]")
@click.option("--rolloff", type=float, help="For single carrier.  [default: 0.25]")
@click.option("--estimator", default="auto", help="The channel estimator of links.")
@click.option("--packet-bytes", default=96, help="The packet size of links.")
@click.option("--carrier-offset", default=0.002, help="That of links, in cycles a sample.")
@click.option(
    "--doppler",
    type=float,
    help="The largest Doppler shift, in cycles in 80 samples, which is an OFDM symbol: 0.02 is "
    "110 km/h at 2.45 GHz and 1 MS/s.",
)
@click.option("--antennas", default=1, help="A link's receive antennas, which fade independently.")
@click.option(
    "--level", type=float, help="The RMS amplitude of a link's bursts.  [default: unit power]"
)
@click.option(
    "--snr-from",
    type=click.Choice(SNR_REFERENCES),
    default=SNR_REFERENCES[0],
    help="Whether a link's SNR counts from its received power, or its amplifier's saturation.",
)
@click.option(
    "--errors", type=float, default=DEFAULT_ERRORS, metavar="N", help="Where a point stops."
)
@click.option(
    "--limit",
    type=float,
    metavar="N",
    help="Where a point with too few errors stops.  [default: "
    "1e7 symbols, 2,000 blocks or 1e4 packets]",
)
@click.option("-j", "--jobs", type=int, help="Local processes.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@seed_option
@click.option("-o", "--output", type=FILE, default="sweep.csv", help="The CSV file.")
@click.option("--plot", type=FILE, help="The picture.  [default: OUTPUT.png]")
@force_option
def command(
    subjects: tuple[str, ...],
    snr_db: str | None,
    ebn0_db: str | None,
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

    A SUBJECT is a modem or an estimator, by name or file; ls or lmmse; or a whole link, as
    WAVEFORM, WAVEFORM:MODEM, WAVEFORM:MODEM:CODE or wifi:RATE. A bare ofdm is GNU Radio's own frame
    with QPSK. Links have multipath only if its options or a Doppler are given. To resume an
    interrupted sweep, run the same command again.

    \b
    neuralphy evaluate qam-64 gs-64 --metric ber,gmi
    neuralphy evaluate qam-64 gs-64 --code ldpc-1/2 --ebn0-db 4:6:0.25
    neuralphy evaluate ls lmmse chanest-comb16-64 --snr-db 0:30:5
    neuralphy evaluate ofdm ofdm:qam-16:1/2 --profile TDL-A
    neuralphy evaluate qam-16 --waveform single-carrier --doppler 0.002 --antennas 2
    """
    if output.suffix.lower() != ".csv":
        raise InputError(f"the output is CSV, so its name ends in .csv; {output} does not")
    plot = plot or output.with_suffix(".png")
    check_writable(output, force)
    check_picture_path(plot, force)
    if snr_db is not None and ebn0_db is not None:
        raise InputError("give --snr-db or --ebn0-db, not both")
    snrs, ebn0s = (None if text is None else _snrs(text) for text in (snr_db, ebn0_db))
    trials = trials_for(subjects, words(metrics), channel, options)
    if snrs is None and ebn0s is None:
        snrs = _usual_snrs(trials)
    checkpoint = output.expanduser().with_name(f"{output.name}.resume")
    if checkpoint.exists():
        click.echo(f"Resuming from {checkpoint}", err=True)
    with progress_bar("Measuring") as progress:
        points = evaluate.sweep(
            trials,
            snrs,
            ebn0_db=ebn0s,
            errors=errors,
            limit=limit,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            checkpoint=checkpoint,
            progress=progress,
        )
    save_figure(draw(points, per_bit=ebn0s is not None), plot, force)
    evaluate.write_csv(points, output, force)
    checkpoint.unlink()
    _echo_table(points, per_bit=ebn0s is not None)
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


def _usual_snrs(trials: list[evaluate.Trial]) -> list[float]:
    """A code's waterfall in white noise is steep, and lies a little above Shannon's limit."""
    coded = [trial for trial in trials if isinstance(trial, evaluate.CodedTrial)]
    if not coded:
        return _snrs("0:24:2")
    steep = all(t.mode.code_name in LDPC_CODES and not t.channel.chain.stages for t in coded)
    reach, step = _LDPC_RANGE if steep else _OTHER_RANGE
    limits = [trial.shannon_db or 0.0 for trial in coded]
    return _snrs(f"{math.floor(min(limits))}:{max(limits) + reach}:{step}")


def _echo_table(points: list[evaluate.Point], per_bit: bool) -> None:
    heading, axis = None, "Eb/N0" if per_bit else "SNR"
    for point in points:
        if heading != (point.name, point.metric):
            heading = point.name, point.metric
            click.echo(f"\n{point.name} over {point.channel}")
            click.echo(
                f"{axis:>7}{point.metric:>12}{'95% interval':>25}{'theory':>12}"
                f"{'errors':>12}{point.unit:>15}"
            )
        level = point.ebn0_db if per_bit else point.snr_db
        interval = f"{point.low:.4g} to {point.high:.4g}"
        theory = "" if point.theory is None else f"{point.theory:.4g}"
        click.echo(
            f"{level:7g}{point.value:12.4g}{interval:>25}{theory:>12}"
            f"{point.errors:12,}{point.count:15,}"
        )
