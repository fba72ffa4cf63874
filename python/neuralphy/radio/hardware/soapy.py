"""A HackRF, Pluto, LimeSDR, bladeRF, RTL-SDR or other radio, through gr-soapy."""

import math
from collections.abc import Sequence
from typing import Any

from gnuradio import soapy

from neuralphy.errors import InputError
from neuralphy.radio.hardware.device import Device, Range, Sampling, oscillator, within

_OVERSAMPLING = 2.4  # Enough for a link beside the oscillator. At 1 MS/s it suits an RTL-SDR.
_FASTEST_OVERSAMPLED = 12e6  # More would strain USB 2 and the host.
# A driver holds a burst's end back until its buffer is full. A HackRF's is this long.
_DRIVER_BUFFER, _LEAST_PADDING = 1 << 17, 1 << 15


class SoapyDevice(Device):
    """The radio runs faster than the link and beside it, and the host tunes and resamples."""

    name, finder = "SoapySDR radio", "SoapySDRUtil --find"

    def open(self) -> Any:
        make = soapy.sink if self.transmit else soapy.source
        # The sink is not given `set_length_tag_name`. Its count of a burst's remaining samples
        # starts uninitialised, so with length tags it drops the first burst on some runs.
        return make(self.arguments, "fc32", len(self.channels), "", "", [""], [""])

    def padding(self, count: int) -> int:
        return _LEAST_PADDING + -(count + _LEAST_PADDING) % _DRIVER_BUFFER

    def tune(self, rate: float, frequency: float) -> Sampling:
        with self.setting(f"rate {rate:.10g}"):
            actual = self._set_rate(rate)
        with self.setting(f"frequency {frequency:.10g}"):
            ranges = [_range(each) for each in self.block.get_frequency_range(0)]
            self.check("frequency", frequency, ranges, "Hz")
            has_room = actual >= 0.99 * _OVERSAMPLING * rate
            centre = oscillator(frequency, rate, ranges) if has_room else frequency
            for channel in self.channels:
                self.block.set_frequency(channel, centre)
                if not has_room:
                    self._shift_in_radio(channel, rate, frequency)
            return Sampling(actual, self.block.get_frequency(0))

    def gain_range(self) -> Range:
        return _range(self.block.get_gain_range(0))

    def set_gain(self, channel: int, gain: float) -> None:
        self.block.set_gain_mode(channel, False)  # Automatic gain would change within a frame.
        self.block.set_gain(channel, gain)

    def antennas(self) -> Sequence[str]:
        return self.block.list_antennas(0)

    def set_antenna(self, channel: int, antenna: str) -> None:
        self.block.set_antenna(channel, antenna)

    def _shift_in_radio(self, channel: int, rate: float, frequency: float) -> None:
        """Tune beside a link that fills the samples, if the radio has a digital mixer."""
        if not {"RF", "BB"} <= set(self.block.list_frequencies(channel)):
            return
        analogue, digital = (
            [_range(each) for each in self.block.get_frequency_range(channel, part)]
            for part in ("RF", "BB")
        )
        bandwidth = _least(self.block.get_bandwidth_range(channel), _OVERSAMPLING * rate)
        if bandwidth and within(rate, digital):  # The link's far edge is one link rate away.
            self.block.set_bandwidth(channel, bandwidth)
            self.block.set_frequency(channel, "RF", oscillator(frequency, rate, analogue))
            rest = frequency - self.block.get_frequency(channel, "RF")
            self.block.set_frequency(channel, "BB", rest)

    def _set_rate(self, link_rate: float) -> float:
        rates = self.block.get_sample_rate_range(0)
        chosen = _least(rates, _OVERSAMPLING * link_rate)
        if chosen is None or chosen > _FASTEST_OVERSAMPLED:
            chosen = _least(rates, link_rate)
        if chosen is None:
            fastest = max((each.maximum() for each in rates), default=0)
            raise InputError(
                f"this {self.name} cannot run at {link_rate:.10g} samples/s; "
                f"its highest rate is {fastest:.10g}"
            )
        for channel in self.channels:
            self.block.set_sample_rate(channel, chosen)
            if bandwidth := _least(self.block.get_bandwidth_range(channel), chosen):
                self.block.set_bandwidth(channel, bandwidth)
        # A synthesiser's rounding is a clock error like any other, and no cause to resample.
        actual = self.block.get_sample_rate(0)
        return chosen if math.isclose(actual, chosen, rel_tol=1e-6) else actual


def _range(allowed: Any) -> Range:
    return allowed.minimum(), allowed.maximum()


def _least(ranges: Sequence[Any], wanted: float) -> float | None:
    """The least value of at least `wanted` in any of SoapySDR's ranges, which may have steps."""
    values = []
    for each in ranges:
        low, high, step = each.minimum(), each.maximum(), each.step()
        above = max(0.0, wanted - low)
        if (value := low + (math.ceil(above / step) * step if step else above)) <= high:
            values.append(value)
    return min(values, default=None)
