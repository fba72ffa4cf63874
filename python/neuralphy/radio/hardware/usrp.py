"""A USRP, through gr-uhd."""

import math
import re
from collections.abc import Sequence
from typing import Any

from gnuradio import uhd

from neuralphy.errors import InputError
from neuralphy.radio.hardware.device import LENGTH_KEY, Device, Range, Sampling, oscillator

_SLOWEST_DEFAULT_CLOCK = 16e6  # A B210's, with two channels. Other models' are faster.
_CLOCKS_A_SAMPLE = 3  # With fewer, a link beside the oscillator is outside the radio's filters.
_FASTEST_OFFSET_RATE = 10e6  # Past this it would be outside a 40 MHz daughterboard's.


class UsrpDevice(Device):
    """The USRP's own converters resample, and bring the link back from beside the oscillator."""

    name, finder = "USRP", "uhd_find_devices"

    def open(self) -> Any:
        stream = uhd.stream_args(cpu_format="fc32", channels=list(self.channels))
        if self.transmit:
            return uhd.usrp_sink(self.arguments, stream, LENGTH_KEY)
        return uhd.usrp_source(self.arguments, stream)

    def tune(self, rate: float, frequency: float) -> Sampling:
        with self.setting(f"rate {rate:.10g}"):
            self.block.set_samp_rate(rate)
            nearest = self.block.get_samp_rate()
        if not math.isclose(nearest, rate, rel_tol=1e-6):
            raise InputError(
                f"this USRP cannot run at {rate:.10g} samples/s; the nearest rate is "
                f"{nearest:.10g}. Use that --rate at both ends, or a clock that the rate divides, "
                "as in usrp:master_clock_rate=200e6 on an N320 or 250e6 on an X410"
            )
        with self.setting(f"frequency {frequency:.10g}"):
            ranges = [_range(self.block.get_freq_range(0))]
            self.check("frequency", frequency, ranges, "Hz")
            offset = oscillator(frequency, rate, ranges) - frequency if self._has_room(rate) else 0
            for channel in self.channels:
                self.block.set_center_freq(uhd.tune_request(frequency, offset), channel)
            return Sampling(rate, frequency)

    def gain_range(self) -> Range:
        return _range(self.block.get_gain_range(0))

    def set_gain(self, channel: int, gain: float) -> None:
        self.block.set_gain(gain, channel)

    def antennas(self) -> Sequence[str]:
        return self.block.get_antennas(0)

    def set_antenna(self, channel: int, antenna: str) -> None:
        self.block.set_antenna(antenna, channel)

    def _has_room(self, rate: float) -> bool:
        chosen = re.search(r"master_clock_rate\s*=\s*([\d.eE+]+)", self.arguments)
        clock = float(chosen[1]) if chosen else _SLOWEST_DEFAULT_CLOCK
        return rate <= min(clock / _CLOCKS_A_SAMPLE, _FASTEST_OFFSET_RATE)


def _range(allowed: Any) -> Range:
    return allowed.start(), allowed.stop()
