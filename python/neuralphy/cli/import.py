"""`neuralphy import`."""

import warnings
from pathlib import Path
from typing import Any

import click

from neuralphy import importing
from neuralphy.cli.common import FILE, columns_option, force_option, save_model
from neuralphy.errors import InputError
from neuralphy.files import check_model_path
from neuralphy.ofdm.grid import PREAMBLE_64, Grid


def _list_of(kind: type) -> Any:
    def numbers(text: str) -> list[Any]:
        return [kind(word) for word in text.strip("[]").replace(",", " ").split()]

    return numbers


@click.command()
@click.argument("network", type=FILE)
@click.option(
    "--role",
    type=click.Choice(list(importing.ROLES)),
    default="demapper",
    help="What the network does.",
)
@click.option("--modem", help="A demapper's or a receiver's points: a name or a file.")
@columns_option
@click.option("--encoder", type=FILE, help="An autoencoder's encoder; NETWORK is its decoder.")
@click.option("-m", "--m", "m", type=int, help="Its number of points, if it is not one-hot.")
@click.option("--antennas", type=int, help="A receiver's.  [default: 1]")
@click.option("--fft-len", type=int, help="An estimator's FFT size.  [default: 64]")
@click.option("--pilots", help="An estimator's, such as -32..28/4.  [default: -26..-1,1..26]")
@click.option("--carriers", help="Those that it estimates.  [default: the pilots]")
@click.option("--memory", type=int, help="A predistorter's, in samples.  [default: measured]")
@click.option("--amplifier", help="Measure a predistorter ahead of this channel, such as rapp.")
@click.option("--peak", type=float, help="Its test signal's largest amplitude.  [default: 0.9]")
@click.option("--channel", help="Measure a decoder over this, not in white noise alone.")
@click.option("--snr-db", type=float, help="Measure it here.  [default: one that suits the rate]")
@click.option(
    "--llr-scale",
    type=_list_of(float),
    help="Multiply the LLRs by this, or by one number a bit. -1 turns their sign.",
)
@click.option(
    "--bit-order",
    type=_list_of(int),
    help="The output that holds each bit, most significant first, such as 3,2,1,0.",
)
@click.option("-o", "--output", type=FILE, help="The model file.  [default: NETWORK.safetensors]")
@force_option
def command(network: Path, role: str, output: Path | None, force: bool, **given: Any) -> None:
    """Turn the ONNX file NETWORK into a model file, for any block or command that takes a model.

    It checks the shapes, measures the network beside the built-in method, and notes what looks
    like a mistake. The network is imported as it is; only --llr-scale and --bit-order change it.

    \b
    neuralphy import demapper.onnx --modem qam-16
    neuralphy import decoder.onnx --role autoencoder --encoder encoder.onnx
    neuralphy import net.onnx --role estimator --pilots=-32..28/4 --carriers=-32..31
    neuralphy import net.onnx --role receiver --modem qam-16 -o receiver.safetensors
    """
    output = output or Path(f"{network.stem}.safetensors")
    check_model_path(output, force)
    options = {name: value for name, value in given.items() if value is not None}
    if role == "estimator":
        grid = PREAMBLE_64.config() | {"carriers": ""}
        options["grid"] = Grid(**{name: options.pop(name, usual) for name, usual in grid.items()})
    known = importing.options_of(role)
    for name in options.keys() - known.keys():
        raise InputError(f"--{name.replace('_', '-')} is not for the {role} role")
    with warnings.catch_warnings():
        # They are printed with the model's facts.
        warnings.simplefilter("ignore", importing.NetworkWarning)
        model = importing.from_onnx(network, role, **options)
    save_model(model, output, force)
