"""The options that say where a link is, and how a radio is set for it."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def stacked(*options: Callable[[F], F]) -> Callable[[F], F]:
    """Several options as one decorator."""

    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def tuning_options(default_gain: str) -> Callable[[F], F]:
    """The fields of a `radio.stream.Tuning`."""
    return stacked(
        click.option(
            "--frequency", "--freq", type=float, help="The link's, in Hz. A radio needs it."
        ),
        click.option("--rate", type=float, show_default="1e6", help="The link's samples a second."),
        click.option("--gain", type=float, show_default=default_gain, help="A radio's, in dB."),
        click.option("--antenna", help="A radio's port, such as TX/RX."),
    )
