"""`neuralphy train predistorter`."""

from pathlib import Path

import click

from neuralphy.cli.common import force_option, progress_bar, save_model, seed_option
from neuralphy.cli.train.measurement_options import (
    checked_picture,
    measurement_arguments,
    output_options,
    read_measurement,
    save_picture,
)
from neuralphy.plots.amplifier import draw_signals
from neuralphy.train.amplifiers.identification import Measurement
from neuralphy.train.amplifiers.inversion import REPORTED_LEVEL, STEPS, invert


@click.command()
@measurement_arguments
@click.option("--steps", default=STEPS, help="Gradient steps.")
@seed_option
@output_options("predistorter.safetensors")
@force_option
def command(
    sent: Path,
    received: Path,
    columns: tuple[str, ...],
    steps: int,
    seed: int,
    output: Path,
    picture: Path | None,
    force: bool,
) -> None:
    """Train the predistorter for the amplifier whose measured INPUT gave OUTPUT.

    Each is a table of I and Q, an array or a recording. They need not be aligned. The Predistorter
    block then linearises any signal. The figures and the picture come from the amplifier's model.

    \b
    neuralphy train predistorter input.csv output.csv -o dpd.safetensors
    """
    picture = checked_picture(output, picture, force)
    measurement = Measurement(*read_measurement(sent, received, columns))
    with progress_bar("Training") as progress:
        model = invert(measurement, seed, steps, progress)
    save_model(model, output, force)
    x, amplifier = REPORTED_LEVEL * measurement.as_given()[0], measurement.model()
    before, after = amplifier.process(x), amplifier.process(model.process(x))
    save_picture(draw_signals({"before": (x, before), "after": (x, after)}), picture, force)
