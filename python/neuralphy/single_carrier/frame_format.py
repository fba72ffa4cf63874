"""What the two ends of a single-carrier link agree on."""

from typing import Any

from neuralphy.errors import InputError
from neuralphy.link.codec import Mode
from neuralphy.link.packet_codec import PacketCodec
from neuralphy.link.waveform import Format
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import psk
from neuralphy.single_carrier.demodulator import SingleCarrierDemodulator
from neuralphy.single_carrier.layout import layout_for
from neuralphy.single_carrier.modulator import SingleCarrierModulator, check_pulse, pulse_of
from neuralphy.single_carrier.predistortion import TrainedTransmitter
from neuralphy.single_carrier.pulse import Pulse

DEFAULT_CODE = "ldpc-1/2"

_INTERLEAVED_CELLS = 48


class FrameFormat(Format):
    """Bursts of root-raised-cosine pulses, which carry any modem with any of `coding.CODES`.

    The defaults are "ldpc-1/2", 4 samples a symbol and a roll-off of 0.25. A modem from
    `train.transmitter` brings its own three, and with them its predistortion and its level.

    >>> from neuralphy.link import Receiver, Transmitter
    >>> format = FrameFormat(modem="qam-64", code="ldpc-2/3")
    >>> format.samples(1500)
    13148
    >>> [packet.payload for packet in Receiver(format).process(Transmitter(format).burst(b"hi"))]
    [b'hi']
    """

    max_samples = 6 << 20  # The longest packet in QPSK at the lowest rate, with the default pulse.

    def __init__(
        self,
        modem: ModelLike | None = None,
        code: str | None = None,
        samples_per_symbol: int | None = None,
        rolloff: float | None = None,
    ) -> None:
        chosen = resolve("qpsk" if modem is None else modem, "modem")
        usual = pulse_of(chosen)
        self.pulse = Pulse(
            usual.samples_per_symbol if samples_per_symbol is None else samples_per_symbol,
            usual.rolloff if rolloff is None else rolloff,
        )
        check_pulse(chosen, self.pulse)
        self.samples_per_symbol, self.rolloff = self.pulse.samples_per_symbol, self.pulse.rolloff
        if code is None:
            code = chosen.code if isinstance(chosen, TrainedTransmitter) else DEFAULT_CODE
        super().__init__(PacketCodec(_INTERLEAVED_CELLS), psk(4), chosen, code)

    def header_cells(self, mode: Mode) -> int:
        return layout_for(mode).header_length

    def length(self, mode: Mode, cells: Any) -> Any:
        return self.pulse.length(layout_for(mode).length(cells))

    def modulator(self, rolloff: int, level: float | None) -> SingleCarrierModulator:
        if rolloff:
            raise InputError("a single-carrier roll-off is set in its FrameFormat")
        return SingleCarrierModulator(self.pulse, level)

    def demodulator(
        self, antennas: int, estimator: Any, stages: frozenset[str]
    ) -> SingleCarrierDemodulator:
        if estimator != "auto":
            raise InputError("a channel estimator is for OFDM; the single-carrier link takes none")
        return SingleCarrierDemodulator(self.pulse, antennas, stages)
