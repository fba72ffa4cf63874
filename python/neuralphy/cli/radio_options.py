"""The options that `neuralphy tx` and `neuralphy rx` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from neuralphy.errors import InputError, finite, positive
from neuralphy.radio.address import Usrp

if TYPE_CHECKING:
    from neuralphy.radio.usrp import Tuning

F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_RATE = 1e6
ADDRESSES = "usrp, usrp:ARGUMENTS, zmq:PORT, NAME.sigmf-meta, or a raw IQ file"

modem_option = click.option(
    "--modem", default="qpsk", help="A name or a model file. Both ends need the same points."
)


def tuning_options(default_gain: str) -> Callable[[F], F]:
    options = [
        click.option("--frequency", "--freq", type=float, help="In Hz. A USRP needs it."),
        click.option("--rate", type=float, show_default="1e6", help="Samples a second."),
        click.option("--gain", type=float, show_default=default_gain, help="A USRP's, in dB."),
        click.option("--antenna", help="A USRP's, such as TX/RX."),
    ]

    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def checked_tuning(
    address: object,
    frequency: float | None,
    rate: float | None,
    gain: float | None,
    antenna: str | None,
) -> "Tuning | None":
    """The settings for a USRP, or None if `address` is something else."""
    for name, value in ("--frequency", frequency), ("--rate", rate):
        if value is not None:
            positive(name, value)
    if not isinstance(address, Usrp):
        if gain is not None or antenna is not None:
            raise InputError("--gain and --antenna are for a USRP, and none was named")
        return None
    if frequency is None:
        raise InputError("a USRP needs --frequency, in Hz; there is no default")
    from neuralphy.radio.usrp import Tuning

    gain = None if gain is None else finite("--gain", gain)
    return Tuning(address.arguments, frequency, rate or DEFAULT_RATE, gain, antenna)
