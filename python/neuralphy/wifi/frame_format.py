"""The preamble and the carriers of the frame."""

from typing import Any

import numpy as np

from neuralphy.errors import InputError, positive
from neuralphy.link.codec import Mode
from neuralphy.ofdm.frame_map import FrameMap, Preamble
from neuralphy.ofdm.layout import default_layout
from neuralphy.ofdm.waveform import OfdmFormat
from neuralphy.wifi.codec import WifiCodec
from neuralphy.wifi.rates import MODES, RATES, rate_of

SAMPLE_RATE = 20e6
_BANDWIDTHS = 20e6, 10e6, 5e6
# The signs on carriers -24 to 24 in steps of four, and on carriers -26 to 26.
_SHORT_TRAINING = "+-+--+0--++++"
_LONG_TRAINING = "++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++"


def _preamble() -> Preamble:
    """The training fields as four symbols, each with a prefix of 16 samples."""
    values = {"+": 1, "-": -1, "0": 0}
    short, long = np.zeros((2, 64), complex)
    short[8:57:4] = [values[sign] * (1 + 1j) * (13 / 6) ** 0.5 for sign in _SHORT_TRAINING]
    long[6:59] = [values[sign] for sign in _LONG_TRAINING]
    # The long field has one prefix of 32 samples, so its first symbol is 16 samples late.
    late = long * np.exp(-2j * np.pi * np.arange(-32, 32) * 16 / 64)
    words = np.array([short, short, late, long], np.complex64)
    return Preamble(words, 2, 16, (1,), settling_words=2, header_is_checked=False)


class FrameFormat(OfdmFormat):
    """The frame of 802.11a/g/p. A payload is the PSDU, which ends in its FCS; see `with_fcs`.

    `bandwidth` is 20, 10 or 5 MHz, in hertz, and is also the sample rate. `rate` is the
    transmitter's, in Mb/s at that bandwidth, and the lowest by default. A receiver reads them all.

    >>> FrameFormat(rate=36).samples(100), FrameFormat(rate=3, bandwidth=10e6).samples(14)
    (880, 880)
    """

    def __init__(self, rate: float | None = None, bandwidth: float = SAMPLE_RATE) -> None:
        if bandwidth not in _BANDWIDTHS:
            raise InputError(f"bandwidth must be 20e6, 10e6 or 5e6 Hz, not {bandwidth!r}")
        self.sample_rate = float(bandwidth)
        self.layout, self.preambles = default_layout(), (_preamble(),)
        self._map = FrameMap(self.layout, self.preambles[0], 1)
        mode = MODES[RATES[0]] if rate is None else self.mode_at(rate)
        super().__init__(WifiCodec(), MODES[6].modem, mode.modem, mode.code_name)

    def __reduce__(self) -> tuple[Any, ...]:
        """The codec knows a mode by its identity, so a copy must share the modes."""
        return FrameFormat, (rate_of(self.mode) * self.sample_rate / SAMPLE_RATE, self.sample_rate)

    def mode_at(self, rate: float) -> Mode:
        """The mode of a rate in Mb/s, for `Transmitter.mode` or `Transmitter.bursts`."""
        modes = {key * self.sample_rate / SAMPLE_RATE: mode for key, mode in MODES.items()}
        if positive("rate", rate) not in modes:
            choices = ", ".join(f"{choice:g}" for choice in modes)
            raise InputError(
                f"the rates at {self.sample_rate / 1e6:g} MHz are {choices} Mb/s, not {rate:g}"
            )
        return modes[rate]

    def frame_map(self, mode: Mode) -> FrameMap:
        return self._map
