"""Channels as short text, for the command line, GRC and model metadata."""

import ast
import dataclasses
import inspect
from collections.abc import Callable
from typing import TypeAlias

from neuralphy.channels.amplifier import PowerAmplifier, Rapp, Saleh, measured_amplifier
from neuralphy.channels.base import Chain, Channel
from neuralphy.channels.delays import ClockError, Echo, Taps
from neuralphy.channels.fading import Fading, flat_fading
from neuralphy.channels.linear import DC, Gain, IQImbalance, Rotation
from neuralphy.channels.noise import AWGN, PhaseNoise, Rayleigh
from neuralphy.channels.oscillators import CarrierOffset, PhaseWalk, Tone
from neuralphy.errors import InputError, one_of

ChannelLike: TypeAlias = Channel | str

_MAX_CHARACTERS = 100_000


def channel_a(n0: float = 0.0) -> Chain:
    """The reference amplifier channel: y = x/(1 + |x|⁴)^¼ · e^(jφ) + w, with φ of 0.05 rad RMS.

    Its SNR is the saturated power over the noise, 1/n0.
    """
    return Chain(Rapp(2.0, 1.0), PhaseNoise(0.05), *([AWGN(n0)] if n0 else []))


_KINDS = (
    *(AWGN, DC, Gain, IQImbalance, PhaseNoise, PowerAmplifier, Rapp, Rayleigh, Rotation, Saleh),
    *(CarrierOffset, ClockError, Echo, Fading, PhaseWalk, Taps, Tone),
)
_MAKERS: dict[str, Callable[..., Channel]] = {kind.name: kind for kind in _KINDS}
_MAKERS |= {"channel_a": channel_a, "flat_fading": flat_fading}
_MAKERS["measured_amplifier"] = measured_amplifier
NAMES = tuple(sorted(_MAKERS))


def parse(channel: ChannelLike) -> Chain:
    """The chain for text that lists its stages in order. The text is read, never run.

    >>> print(parse("gain(3), rapp, phase_noise(sigma=0.1)"))
    gain(db=3.0), rapp(smoothness=2.0, saturation=1.0), phase_noise(sigma=0.1)
    """
    if isinstance(channel, Channel):
        return Chain(channel)
    if not isinstance(channel, str) or len(channel) > _MAX_CHARACTERS:
        raise InputError(f"give a Channel, or text of at most {_MAX_CHARACTERS:,} characters")
    try:
        tree = ast.parse(f"[{channel}]", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unreadable(channel) from None
    if not isinstance(tree, ast.List):
        raise _unreadable(channel)
    return Chain(*(_stage(node, channel) for node in tree.elts))


def before_noise(channel: ChannelLike) -> Chain:
    """The stages ahead of the white noise that an SNR sets. A bare "awgn" may end the list.

    >>> print(before_noise("gain(3), awgn"))
    gain(db=3.0)
    """
    stages = parse(channel).stages
    return Chain(*(stages[:-1] if stages[-1:] == (AWGN(),) else stages))


def with_doppler(channel: ChannelLike, doppler: float | None) -> Chain:
    """The chain with every fading stage set to `doppler`, in cycles a sample. None sets nothing."""
    chain = parse(channel)
    if doppler is None:
        return chain
    if doppler and not any(isinstance(stage, Fading) for stage in chain.stages):
        raise InputError("a Doppler needs a stage that it can move: add multipath or flat_fading")
    return Chain(
        *(
            dataclasses.replace(stage, doppler=doppler) if isinstance(stage, Fading) else stage
            for stage in chain.stages
        )
    )


def _stage(node: ast.expr, text: str) -> Channel:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Name):
        raise _unreadable(text)
    name = one_of("a channel", call.func.id.lower(), NAMES)
    try:
        values = [ast.literal_eval(value) for value in call.args]
        settings = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (ValueError, TypeError, RecursionError):
        raise InputError(
            f"the settings of {name} must be plain numbers or quoted text: {text!r}"
        ) from None
    signature = inspect.signature(_MAKERS[name])
    try:
        signature.bind(*values, **settings)
    except TypeError as error:
        raise InputError(f"{name} takes ({', '.join(signature.parameters)}): {error}") from None
    return _MAKERS[name](*values, **settings)


def _unreadable(text: str) -> InputError:
    return InputError(
        f"cannot read the channel {text!r}. List its stages with commas, as in "
        f"'rapp(smoothness=2), phase_noise(0.05)'. The stages are: {', '.join(NAMES)}"
    )
