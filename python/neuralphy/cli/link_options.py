"""The options that choose a link's waveform and modem, on which both ends must agree."""

from dataclasses import dataclass

import click

from neuralphy import ofdm, single_carrier, wifi
from neuralphy.cli.common import columns_option
from neuralphy.cli.option_groups import gathered
from neuralphy.errors import InputError
from neuralphy.link.waveform import Format
from neuralphy.models import resolve
from neuralphy.modem import Modem
from neuralphy.single_carrier.predistortion import TrainedTransmitter
from neuralphy.wifi import broadcast

WAVEFORMS = "ofdm", "single-carrier", "wifi"
DEFAULT_CODE = "ldpc-1/2"

_NARROW_WIFI = 10e6, 5e6


@dataclass(frozen=True)
class LinkOptions:
    waveform: str
    modem: Modem
    samples_per_symbol: int | None
    rolloff: float | None

    def __str__(self) -> str:
        return f"waveform {self.waveform}" + ("" if self.is_wifi else f", modem {self.modem.name}")

    @classmethod
    def checked(
        cls,
        waveform: str | None,
        modem: str | None,
        samples_per_symbol: int | None = None,
        rolloff: float | None = None,
    ) -> "LinkOptions":
        if waveform == "wifi" and modem:
            raise InputError("a Wi-Fi frame names its own modem; leave --modem out")
        resolved = resolve(modem or "qpsk", "modem")
        if isinstance(resolved, TrainedTransmitter):
            if waveform not in (None, "single-carrier"):
                raise InputError(f"{modem} was trained on a single carrier; leave --waveform out")
            waveform = "single-carrier"
        if waveform != "single-carrier" and (samples_per_symbol, rolloff) != (None, None):
            raise InputError("--samples-per-symbol and --rolloff need --waveform single-carrier")
        return cls(waveform or "ofdm", resolved, samples_per_symbol, rolloff)

    @property
    def is_wifi(self) -> bool:
        return self.waveform == "wifi"

    def sample_rate(self, asked: float | None, source_rate: float | None = None) -> float | None:
        """The link's rate, given --rate and a recording's own. None leaves a recording as it is."""
        if not self.is_wifi:
            return asked
        if asked not in (None, wifi.SAMPLE_RATE, *_NARROW_WIFI):
            raise InputError(
                f"Wi-Fi's --rate is its channel's width: 20e6, 10e6 or 5e6, not {asked:g}. "
                "The rate of raw samples is --source-rate"
            )
        return asked or (source_rate if source_rate in _NARROW_WIFI else wifi.SAMPLE_RATE)

    def format(
        self, code: str | None = None, data_rate: float | None = None, rate: float | None = None
    ) -> Format:
        """A transmitter names its `code`, or for Wi-Fi its `data_rate` at a sample `rate`.

        A receiver reads these from each header.
        """
        if self.is_wifi:
            if code:
                raise InputError("Wi-Fi has its own codes; choose one with --data-rate")
            return wifi.FrameFormat(data_rate, rate or wifi.SAMPLE_RATE)
        if data_rate is not None:
            raise InputError("--data-rate needs --waveform wifi")
        if self.waveform == "ofdm":
            return ofdm.FrameFormat(modem=self.modem, code=code or DEFAULT_CODE)
        return single_carrier.FrameFormat(self.modem, code, self.samples_per_symbol, self.rolloff)

    def payload(self, packet: bytes) -> bytes:
        """What a frame holds to carry one of our packets. On Wi-Fi that is a MAC frame."""
        return broadcast.broadcast(packet) if self.is_wifi else packet

    def packet(self, payload: bytes) -> bytes:
        """The inverse of `payload`."""
        return broadcast.carried(payload) if self.is_wifi else payload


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
    columns_option,
    click.option("--samples-per-symbol", type=int, show_default="4", help="Of a single carrier."),
    click.option("--rolloff", type=float, show_default="0.25", help="Of a single carrier's pulse."),
)
"""Gives a command the argument `link`."""
