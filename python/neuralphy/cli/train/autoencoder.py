"""`neuralphy train autoencoder`."""

from pathlib import Path
from typing import Any

import click

from neuralphy import channels, train
from neuralphy.cli.common import FILE, force_option, progress_bar, save_model, seed_option
from neuralphy.cli.planes_option import planes_option, recording_planes
from neuralphy.files import check_model_path


@click.command()
@click.option("-m", "--m", "m", type=int, default=16, help="The number of points.")
@click.option("-n", "--n", "n", type=int, default=2, help="The number of real dimensions.")
@click.option(
    "--channel",
    default="awgn",
    help="What comes before the white noise: stages with commas, as in 'gain(3), rapp'. "
    f"They are {', '.join(channels.NAMES)}.",
)
@click.option(
    "--snr-db", type=float, help="Sets n0 = 10^(-SNR/10).  [default: one that suits the rate]"
)
@click.option(
    "--loss",
    type=click.Choice(["symbols", "bits"]),
    default="symbols",
    help="Train for the symbol error rate, or for the GMI that a binary code can use.",
)
@click.option(
    "--decoder",
    type=click.Choice(["auto", "gaussian", "dense", "paper"]),
    default="auto",
    help="A radial-basis unit a point, two dense layers, or whichever measures better. "
    "paper is the whole M-N-M-M network of Liu et al.",
)
@click.option("--peak", type=float, help="Limit each sample's amplitude, not the mean power.")
@click.option("--steps", type=int, default=800, help="A dense decoder takes four times as many.")
@click.option("--device", default="cpu", help="A torch device, such as cuda.")
@click.option(
    "-o", "--output", type=FILE, help="The model file.  [default: autoencoder-MxN.safetensors]"
)
@planes_option
@seed_option
@force_option
def command(
    m: int, n: int, output: Path | None, planes: Path | None, force: bool, **settings: Any
) -> None:
    """Train a modem's points and decoder together, through a simulated channel.

    \b
    neuralphy train autoencoder -m 16 -n 7
    neuralphy train autoencoder -m 64 --channel channel_a --peak 4 --loss bits --snr-db 18
    """
    output = output or Path(f"autoencoder-{m}x{n}.safetensors")
    check_model_path(output, force)
    with recording_planes(planes, output, force) as log:
        with progress_bar(f"Training {m} points in {n} dimensions") as progress:
            modem = train.autoencoder(m, n, planes=log, progress=progress, **settings)
        save_model(modem, output, force)
