"""A USRP, through gr-uhd."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gnuradio import uhd

from neuralphy.errors import InputError
from neuralphy.radio.hardware.device import LENGTH_KEY, Device, Range, Sampling, oscillator

_SLOWEST_DEFAULT_CLOCK = 16e6  # A B210's, with two channels. Other models' are faster.
_CLOCKS_A_SAMPLE = 3  # With fewer, a link beside the oscillator is outside the radio's filters.
_BAND_A_SAMPLE = 2  # The far edge of such a link is one link rate from the oscillator.
_RATE_MARGINS = 1.1, 1.25, 1.5  # UHD takes the nearest rate, which may be below the one asked for.


class UsrpDevice(Device):
    """The USRP's own converters resample, and bring the link back from beside the oscillator."""

    name, finder = "USRP", "uhd_find_devices"
    has_bursts = True

    def open(self) -> Any:
        stream = uhd.stream_args(cpu_format="fc32", channels=list(self.channels))
        if self.transmit:
            return uhd.usrp_sink(self.arguments, stream, LENGTH_KEY)
        return uhd.usrp_source(self.arguments, stream)

    def tune(self, rate: float, frequency: float) -> Sampling:
        with self.setting(f"rate {rate:.10g}"):
            actual = self._set_rate(rate)
        with self.setting(f"frequency {frequency:.10g}"):
            ranges = [_range(self.block.get_freq_range(0))]
            self.check("frequency", frequency, ranges, "Hz")
            offset = oscillator(frequency, rate, ranges) - frequency if self._has_room(rate) else 0
            for channel in self.channels:
                self.block.set_center_freq(uhd.tune_request(frequency, offset), channel)
            return Sampling(actual, frequency)

    def gain_range(self) -> Range:
        return _range(self.block.get_gain_range(0))

    def set_gain(self, channel: int, gain: float) -> None:
        self.block.set_gain(gain, channel)

    def antennas(self) -> Sequence[str]:
        return self.block.get_antennas(0)

    def set_antenna(self, channel: int, antenna: str) -> None:
        self.block.set_antenna(antenna, channel)

    def _set_rate(self, rate: float) -> float:
        """The link's rate or, if the user has chosen a clock that it does not divide, one above."""
        self.block.set_samp_rate(rate)
        actual: float = self.block.get_samp_rate()
        if math.isclose(actual, rate, rel_tol=1e-6):
            return rate
        if self._chosen_clock is None:
            raise InputError(
                f"this USRP cannot run at {rate:.10g} samples/s; the nearest rate is "
                f"{actual:.10g}. Use that --rate at both ends, or name one of the radio's clocks, "
                "as in usrp:master_clock_rate=200e6 on an N320 or 250e6 on an X410. If the rate "
                "does not divide the clock that you name, the host resamples"
            )
        for margin in _RATE_MARGINS:
            if actual < rate:
                self.block.set_samp_rate(margin * rate)
                actual = self.block.get_samp_rate()
        if actual < rate:
            raise InputError(
                f"this USRP cannot run at {rate:.10g} samples/s; with this master_clock_rate "
                f"its highest rate is {actual:.10g}"
            )
        return actual

    @property
    def _chosen_clock(self) -> float | None:
        chosen = re.search(r"master_clock_rate\s*=\s*([\d.eE+]+)", self.arguments)
        return float(chosen[1]) if chosen else None

    def _has_room(self, rate: float) -> bool:
        """Whether a link beside the oscillator is within the radio's digital and analogue band."""
        if _CLOCKS_A_SAMPLE * rate <= min(self._chosen_clock or math.inf, _SLOWEST_DEFAULT_CLOCK):
            return True
        with suppress(RuntimeError, AttributeError):  # Not every radio tells.
            clock, band = self.block.get_clock_rate(0), self.block.get_bandwidth(0)
            return bool(clock >= _CLOCKS_A_SAMPLE * rate and band >= _BAND_A_SAMPLE * rate)
        return False


def _range(allowed: Any) -> Range:
    return allowed.start(), allowed.stop()
