"""The options that say which channels to train on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np
from click.core import ParameterSource

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ENSEMBLE_E, Multipath
from neuralphy.channels.profiles import PROFILES
from neuralphy.channels.responses import measured_responses, read_responses
from neuralphy.cli.common import FILE, columns_option
from neuralphy.errors import InputError, integer
from neuralphy.ofdm.grid import MAX_FFT_LEN, Grid

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = [
    click.option(
        "--fft-len", type=int, help="The FFT size.  [default: 64, or that of --responses]"
    ),
    click.option(
        "--carriers",
        help="The carriers in use, such as -26..-1,1..26.  [default: those of --responses, "
        "or the middle 13/16 without DC]",
    ),
    click.option("--guard", type=click.IntRange(0), help="Or: all but so many at each edge."),
    click.option(
        "--responses",
        type=FILE,
        help="Measured responses, in place of a profile: a CSV, .npy, .npz or .mat file of complex "
        "numbers, a row a frame, with carrier 0 in the middle column.",
    ),
    columns_option,
    click.option(
        "--profile",
        default=",".join(ENSEMBLE_E.profiles),
        help=f"Delay profiles, separated by commas, of: {', '.join(PROFILES)}.",
    ),
    click.option("--sample-rate", default=ENSEMBLE_E.sample_rate, help="Samples a second."),
    click.option(
        "--delay-spread",
        type=(float, float),
        default=ENSEMBLE_E.spread_ns,
        metavar="LOW HIGH",
        help="The RMS delay spread of TDL-A to TDL-E, in ns.",
    ),
    click.option(
        "--offset",
        type=(float, float),
        default=ENSEMBLE_E.offset,
        metavar="LOW HIGH",
        help="Timing offset, in samples.",
    ),
]


def channel_options(command: F) -> F:
    """Adds the options whose values `chosen_channels` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def chosen_channels(
    fft_len: int | None,
    carriers: str | None,
    guard: int | None,
    responses: Path | None,
    profile: str,
    sample_rate: float,
    delay_spread: tuple[float, float],
    offset: tuple[float, float],
) -> tuple[Multipath | Array, Grid]:
    """The channels, and a grid whose pilots are all the carriers in use."""
    if carriers is not None and guard is not None:
        raise InputError("give --carriers or --guard, not both")
    channels: Multipath | Array
    if responses:
        _refuse_simulation_options()
        channels = measured_responses(_as_frames(read_responses(responses), responses, fft_len))
        size = channels.shape[1] if fft_len is None else fft_len
        if size != channels.shape[1]:
            raise InputError(f"{responses} has {channels.shape[1]} columns, and not {size}")
        used = list(np.flatnonzero(channels.any(axis=0)) - size // 2)
    else:
        channels = Multipath(profile.replace(",", " ").split(), sample_rate, delay_spread, offset)
        size = integer("the FFT size", 64 if fft_len is None else fft_len, 4, MAX_FFT_LEN)
        used = [k for k in range(-(13 * size // 32), 13 * size // 32 + 1) if k]
    if guard is not None:
        used = list(range(guard - size // 2, size - size // 2 - guard))
    return channels, Grid(size, used if carriers is None else carriers)


def _as_frames(values: Array, path: Path, fft_len: int | None) -> Array:
    """A File Sink writes its vectors end to end, so `fft_len` must say where to cut them."""
    if values.shape[1] > 1:
        return values
    if not fft_len or fft_len < 0 or len(values) % fft_len:
        raise InputError(
            f"{path} is one list of {len(values):,} numbers, as a file_sink writes; "
            "give the length of a response with --fft-len"
        )
    return values.reshape(-1, fft_len)


def _refuse_simulation_options() -> None:
    source = click.get_current_context().get_parameter_source
    for name in "profile", "sample_rate", "delay_spread", "offset":
        if source(name) is ParameterSource.COMMANDLINE:
            raise InputError(
                f"--{name.replace('_', '-')} is for simulated channels, not measured ones"
            )
