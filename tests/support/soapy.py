"""Simulated radios behind gr-soapy's blocks, after its {sink,source,block}_impl.cc.

Unlike a USRP, they leave their oscillator's DC in the samples, and do not tag an overflow.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from gnuradio import soapy
from scipy import signal

from support.usrp import Radios, UsrpSink, UsrpSource


@dataclass(frozen=True)
class Model:
    rates: list
    frequencies: tuple
    most_gain: float
    transmits: bool = True
    buffer: int = 1
    """The driver sends only whole buffers of this many samples."""
    mixer: float = 0
    """How far its digital mixer reaches, in Hz, if it has one."""
    widest: float = 28e6


MODELS = {
    "hackrf": Model([(n * 1e6, n * 1e6) for n in range(1, 21)], (1e6, 6e9), 61, buffer=1 << 17),
    "rtlsdr": Model([(225_001, 300e3), (900_001, 3.2e6)], (24e6, 1764e6), 49.6, transmits=False),
    "plutosdr": Model([(2_083_334, 61.44e6)], (325e6, 3.8e9), 89),
    "lime": Model([(100e3, 61.44e6)], (30e6, 3.8e9), 61, mixer=40e6, widest=130e6),
}


class _Settings:
    automatic_gain = True

    def open(self, device):
        if (model := MODELS.get(device.removeprefix("driver="))) is None:
            raise RuntimeError("SoapySDR::Device::make() no match")
        self.model = model

    def get_sample_rate_range(self, channel):
        return [soapy.range_t(*limits) for limits in self.model.rates]

    def set_sample_rate(self, channel, rate):
        if not any(low <= rate <= high for low, high in self.model.rates):
            raise ValueError(f"Unsupported sample rate ({rate})")
        self.rate = rate

    def get_sample_rate(self, channel):
        return self.rate

    def get_bandwidth_range(self, channel):
        return [soapy.range_t(200e3, self.model.widest)]

    def set_bandwidth(self, channel, bandwidth):
        self.bandwidth = bandwidth

    def list_frequencies(self, channel):
        return ["RF", "BB"] if self.model.mixer else ["RF"]

    def get_frequency_range(self, channel, part="RF"):
        limits = self.model.frequencies if part == "RF" else (-self.model.mixer, self.model.mixer)
        return [soapy.range_t(*limits)]

    def set_frequency(self, channel, *setting):
        self.parts = self.parts | dict([setting]) if len(setting) == 2 else {"RF": setting[0]}
        self.frequency = sum(self.parts.values())

    def get_frequency(self, channel, part=None):
        return self.parts[part] if part else self.frequency

    def get_gain_range(self, channel):
        return soapy.range_t(0, self.model.most_gain)

    def set_gain_mode(self, channel, automatic):
        self.automatic_gain = automatic

    def set_gain(self, channel, gain):
        if 0 <= gain <= self.model.most_gain:  # Otherwise gr-soapy only logs.
            self.gain = gain

    def list_antennas(self, channel):
        return list(self.ports)

    def set_antenna(self, channel, antenna):
        self.antenna = antenna


class SoapySink(_Settings, UsrpSink):
    def __init__(self, device, *rest):
        super().__init__(lost_tail=0)
        self.open(device)
        if not self.model.transmits:
            raise ValueError("Unsupported number of channels. Only  0 channels available.")

    def set_length_tag_name(self, key):
        self._length_key, self._left = key, 12_345  # gr-soapy leaves this count uninitialised.

    def stop(self):
        running, self.unfinished = self.unfinished, []  # A stream need not be bursts.
        self.bursts += running
        return super().stop()

    def air(self):
        sent = np.concatenate(self.bursts)
        return sent[: len(sent) - len(sent) % self.model.buffer]


class SoapySource(_Settings, UsrpSource):
    """Hears `sink` at its own rate and frequency, in 8 bits, with DC 11 dB above the signal."""

    def __init__(self, device, sink, overflows=()):
        super().__init__(lambda _: self._hear(sink), overflows)
        self.open(device)

    def _hear(self, sink):
        x, ratio = sink.air(), Fraction(self.rate / sink.rate).limit_denominator(100)
        x = x * np.exp(
            2j * np.pi * (sink.frequency - self.frequency) / sink.rate * np.arange(len(x))
        )
        x = signal.resample_poly(x, ratio.numerator, ratio.denominator)
        return Radios(gain=0.4, bits=8, dc=0.28, carrier_offset=0.005, noise=3e-3)(x)

    def _tag(self, port):
        pass
