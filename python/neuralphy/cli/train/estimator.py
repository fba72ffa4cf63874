"""`neuralphy train estimator`."""

from pathlib import Path
from typing import Any

import click

from neuralphy import train
from neuralphy.cli.common import FILE, force_option, progress_bar, save_model, seed_option
from neuralphy.cli.planes_option import planes_option, recording_planes
from neuralphy.cli.train.channel_options import channel_options, chosen_channels
from neuralphy.cli.train.recording_options import recorded_frames, recording_options
from neuralphy.errors import InputError
from neuralphy.files import check_model_path
from neuralphy.ofdm.grid import Grid


@click.command()
@click.option("--pilots", help="Such as -32..28/4 for every fourth.  [default: every carrier]")
@click.option("--comb", type=click.IntRange(1), help="Or: one pilot in so many, from the lowest.")
@click.option("--cp-len", type=int, help="The prefix, in samples.  [default: a quarter of the FFT]")
@channel_options
@click.option(
    "--doppler",
    default=0.0,
    help="The largest Doppler shift to train for, in cycles an OFDM symbol: 0.02 is 110 km/h at "
    "2.45 GHz and 1 MS/s. With 0, moving channels are left to the shipped network.",
)
@recording_options(required=False)
@click.option(
    "--network",
    type=click.Choice(["mixture", "paper"]),
    default="mixture",
    help="Ours, or the linear reference of Liu et al.",
)
@click.option("--steps", type=int, help="Gradient steps.  [default: 3000; fewer for large grids]")
@planes_option
@seed_option
@click.option("-o", "--output", type=FILE, default="estimator.safetensors", help="The model file.")
@force_option
def command(
    pilots: str | None,
    comb: int | None,
    cp_len: int | None,
    doppler: float,
    recording: Path | None,
    modem: str,
    network: str,
    steps: int | None,
    planes: Path | None,
    seed: int,
    output: Path,
    force: bool,
    **channel_choices: Any,
) -> None:
    """Train an OFDM channel estimator for every SNR from -5 to 35 dB, and any gain.

    Carriers are numbered from DC. The defaults are the preamble of 802.11a and of GNU Radio's own
    frame, on indoor channels at 20 MHz.

    \b
    neuralphy train estimator --fft-len 256 --guard 28 --comb 4
    neuralphy train estimator --fft-len 2048 --cp-len 144 --profile EVA --sample-rate 30.72e6
    neuralphy train estimator --doppler 0.02 --profile TDL-C
    neuralphy train estimator --responses office.npy
    neuralphy train estimator --recording air.sigmf-meta --modem qam-16
    """
    check_model_path(output, force)
    if pilots is not None and comb is not None:
        raise InputError("give --pilots or --comb, not both")
    if doppler and network == "paper":
        raise InputError("the paper's network sees one symbol, so it takes no --doppler")
    channels, band = chosen_channels(**channel_choices)
    frames = recording and recorded_frames(recording, modem, 25, "pilots", "comb", *channel_choices)
    if pilots is None:
        known = [k for k in band.carriers if (k - band.carriers[0]) % (comb or 1) == 0]
    grid = Grid(band.fft_len, known if pilots is None else pilots, band.carriers)
    with recording_planes(planes, output, force) as log:
        with progress_bar("Training") as progress:
            common: dict[str, Any] = {
                "steps": steps,
                "seed": seed,
                "progress": progress,
                "planes": log,
            }
            if frames and network == "paper":
                model = train.paper_estimator(frames.grid, frames.responses(), **common)
                model.quality |= frames.gain_of(model)
            elif frames:
                model = frames.estimator(doppler, **common)
            elif network == "paper":
                model = train.paper_estimator(grid, channels, **common)
            else:
                model = train.estimator(grid, channels, cp_len, doppler=doppler, **common)
        save_model(model, output, force)
