"""The options that choose a link's waveform and modem, on which both ends must agree."""

from dataclasses import dataclass

import click

from neuralphy.cli.option_groups import gathered
from neuralphy.errors import InputError
from neuralphy.link.waveform import Format
from neuralphy.models import resolve
from neuralphy.modem import Modem
from neuralphy.single_carrier.predistortion import TrainedTransmitter

WAVEFORMS = "ofdm", "single-carrier"
DEFAULT_CODE = "ldpc-1/2"


@dataclass(frozen=True)
class LinkOptions:
    waveform: str
    modem: Modem
    samples_per_symbol: int | None
    rolloff: float | None

    def __str__(self) -> str:
        return f"waveform {self.waveform}, modem {self.modem.name}"

    @classmethod
    def checked(
        cls,
        waveform: str | None,
        modem: str | None,
        samples_per_symbol: int | None,
        rolloff: float | None,
    ) -> "LinkOptions":
        resolved = resolve(modem or "qpsk", "modem")
        if isinstance(resolved, TrainedTransmitter):
            if waveform not in (None, "single-carrier"):
                raise InputError(f"{modem} was trained on a single carrier; leave --waveform out")
            waveform = "single-carrier"
        if waveform != "single-carrier" and (samples_per_symbol, rolloff) != (None, None):
            raise InputError("--samples-per-symbol and --rolloff need --waveform single-carrier")
        return cls(waveform or "ofdm", resolved, samples_per_symbol, rolloff)

    def format(self, code: str | None = None) -> Format:
        """A transmitter names its `code`. A receiver reads that from each header."""
        if self.waveform == "single-carrier":
            from neuralphy import single_carrier

            return single_carrier.FrameFormat(
                self.modem, code, self.samples_per_symbol, self.rolloff
            )
        from neuralphy import ofdm

        return ofdm.FrameFormat(modem=self.modem, code=code or DEFAULT_CODE)


link_options = gathered(
    "link",
    LinkOptions.checked,
    click.option(
        "--waveform",
        type=click.Choice(WAVEFORMS),
        show_default="ofdm, or a trained transmitter's",
        help="Both ends need the same.",
    ),
    click.option(
        "--modem",
        show_default="qpsk",
        help="A name or a model file. Both ends need the same points.",
    ),
    click.option("--samples-per-symbol", type=int, show_default="4", help="Of a single carrier."),
    click.option("--rolloff", type=float, show_default="0.25", help="Of a single carrier's pulse."),
)
"""Gives a command the argument `link`."""
