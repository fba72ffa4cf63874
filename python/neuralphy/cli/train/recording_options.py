"""Training from a recording of our own frames, or of Wi-Fi's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from neuralphy.cli.common import FILE
from neuralphy.cli.link_options import WAVEFORMS, LinkOptions
from neuralphy.errors import InputError
from neuralphy.train.recorded import RecordedFrames

F = TypeVar("F", bound=Callable[..., Any])

_WAVEFORM = f"{__name__}.waveform"


def recording_options(required: bool) -> Callable[[F], F]:
    recording = click.option(
        "--recording",
        type=FILE,
        required=required,
        help="A recording that holds frames, as from `neuralphy rx --record`.",
    )
    modem = click.option("--modem", default="qpsk", help="The modem of the recording's frames.")
    waveform = click.option(
        "--waveform",
        type=click.Choice(WAVEFORMS),
        show_default="ofdm",
        help="The waveform of the recording's frames.",
        expose_value=False,
        callback=lambda context, _, value: context.meta.update({_WAVEFORM: value}),
    )
    return lambda command: recording(waveform(modem(command)))


def recorded_frames(recording: Path, modem: str, fewest: int, *unwanted: str) -> RecordedFrames:
    """The frames, unless the user has also given one of the `unwanted` parameters."""
    context = click.get_current_context()
    for name in unwanted:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"--{name.replace('_', '-')} cannot be used with --recording")
    is_given = context.get_parameter_source("modem") is not ParameterSource.DEFAULT
    link = LinkOptions.checked(context.meta[_WAVEFORM], modem if is_given else None)
    return RecordedFrames.read(recording, link.format(), fewest)
