"""Training from a recording of our own frames."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from neuralphy.cli.common import FILE
from neuralphy.errors import InputError
from neuralphy.ofdm import FrameFormat
from neuralphy.train.recorded import RecordedFrames

F = TypeVar("F", bound=Callable[..., Any])


def recording_options(required: bool) -> Callable[[F], F]:
    recording = click.option(
        "--recording",
        type=FILE,
        required=required,
        help="SigMF or raw IQ that holds our frames, as from `neuralphy rx --record`.",
    )
    modem = click.option("--modem", default="qpsk", help="The modem of the recording's frames.")
    return lambda command: recording(modem(command))


def recorded_frames(recording: Path, modem: str, fewest: int, *unwanted: str) -> RecordedFrames:
    """The frames, unless the user has also given one of the `unwanted` parameters."""
    for name in unwanted:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"--{name.replace('_', '-')} cannot be used with --recording")
    return RecordedFrames.read(recording, FrameFormat(modem=modem), fewest)
