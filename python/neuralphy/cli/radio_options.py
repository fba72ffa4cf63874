"""The options that say where a link is, how a radio is set for it, and what a recording holds."""

import click

from neuralphy.cli.option_groups import Decorator, gathered, stacked
from neuralphy.radio.opening import Description

link_place_options = stacked(
    click.option("--frequency", "--freq", type=float, help="The link's, in Hz. A radio needs it."),
    click.option(
        "--rate", type=float, show_default="1e6; Wi-Fi's 20e6", help="The link's samples a second."
    ),
)

antennas_option = click.option(
    "--antennas", type=int, show_default="a recording's, or 1", help="Channels to combine."
)


def tuning_options(default_gain: str) -> Decorator:
    """The fields of a `radio.stream.Tuning`, but for `antennas`."""
    return stacked(
        link_place_options,
        click.option("--gain", type=float, show_default=default_gain, help="A radio's, in dB."),
        click.option("--antenna", help="A radio's port, such as TX/RX."),
    )


description_options = gathered(
    "described",
    lambda datatype, source_rate, source_frequency: Description(
        datatype, source_rate, source_frequency
    ),
    click.option("--datatype", help="Of raw samples, such as cu8; else by the suffix, or cf32_le."),
    click.option("--source-rate", type=float, help="The rate of samples that have no metadata."),
    click.option("--source-frequency", type=float, help="The frequency at their centre, in Hz."),
)
"""Gives a command the argument `described`, for `radio.opening.open_source`."""
