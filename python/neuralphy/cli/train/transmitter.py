"""`neuralphy train transmitter`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from neuralphy import channels
from neuralphy.cli.common import (
    FILE,
    echo_facts,
    force_option,
    progress_bar,
    save_model,
    seed_option,
)
from neuralphy.cli.train.measurement_options import checked_picture, output_options, save_picture
from neuralphy.coding import CODES
from neuralphy.errors import InputError
from neuralphy.files import check_model_path
from neuralphy.models import resolve
from neuralphy.plots.transmitter import draw
from neuralphy.radio.loop import radio_loop
from neuralphy.radio.stream import Tuning
from neuralphy.single_carrier.pulse import Pulse
from neuralphy.train.transmitters.end_to_end import MOST_SAMPLES, STEPS, TransmitterTraining
from neuralphy.train.transmitters.probing import Link

_RIVAL_FILES = "qam-backed-off.safetensors", "qam-predistorted.safetensors"


@dataclass(frozen=True)
class _Radios:
    to: str | None
    from_: str | None
    frequency: float | None
    rate: float | None
    tx_gain: float | None
    rx_gain: float | None
    tx_antenna: str | None
    rx_antenna: str | None


@click.command()
@click.option("--channel", help="A simulated link: stages with commas, as in 'power_amplifier'.")
@click.option("--amplifier", type=FILE, help="A measured link: from `neuralphy train amplifier`.")
@click.option("--to", help="A real link: the radio that sends, such as usrp.")
@click.option("--from", "from_", help="The radio that hears it, through an attenuator.")
@click.option("--frequency", "--freq", type=float, help="The radios', in Hz.")
@click.option("--rate", type=float, show_default="1e6", help="The radios' samples a second.")
@click.option("--tx-gain", type=float, help="In dB. The result holds for this gain alone.")
@click.option("--rx-gain", type=float, help="In dB. It must leave the receiver linear.")
@click.option("--tx-antenna", help="The sending port, such as TX/RX.")
@click.option("--rx-antenna", help="The hearing port, such as RX2.")
@click.option(
    "--peak",
    type=float,
    show_default="1, or the largest input measured; a radio needs it",
    help="No I or Q that is sent passes this, in training or afterwards.",
)
@click.option("-m", "--m", "m", default=64, help="The number of points.")
@click.option("--code", type=click.Choice(CODES), default="ldpc-2/3", help="The code to train for.")
@click.option("--out-of-band-db", default=-27.0, help="The most power beyond the pulse's band.")
@click.option("--samples-per-symbol", default=4, help="The pulse's.")
@click.option("--rolloff", default=0.25, help="The pulse's.")
@click.option("--samples", default=MOST_SAMPLES, help="The most that are sent through the link.")
@click.option("--steps", default=STEPS, help="Gradient steps.")
@click.option(
    "--save-rivals",
    is_flag=True,
    help="Also save QAM at its best back-off and behind a classical predistorter, beside the "
    "model, as qam-backed-off.safetensors and qam-predistorted.safetensors.",
)
@seed_option
@output_options("transmitter.safetensors")
@force_option
def command(
    channel: str | None,
    amplifier: Path | None,
    peak: float | None,
    m: int,
    code: str,
    out_of_band_db: float,
    samples_per_symbol: int,
    rolloff: float,
    samples: int,
    steps: int,
    save_rivals: bool,
    seed: int,
    output: Path,
    picture: Path | None,
    force: bool,
    **radios: Any,
) -> None:
    """Learn a single-carrier transmitter's points, predistorter and level, through its amplifier.

    Give the link as --channel, as --amplifier, or as --to and --from. The probes are twice as wide
    as the signal and drive the amplifier hard, so join radios with a cable. The result is the
    --modem of `neuralphy tx` and `neuralphy rx`.

    \b
    neuralphy train transmitter --channel power_amplifier
    neuralphy train transmitter --amplifier pa.safetensors -m 256
    neuralphy train transmitter --to usrp --from usrp --frequency 2.45e9 --tx-gain 80 --peak 0.9
    """
    picture = checked_picture(output, picture, force)
    rival_paths = [output.with_name(name) for name in _RIVAL_FILES if save_rivals]
    for path in rival_paths:
        if path == output:
            raise InputError(f"--save-rivals writes {path}; give the model another name")
        check_model_path(path, force)
    pulse = Pulse(samples_per_symbol, rolloff)
    with _opened(channel, amplifier, _Radios(**radios), peak, seed) as (link, peak):
        training = TransmitterTraining(link, m, code, out_of_band_db, peak, seed, pulse, samples)
        with progress_bar("Training") as progress:
            modem = training.learn(steps, progress)
    save_model(modem, output, force)
    click.echo("The SNR needed, by the model of the link:")
    rivals = training.rivals()
    each = rivals | {modem.name: modem}
    echo_facts({name: f"{x.quality['needed_snr_db']:.1f} dB" for name, x in each.items()})
    for path, rival in zip(rival_paths, rivals.values(), strict=False):
        rival.command = modem.command
        rival.save(path, force)
        click.echo(f"Saved {click.format_filename(path)}")
    save_picture(draw(modem, training.amplifier.process), picture, force)


@contextmanager
def _opened(
    channel: str | None, amplifier: Path | None, radios: _Radios, peak: float | None, seed: int
) -> Iterator[tuple[Link, float]]:
    """The link that the options name, and the peak that it may be sent."""
    uses_radios = any(value is not None for value in vars(radios).values())
    if [channel is not None, amplifier is not None, uses_radios].count(True) != 1:
        raise InputError("give one link: --channel, or --amplifier, or the radios --to and --from")
    if channel is not None:
        yield channels.before_noise(channel).link(seed), 1.0 if peak is None else peak
    elif amplifier is not None:
        model = resolve(amplifier, "amplifier")
        yield model.process, model.largest_input if peak is None else peak
    elif not (radios.to and radios.from_):
        raise InputError("a loop through radios needs both --to and --from")
    elif peak is None or not 0 < peak <= 1:
        raise InputError("say how hard the radio may be driven, with a --peak above 0 and up to 1")
    else:
        sending = Tuning(radios.frequency, radios.rate, radios.tx_gain, radios.tx_antenna)
        hearing = Tuning(radios.frequency, radios.rate, radios.rx_gain, radios.rx_antenna)
        with radio_loop(radios.to, radios.from_, sending, hearing) as link:
            yield link, peak
