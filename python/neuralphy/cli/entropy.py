"""`neuralphy entropy`."""

import json
import math
from pathlib import Path

import click

from neuralphy import information, tables
from neuralphy.cli.common import (
    FILE,
    columns_of_each,
    columns_of_each_option,
    echo_facts,
    seed_option,
)
from neuralphy.information.renyi import DEFAULT_ALPHA
from neuralphy.information.samples import as_samples

_LABELS = {
    "entropy_x": "entropy S(X)",
    "entropy_y": "entropy S(Y)",
    "joint_entropy": "joint entropy S(X,Y)",
    "x_given_y": "conditional entropy S(X|Y)",
    "y_given_x": "conditional entropy S(Y|X)",
    "mutual_information": "mutual information I(X;Y)",
}


@click.command()
@click.argument("x", type=FILE)
@click.argument("y", type=FILE, required=False)
@click.option("--alpha", type=float, default=DEFAULT_ALPHA, help="The order; 1 is Shannon's.")
@click.option("--sigma", type=float, help="The kernel width.  [default: follows the data's scale]")
@click.option(
    "--tol",
    type=float,
    default=0.0,
    help="The error allowed, in bits. 0.01 is far quicker on thousands of samples.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@columns_of_each_option
@seed_option
def command(
    x: Path,
    y: Path | None,
    alpha: float,
    sigma: float | None,
    tol: float,
    as_json: bool,
    columns: tuple[str, ...],
    seed: int,
) -> None:
    """Measure the Rényi entropy of the samples in X, and with Y their mutual information.

    X and Y are tables of real or complex numbers, with one sample a row: text, .npy, .npz, .mat or
    a File Sink's items. An index, a date or a time is left out.
    """
    files = columns_of_each([x, y] if y else [x], columns)
    samples = {
        key: as_samples(str(path), tables.read(path, "samples", chosen).values)
        for key, (path, chosen) in zip("xy", files, strict=False)
    }
    if y:
        pair = information.measures(samples["x"], samples["y"], alpha, sigma, tol, seed=seed)
        values = [*pair, pair.x_given_y, pair.y_given_x, pair.mutual_information]
    else:
        values = [information.entropy(samples["x"], alpha, sigma, tol, seed=seed)]
    bits = dict(zip(_LABELS, values, strict=False))
    widths = {key: sigma or information.kernel_width(rows) for key, rows in samples.items()}
    count = len(samples["x"])
    if as_json:
        settings = {"samples": count, "alpha": alpha, "tol": tol}
        click.echo(json.dumps(bits | settings | {f"sigma_{k}": w for k, w in widths.items()}))
        return
    error = f" ± {tol:g}" if tol else ""
    echo_facts(
        {
            key.upper(): f"{count:,} samples of dimension {rows.shape[1]}, sigma {widths[key]:.4g}"
            for key, rows in samples.items()
        }
        | {_LABELS[key]: f"{value:.4f}{error} bits" for key, value in bits.items()}
        | {"ceiling log2(samples)": f"{math.log2(count):.4f} bits"}
    )
