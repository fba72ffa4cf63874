"""`neuralphy design`."""

from pathlib import Path

import click

from neuralphy.cli.common import (
    FILE,
    echo_model,
    force_option,
    progress_bar,
    save_model,
    seed_option,
)
from neuralphy.files import check_model_path
from neuralphy.modem import points_file
from neuralphy.modem.search.design import METHODS, OBJECTIVES, design


@click.command()
@click.option("-m", "--m", "m", type=int, default=16, help="The number of points.")
@click.option("-n", "--n", "n", type=int, default=2, help="The number of real dimensions.")
@click.option(
    "--objective",
    type=click.Choice(OBJECTIVES),
    default="distance",
    help="The largest smallest distance, the lowest symbol error rate, or the highest GMI.",
)
@click.option(
    "--snr-db",
    type=float,
    help="The SNR to design for. ser needs it; gmi defaults to where GMI is 0.8 of the bits.",
)
@click.option("--peak", type=float, help="Limit each sample's amplitude, not the mean power.")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="global",
    help="paper is one gradient search, with the settings of Liu et al.",
)
@click.option(
    "-o",
    "--output",
    type=FILE,
    help="A model file, or .csv or .npy for the points alone.  "
    "[default: OBJECTIVE-MxN.safetensors]",
)
@seed_option
@force_option
def command(
    m: int,
    n: int,
    objective: str,
    snr_db: float | None,
    peak: float | None,
    method: str,
    output: Path | None,
    seed: int,
    force: bool,
) -> None:
    """Search for the best M points in N dimensions, and their bit labels.

    \b
    neuralphy design -m 16 -n 3
    neuralphy design -m 64 --objective gmi --snr-db 15 -o shaped.csv
    """
    output = output or Path(f"{objective}-{m}x{n}.safetensors")
    points_alone = output.suffix.lower() in points_file.SUFFIXES
    (points_file.check_points_path if points_alone else check_model_path)(output, force)
    with progress_bar(f"Designing {m} points in {n} dimensions") as progress:
        modem = design(m, n, objective, snr_db, seed, peak=peak, method=method, progress=progress)
    if points_alone:
        points_file.write_points(modem, output, force)
        echo_model(modem)
        click.echo(f"Saved {output}")
    else:
        save_model(modem, output, force)
