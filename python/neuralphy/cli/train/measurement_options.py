"""Training from an amplifier's measured input and output."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from neuralphy import tables
from neuralphy.arrays import Array
from neuralphy.cli.common import FILE, columns_of_each, columns_of_each_option
from neuralphy.cli.option_groups import Decorator, stacked
from neuralphy.errors import InputError
from neuralphy.files import FORMATS, check_model_path
from neuralphy.plots import check_picture_path, save_figure
from neuralphy.radio.recordings import read_recording
from neuralphy.train.amplifiers.identification import MOST_SAMPLES

_TABLES = ("a text table", "a NumPy array", "a MATLAB file", "a spreadsheet")

measurement_arguments = stacked(
    click.argument("sent", metavar="INPUT", type=FILE),
    click.argument("received", metavar="OUTPUT", type=FILE),
    columns_of_each_option,
)


def output_options(default: str) -> Decorator:
    return stacked(
        click.option("-o", "--output", type=FILE, default=default, help="The model file."),
        click.option("--picture", type=FILE, show_default="the model's name, as .png"),
    )


def checked_picture(output: Path, picture: Path | None, force: bool) -> Path:
    """Where the picture goes, once it is known that it and the model can both be written."""
    check_model_path(output, force)
    picture = picture or output.with_suffix(".png")
    check_picture_path(picture, force)
    return picture


def save_picture(figure: Figure, path: Path, force: bool) -> None:
    save_figure(figure, path, force)
    click.echo(f"Saved {click.format_filename(path)}")


def read_measurement(sent: Path, received: Path, columns: Sequence[str]) -> tuple[Array, Array]:
    """The complex samples of two tables or recordings."""
    (x, x_rate), (y, y_rate) = (_read(*pair) for pair in columns_of_each([sent, received], columns))
    if x_rate and y_rate and x_rate != y_rate:
        raise InputError(
            f"{sent} has {x_rate:,.0f} samples a second and {received} has {y_rate:,.0f}; "
            "they must be recorded at one rate"
        )
    if np.array_equal(x, y):
        raise InputError(
            "the input and the output are the same samples; if one file holds both, "
            "give --columns twice to say which is which"
        )
    return x, y


def _read(path: Path, columns: str | None) -> tuple[Array, float | None]:
    """A file's samples, and their rate if it is stated."""
    if columns or FORMATS.get(path.suffix.lower()) in _TABLES:
        return tables.read(path, "signal", columns).values[:, 0], None
    source, pieces, count = read_recording(path), [np.zeros(0, np.complex64)], 0
    for chunk in source.chunks:
        pieces.append(np.array(chunk.samples).reshape(-1))
        count += len(pieces[-1])
        if count > MOST_SAMPLES:
            raise InputError(f"{path} has over {MOST_SAMPLES:,} samples; 100,000 are plenty")
    return np.concatenate(pieces), source.rate
