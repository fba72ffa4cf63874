"""The subjects of `neuralphy evaluate`, and the trials that measure them."""

import itertools
from typing import Any

import click
from click.core import ParameterSource

from neuralphy import channels, evaluate, ofdm, single_carrier, wifi
from neuralphy.cli.train.channel_options import chosen_channels
from neuralphy.errors import InputError
from neuralphy.link import Format
from neuralphy.models import load, resolve
from neuralphy.ofdm.estimators import METHODS, estimator_for
from neuralphy.ofdm.grid import Grid

WAVEFORMS = ("ofdm", "single-carrier")

_MULTIPATH = ("profile", "sample_rate", "delay_spread", "offset")
_BAND = ("fft_len", "carriers", "guard", "responses")
_PULSE = ("samples_per_symbol", "rolloff")
_LINK = ("estimator", "packet_bytes", "carrier_offset", "doppler", "antennas", "level", "snr_from")
# The options and metrics that each kind of subject takes.
_OPTIONS = {
    "modem": ("equalise",),
    "coded modem": ("equalise", "code", "block_bits", "doppler"),
    "estimator": (*_MULTIPATH, *_BAND, "pilots"),
    "link": (*_MULTIPATH, *_PULSE, *_LINK, "code", "waveform"),
}
_METRICS = {
    "modem": ("ber", "ser", "gmi"),
    "coded modem": ("bler", "ber"),
    "estimator": ("nmse",),
    "link": ("loss",),
}
_HINTS = {
    "modem": "; add --code for a coded modem, or write ofdm:MODEM for a link",
    "coded modem": "; write ofdm:MODEM for a link",
    "estimator": "; for an estimator in a link, write ofdm --estimator NAME",
}


def trials_for(
    subjects: tuple[str, ...], metrics: list[str], channel: str, options: dict[str, Any]
) -> list[evaluate.Trial]:
    """A trial for each subject and each code, under the name that the user gave it."""
    source = click.get_current_context().get_parameter_source
    given = {name for name in options if source(name) is ParameterSource.COMMANDLINE}
    kind = _one_kind(subjects, given)
    if unknown := sorted(set(metrics) - set(_METRICS[kind])):
        hint = "; bler needs --code" if (kind, unknown[0]) == ("modem", "bler") else ""
        raise InputError(
            f"{kind}s are measured by {', '.join(_METRICS[kind])}; not by {unknown[0]}{hint}"
        )
    pairs = list(dict.fromkeys(itertools.product(subjects, words(options["code"]) or [""])))
    trials: list[evaluate.Trial]
    if kind == "modem":
        settings = channel, metrics or None, options["equalise"]
        trials = [evaluate.ModemTrial(name, *settings) for name, _ in pairs]
    elif kind == "coded modem":
        own = {name: options[name] for name in ("equalise", "block_bits", "doppler")}
        trials = [evaluate.CodedTrial(name, code, channel, metrics, **own) for name, code in pairs]
    elif kind == "estimator":
        trials = _estimator_trials([name for name, _ in pairs], channel, options, given)
    else:
        formats = [_format(name, code, options) for name, code in pairs]
        trials = _link_trials(formats, channel, options, given)
    for trial, pair in zip(trials, pairs, strict=True):
        trial.name = " ".join(filter(None, pair))
    return trials


def words(values: tuple[str, ...]) -> list[str]:
    """The values of an option that may be repeated, or hold a list."""
    return ",".join(values).lower().replace(",", " ").split()


def _one_kind(subjects: tuple[str, ...], given: set[str]) -> str:
    kinds = sorted({_kind(subject, given) for subject in subjects})
    if len(kinds) > 1:
        raise InputError(f"a sweep takes one kind of subject, not {'s and '.join(kinds)}s together")
    [kind] = kinds
    if misplaced := sorted(given - set(_OPTIONS[kind])):
        option = misplaced[0].replace("_", "-")
        raise InputError(f"--{option} does not apply to {kind}s{_HINTS.get(kind, '')}")
    return kind


def _kind(subject: str, given: set[str]) -> str:
    if _waveform_in(subject):
        return "link"
    kind = "estimator" if subject.lower() in METHODS else load(subject).kind.partition(".")[0]
    if kind not in _OPTIONS:
        raise InputError(f"{subject} is of the family {kind}; give modems, estimators or links")
    if kind == "modem" and given & {"waveform", "code"}:
        return "link" if "waveform" in given else "coded modem"
    return kind


def _waveform_in(subject: str) -> str | None:
    name = subject.partition(":")[0].lower().replace("_", "-")
    return name if name in (*WAVEFORMS, "wifi") else None


def _format(subject: str, code: str, options: dict[str, Any]) -> Format:
    named = _waveform_in(subject)
    _, modem, own_code = [*subject.split(":", 2), "", ""][:3] if named else ("", subject, "")
    waveform = options["waveform"] or named
    if (named or waveform) != waveform or (code and own_code):
        raise InputError(f"{subject} names its waveform or its code, so no option may change it")
    common: dict[str, Any] = {"modem": modem or None, "code": code or own_code or None}
    pulse = {name: options[name] for name in _PULSE if options[name] is not None}
    if waveform == "single-carrier":
        return single_carrier.FrameFormat(**common, **pulse)
    if pulse:
        raise InputError("--samples-per-symbol and --rolloff are for the single-carrier waveform")
    if waveform == "wifi":
        if common["code"] or not (modem or "6").isdecimal():
            raise InputError("write wifi:RATE, in Mb/s, such as wifi:54, with no code")
        return wifi.FrameFormat(int(modem or 6))
    return ofdm.FrameFormat(bps_payload=2, **common)


def _link_trials(
    formats: list[Format], channel: str, options: dict[str, Any], given: set[str]
) -> list[evaluate.Trial]:
    fades = any(isinstance(stage, channels.Fading) for stage in channels.parse(channel).stages)
    wanted = given & set(_MULTIPATH) or (options["doppler"] is not None and not fades)
    multipath: Any = _channels(options)[0] if wanted else None
    settings = {name: options[name] for name in _LINK}
    return [evaluate.LinkTrial(format, multipath, channel, **settings) for format in formats]


def _estimator_trials(
    names: list[str], channel: str, options: dict[str, Any], given: set[str]
) -> list[evaluate.Trial]:
    multipath, band = _channels(options)
    grid = Grid(band.fft_len, options["pilots"] or band.carriers, band.carriers)
    models = [name for name in names if name.lower() not in METHODS]
    if models and not given & {"fft_len", "carriers", "guard", "pilots"}:
        grid = resolve(models[0], "estimator").grid
    return [
        evaluate.EstimatorTrial(estimator_for(name, grid), multipath, channel) for name in names
    ]


def _channels(options: dict[str, Any]) -> tuple[Any, Grid]:
    return chosen_channels(**{name: options[name] for name in (*_MULTIPATH, *_BAND)})
