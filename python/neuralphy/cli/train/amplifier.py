"""`neuralphy train amplifier`."""

from pathlib import Path

import click

from neuralphy.cli.common import force_option, save_model
from neuralphy.cli.train.measurement_options import (
    checked_picture,
    measurement_arguments,
    output_options,
    read_measurement,
    save_picture,
)
from neuralphy.plots.amplifier import draw_signals
from neuralphy.train.amplifiers.identification import Measurement


@click.command()
@measurement_arguments
@output_options("amplifier.safetensors")
@force_option
def command(
    sent: Path,
    received: Path,
    columns: tuple[str, ...],
    output: Path,
    picture: Path | None,
    force: bool,
) -> None:
    """Fit a model with memory to an amplifier's measured INPUT and OUTPUT.

    Each is a table of I and Q, an array or a recording. They need not be aligned. The model serves
    as the channel stage measured_amplifier("FILE"), and for `neuralphy train transmitter`.

    \b
    neuralphy train amplifier input.csv output.csv -o pa.safetensors
    neuralphy train amplifier sent.sigmf-meta heard.sigmf-meta
    neuralphy train amplifier both.npz both.npz --columns x --columns y
    """
    picture = checked_picture(output, picture, force)
    measurement = Measurement(*read_measurement(sent, received, columns))
    model = measurement.model()
    save_model(model, output, force)
    x, y = measurement.as_given()
    save_picture(draw_signals({"measured": (x, y), "model": (x, model.process(x))}), picture, force)
