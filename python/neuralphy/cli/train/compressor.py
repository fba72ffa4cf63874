"""`neuralphy train compressor`."""

from pathlib import Path
from typing import Any

import click

from neuralphy.cli.common import FILE, force_option, progress_bar, save_model, seed_option
from neuralphy.cli.train.channel_options import channel_options, chosen_channels
from neuralphy.files import check_model_path
from neuralphy.train.compressors.choice import METHODS, compressor


@click.command()
@click.option("--bits", default=48, help="The size of one response's code.")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default=METHODS[0],
    help="The last two are the classical ones, for comparison.",
)
@channel_options
@click.option("--steps", default=600, help="The autoencoder's gradient steps.")
@seed_option
@click.option("-o", "--output", type=FILE, default="compressor.safetensors", help="The model file.")
@force_option
def command(
    bits: int, method: str, steps: int, seed: int, output: Path, force: bool, **channel_choices: Any
) -> None:
    """Train a compressor that sends an OFDM channel response in a fixed number of bits.

    It prints its NMSE on responses that it was not trained on.

    \b
    neuralphy train compressor --bits 16 --responses office.npy
    neuralphy train compressor --bits 96 --fft-len 256 --guard 28 --profile EPA
    """
    check_model_path(output, force)
    channels, grid = chosen_channels(**channel_choices)
    with progress_bar("Training") as progress:
        model = compressor(bits, channels, grid, method, steps, seed, progress)
    save_model(model, output, force)
