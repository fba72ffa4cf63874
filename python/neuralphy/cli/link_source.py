"""From a command's options to the samples of a link."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import click

from neuralphy import signals
from neuralphy.cli.link_options import LinkOptions
from neuralphy.radio.address import Soapy, Usrp, parse_address
from neuralphy.radio.opening import Description, open_source
from neuralphy.radio.resampling import converted
from neuralphy.radio.stream import DEFAULT_RATE, Source, Tuning
from neuralphy.radio.survey import Survey


@contextmanager
def link_source(
    name: str, link: LinkOptions, tuning: Tuning, described: Description, wait: float | None = None
) -> Iterator[tuple[Source, Survey]]:
    """The samples at an address, at the link's rate and frequency, and a survey of them before.

    It says on standard error what it reads. `wait` is for a pipe to begin, in seconds.
    """
    address = parse_address(name, reading=True)
    if isinstance(address, Usrp | Soapy):
        tuning = replace(tuning, rate=link.sample_rate(tuning.rate) or DEFAULT_RATE)
    with ExitStack() as stack:
        with signals.allowed():
            raw = stack.enter_context(open_source(address, tuning, described, wait or math.inf))
        survey = Survey(raw)
        source = converted(survey.source, link.sample_rate(tuning.rate, raw.rate), tuning.frequency)
        click.echo(_reading(name, raw, source), err=True)
        yield source, survey


def _reading(name: str, raw: Source, source: Source) -> str:
    def facts(each: Source) -> list[str]:
        rate = [f"{each.rate:.10g} samples/s"] if each.rate else []
        return rate + ([f"centred on {each.frequency:.10g} Hz"] if each.frequency else [])

    given = [raw.datatype or "", f"{raw.antennas} antennas" * (raw.antennas > 1), *facts(raw)]
    line = ", ".join(filter(None, [f"Reading {name}", *given]))
    return line if facts(raw) == facts(source) else f"{line}; as {', '.join(facts(source))}"
