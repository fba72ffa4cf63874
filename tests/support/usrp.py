"""A simulated pair of USRPs: their analogue faults, and the stream rules of gr-uhd's blocks.

The rules are those of `work` and `tag_work` in usrp_sink_impl.cc and usrp_source_impl.cc.
"""

from dataclasses import dataclass

import numpy as np
import pmt
from gnuradio import uhd

from neuralphy.blocks.base import WORK_DONE, Block
from neuralphy.channels import IQImbalance
from neuralphy.channels.noise import complex_normal

SAMPLES_A_PACKET = 2040
USUAL_IMBALANCE = IQImbalance(db=0.2, degrees=1.5)


@dataclass(frozen=True)
class Radios:
    """What lies between the samples that one host sends and those that another receives."""

    gain: float = 0.5
    """From converter to converter. Above 1.5 or so, the receiver's clips."""
    noise: float = 1e-3
    """RMS, against a full scale of 1."""
    bits: int = 12
    dc: complex = 0.01 - 0.02j
    leakage: complex = 0.002j
    imbalance: IQImbalance = USUAL_IMBALANCE
    carrier_offset: float = 0.02
    """Cycles a sample: 20 kHz at 1 MS/s."""
    clock_ppm: float = 40
    phase_step: float = 1e-3
    """The deviation of the oscillators' random walk, in radians a sample."""

    def __call__(self, sent, seed=0):
        rng = np.random.default_rng(seed)
        x = self.imbalance(self._convert(sent), rng) + self.leakage * (sent != 0)
        x = _resample(np.pad(x, 1000), 1 + self.clock_ppm * 1e-6, rng.random())
        steps = 2 * np.pi * self.carrier_offset + self.phase_step * rng.standard_normal(len(x))
        x = self.gain * x * np.exp(1j * steps.cumsum()) + self.noise * complex_normal(rng, x.shape)
        return self._convert(self.imbalance(x, rng) + self.dc)

    def _convert(self, x):
        scale = 2 ** (self.bits - 1)
        steps = np.clip(np.rint(x.astype(np.complex64).view(np.float32) * scale), -scale, scale - 1)
        return (steps / scale).view(np.complex64)


def _resample(x, step, start, taps=12):
    """x at start, start + step, ..., by a windowed sinc in 1,024 phases."""
    times = np.arange(taps + start, len(x) - taps - 1, step)
    whole = times.astype(int)
    phases = np.rint((times - whole) * 1024).astype(int)
    y = np.zeros(len(times), np.complex64)
    for tap in range(1 - taps, taps + 1):
        distances = tap - np.arange(1025) / 1024
        kernel = np.sinc(distances) * np.cos(np.pi * distances / (2 * taps)) ** 2
        y += x[whole + tap] * kernel.astype(np.float32)[phases]
    return y


class _Settings:
    """As UHD does, it moves a setting that it cannot meet to the nearest one, in silence."""

    gain, antenna, frequency, rate = 60.0, "TX/RX", 0.0, 1e6

    def set_samp_rate(self, rate):
        self.rate = 100e6 / max(1, round(100e6 / rate))

    def get_samp_rate(self):
        return self.rate

    def get_freq_range(self, channel):
        return uhd.meta_range(70e6, 6e9)

    def set_center_freq(self, frequency, channel):
        self.frequency = self.get_freq_range(channel).clip(float(frequency))

    def get_center_freq(self, channel):
        return self.frequency

    def get_gain_range(self, channel):
        return uhd.meta_range(-10, 80)

    def set_gain(self, gain, channel):
        self.gain = self.get_gain_range(channel).clip(gain)

    def set_normalized_gain(self, share, channel):
        self.gain = -10 + 90 * share

    def get_antennas(self, channel):
        return ["TX/RX", "RX2"]

    def set_antenna(self, antenna, channel):
        self.antenna = antenna


class UsrpSink(Block, _Settings):
    """Keeps each finished burst, and each fault by the letters that gr-uhd prints for it.

    With a length key, tx_sob and tx_eob are ignored; samples outside a burst are dropped ("tG"),
    and a length tag inside one cuts it short ("tP"). A burst that never ends underflows ("U").
    """

    def __init__(self, length_key=""):
        super().__init__("usrp_sink", [np.complex64], None)
        self.bursts, self.faults = [], []
        self._length_key, self.unfinished, self._left = length_key, [], 0

    def air(self, idle=300):
        return np.concatenate([np.pad(burst, (0, idle)) for burst in self.bursts])

    def general_work(self, inputs, outputs):
        first, count, ends = self.nitems_read(0), len(inputs[0]), False
        for tag in sorted(self.get_tags_in_window(0, 0, count), key=lambda tag: tag.offset):
            key, place = str(tag.key), tag.offset - first
            if place >= count:
                break
            if key in ("tx_time", self._length_key or "tx_sob") and place:
                count = place
            elif key == self._length_key:
                self.faults += ["tP"] * bool(self._left)
                self._left = pmt.to_long(tag.value)
            elif key == "tx_eob" and not self._length_key:
                count, ends = place + 1, pmt.to_bool(tag.value)
        if self._length_key and not self._left:
            self.faults.append("tG")
        else:
            if self._length_key:
                count = min(count, self._left)
                self._left -= count
                ends = not self._left
            self.unfinished.append(inputs[0][:count].copy())
            if ends:
                self.bursts.append(np.concatenate(self.unfinished))
                self.unfinished = []
        self.consume_each(count)
        return 0

    def stop(self):
        self.faults += ["U"] * bool(self.unfinished)
        return super().stop()


class UsrpSource(Block, _Settings):
    """Gives `samples`, one packet a call, but for `overflows`: (start, stop) ranges that are lost.

    The first sample, and the first after each overflow, has rx_time, rx_rate and rx_freq tags.
    """

    def __init__(self, samples, overflows=()):
        super().__init__("usrp_source", None, [np.complex64])
        self._samples, self._overflows = samples, sorted(overflows)
        self._next, self._tag_now = 0, True

    def general_work(self, inputs, outputs):
        if self._overflows and self._next == self._overflows[0][0]:
            self._next, self._tag_now = self._overflows.pop(0)[1], True
        stop = self._overflows[0][0] if self._overflows else len(self._samples)
        count = min(len(outputs[0]), SAMPLES_A_PACKET, stop - self._next)
        if count <= 0:
            return WORK_DONE
        if self._tag_now:
            seconds, fraction = divmod(7.25 + self._next / self.rate, 1)
            time = pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(fraction))
            rate, frequency = pmt.from_double(self.rate), pmt.from_double(self.frequency)
            for key, value in ("rx_time", time), ("rx_rate", rate), ("rx_freq", frequency):
                self.add_item_tag(0, self.nitems_written(0), pmt.intern(key), value)
        outputs[0][:count] = self._samples[self._next : self._next + count]
        self._next, self._tag_now = self._next + count, False
        return count
