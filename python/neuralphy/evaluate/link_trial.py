"""A whole link's packet loss."""

import hashlib

import numpy as np

from neuralphy import wifi
from neuralphy.arrays import Array
from neuralphy.channels import AWGN, ChannelLike, before_noise
from neuralphy.channels.multipath import Multipath
from neuralphy.coding.crc import CRC_BYTES
from neuralphy.errors import InputError, integer, one_of
from neuralphy.evaluate.air import Air
from neuralphy.evaluate.setting import (
    DOPPLER_SAMPLES,
    describe,
    doppler_a_sample,
    fingerprints,
    output_power,
    rms,
)
from neuralphy.evaluate.trial import Trial
from neuralphy.link import Format, Receiver, Transmitter
from neuralphy.models import resolve
from neuralphy.ofdm.estimators import METHODS, EstimatorLike
from neuralphy.ofdm.waveform import OfdmFormat
from neuralphy.single_carrier.predistortion import TrainedTransmitter

SNR_REFERENCES = ("received", "saturation")
_BATCH_SAMPLES = 1 << 17


class LinkTrial(Trial):
    """The share of random packets that do not cross a whole link intact, on any waveform.

    The receiver must find, synchronise and decode each burst. Bursts are 500 idle samples apart,
    each with its own multipath and carrier phase; see `Air`.

    channel: stages that act on the bursts at unit mean power, so that "gain(-6), rapp" is an
        amplifier backed off by 6 dB. With a `level`, or a trained transmitter, they take the
        transmitter's samples as they stand.
    carrier_offset: in cycles a sample.
    doppler: the largest shift of all fading, in cycles an OFDM symbol, or else in 80 samples.
    snr_from: what the noise of one antenna, in the whole band, is compared with. "received" is the
        mean power during a burst, over many fades. "saturation" is the saturated power of the
        channel's amplifier, so that backing off has a cost. A tone's power counts from it too.
    """

    unit = "packets"
    default_limit = 10**4

    def __init__(
        self,
        format: Format,
        multipath: Multipath | None = None,
        channel: ChannelLike = "awgn",
        estimator: EstimatorLike = "auto",
        packet_bytes: int = 96,
        carrier_offset: float = 0.002,
        *,
        doppler: float | None = None,
        antennas: int = 1,
        level: float | None = None,
        snr_from: str = "received",
    ) -> None:
        self.format, self.level, self.carrier_offset = format, level, carrier_offset
        # A model is loaded here, so that it travels to the workers.
        is_method = isinstance(estimator, str) and estimator.strip().lower() in METHODS
        self.estimator = estimator if is_method else resolve(estimator, "estimator")
        self.antennas = Receiver(format, self.estimator, antennas=antennas).antennas
        self._has_fcs = isinstance(format, wifi.FrameFormat)
        size = integer("packet_bytes", packet_bytes, 1 + CRC_BYTES * self._has_fcs, 1 << 30)
        self.packet_bytes = format.checked_size(size)
        symbol = format.layout.symbol_len if isinstance(format, OfdmFormat) else DOPPLER_SAMPLES
        shift = doppler_a_sample(doppler, symbol)
        self._air = Air(before_noise(channel), multipath, carrier_offset, shift, self.antennas)
        self._saturated = None
        if one_of("snr_from", snr_from, SNR_REFERENCES) == "saturation":
            self._saturated = self._air.chain.saturated_power
            if self._saturated is None:
                raise InputError("an SNR from saturation needs an amplifier in the channel")

        waveform = "ofdm" if isinstance(format, OfdmFormat) else "single-carrier"
        self.name = waveform + ("" if format.is_stock else f":{format.modem.name}:{format.code}")
        if self._has_fcs:
            self.name = f"wifi:{wifi.rate_of(format.mode)}"
        self.metrics = ("loss",)
        samples = format.samples(self.packet_bytes)
        self.batch = max(1, _BATCH_SAMPLES // self._air.slot(samples))
        self.ebn0_over_snr = samples / (8 * self.packet_bytes)
        self.setting = describe(
            self._air.chain,
            multipath,
            f"Doppler {doppler:g}" if doppler else "",
            f"{self.antennas} antennas" if self.antennas > 1 else "",
            f"level {level:g}" if level else "",
            "SNR from saturation" if self._saturated else "",
        )

    def run(
        self, snr_db: float, count: int, rng: np.random.Generator
    ) -> tuple[int, dict[str, Array]]:
        payloads = [rng.bytes(self.packet_bytes) for _ in range(count)]
        if self._has_fcs:
            payloads = [wifi.with_fcs(payload[:-CRC_BYTES]) for payload in payloads]
        bursts = Transmitter(self.format, level=self.level).bursts(payloads)
        streams = self.heard(np.array(bursts), snr_db, rng)
        receiver = Receiver(self.format, self.estimator, antennas=self.antennas)
        packets = receiver.process(streams) + receiver.flush()
        arrived, numbers = {(x.number, x.payload) for x in packets}, self.format.codec.numbers
        lost = sum((k % numbers, payload) not in arrived for k, payload in enumerate(payloads))
        return lost, {"loss": np.ones(lost)}

    def heard(self, bursts: Array, snr_db: float, rng: np.random.Generator) -> Array:
        """The transmitter's (bursts, samples) as the receiver gets them: (antennas, samples)."""
        if self.level is None and not isinstance(self.format.modem, TrainedTransmitter):
            bursts = bursts / rms(bursts)
        reference = self._saturated or output_power(self._air.chain, bursts)
        return AWGN(10 ** (-snr_db / 10))(self._air(bursts, reference**-0.5, rng), rng)

    def identity(self) -> object:
        # A burst depends on every setting of the format.
        burst = Transmitter(self.format, level=self.level).burst(bytes(self.packet_bytes))
        models = fingerprints(self.format.modem, self.estimator, *self._air.chain.stages)
        method = self.estimator if isinstance(self.estimator, str) else ""
        return (
            hashlib.sha256(burst.tobytes()).hexdigest(),
            models,
            method,
            self.setting,
            self.carrier_offset,
        )
