"""`neuralphy train demapper`."""

from pathlib import Path

import click

from neuralphy.cli.common import FILE, columns_option, force_option, save_model, seed_option
from neuralphy.cli.train.recording_options import recorded_frames, recording_options
from neuralphy.files import check_model_path
from neuralphy.train.demappers import METHODS


@click.command()
@recording_options(required=True)
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="gaussian",
    help="A Gaussian for each point, or an extreme learning machine.",
)
@columns_option
@seed_option
@click.option("-o", "--output", type=FILE, default="demapper.safetensors", help="The model file.")
@force_option
def command(recording: Path, modem: str, method: str, seed: int, output: Path, force: bool) -> None:
    """Fit a demapper to recorded frames, and report its gain on the last fifth of them.

    \b
    neuralphy rx --from usrp --frequency 2.45e9 --modem qam-64 --record air.sigmf-meta
    neuralphy train demapper --recording air.sigmf-meta --modem qam-64
    neuralphy rx photo.jpg --from usrp --frequency 2.45e9 --modem demapper.safetensors
    """
    check_model_path(output, force)
    model = recorded_frames(recording, modem, fewest=5).demapper(method, seed)
    save_model(model, output, force)
    if model.quality["held_out_gmi_gain"] <= 0:
        click.echo(f"On the held-out frames it does no better than {modem} does by itself.")
