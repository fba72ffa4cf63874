"""A simulated pair of USRPs: their analogue faults, and the stream rules of gr-uhd's blocks.

The rules are those of `work` and `tag_work` in usrp_sink_impl.cc and usrp_source_impl.cc.
"""

import time
from collections import deque
from dataclasses import dataclass

import numpy as np
import pmt
from gnuradio import uhd

from neuralphy.channels import IQImbalance
from neuralphy.channels.noise import complex_normal
from neuralphy.stock.runtime import WORK_DONE, Block

SAMPLES_A_PACKET = 2040
LOST_TAIL = 17
"""A B200 stops its interpolators on a burst's last sample, and these samples never leave."""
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


def through_cable(sink, attenuation_db=30, port="RX2"):
    """What a `UsrpSource` hears of `sink`, by the link budget of two B200s and their gains."""

    def hear(source):
        full_scale_sent_dbm = 10 - (89.75 - sink.gain)
        full_scale_heard_dbm = 5 - source.gain
        noise_dbm = -174 + 10 * np.log10(source.rate) + 8
        loss = attenuation_db + 50 * (source.antenna != port)
        gain = 10 ** ((full_scale_sent_dbm - loss - full_scale_heard_dbm) / 20)
        noise = np.hypot(10 ** ((noise_dbm - full_scale_heard_dbm) / 20), 3e-4)
        return Radios(gain=gain, noise=noise, dc=0.001)(sink.air())

    return hear


def cabled(monkeypatch, channel=lambda x: x, radios=None, noise=1e-3):
    """Put two running USRPs in gr-uhd's place. Each burst passes `channel`, and then `radios`."""
    radios, air = radios or Radios(clock_ppm=0, phase_step=0, noise=noise, dc=0), deque()

    def usrp_sink(arguments, stream, length_key):
        sink = UsrpSink(length_key)
        sink.on_burst = lambda burst: air.append(radios(channel(burst), len(sink.bursts)))
        sinks.append(sink)
        return sink

    sinks = []
    monkeypatch.setattr(uhd, "usrp_sink", usrp_sink)
    monkeypatch.setattr(uhd, "usrp_source", lambda *arguments: _LiveSource(air, noise))
    return sinks


class _Settings:
    """As UHD does, it moves most settings that it cannot meet to the nearest one, in silence."""

    frequency, oscillator, rate = 0.0, 0.0, 1e6
    clock, bandwidth = 100e6, 56e6
    fails_to_start = False

    def set_samp_rate(self, rate):
        if rate > 61.44e6:
            raise RuntimeError("ValueError: the master clock rate exceeds the maximum of 61.44 MHz")
        self.rate = self.clock / max(1, round(self.clock / rate))

    def get_samp_rate(self):
        return self.rate

    def get_clock_rate(self, board):
        return self.clock

    def get_bandwidth(self, channel):
        return self.bandwidth

    def get_freq_range(self, channel):
        return uhd.meta_range(70e6, 6e9)

    def set_center_freq(self, request, channel):
        self.frequency = self.get_freq_range(channel).clip(float(request))
        self.oscillator = getattr(request, "rf_freq", 0) or self.frequency

    def get_center_freq(self, channel):
        return self.frequency

    def get_gain_range(self, channel):
        return uhd.meta_range(0, self.most_gain)

    def set_gain(self, gain, channel):
        self.gain = self.get_gain_range(channel).clip(gain)

    def get_gain(self, channel):
        return self.gain

    def set_normalized_gain(self, share, channel):
        self.gain = self.most_gain * share

    def get_antennas(self, channel):
        return self.ports

    def set_antenna(self, antenna, channel):
        if antenna not in self.ports:
            raise RuntimeError(f"ValueError: Invalid antenna option: {antenna}")
        self.antenna = antenna

    def get_antenna(self, channel):
        return self.antenna

    def start(self):
        if self.fails_to_start:
            raise RuntimeError("IOError: the device does not answer")
        return super().start()


class UsrpSink(_Settings, Block):
    """Keeps each finished burst, and each fault by the letters that gr-uhd prints for it.

    With a length key, tx_sob and tx_eob are ignored; samples outside a burst are dropped ("tG"),
    and a length tag inside one cuts it short ("tP"). A burst that never ends underflows ("U").
    """

    # The gain is whatever the last program left.
    gain, most_gain, antenna, ports = 60.0, 89.75, "TX/RX", ("TX/RX",)

    def __init__(self, length_key="", lost_tail=LOST_TAIL):
        super().__init__("usrp_sink", [np.complex64], None)
        self.bursts, self.faults, self.lost_tail = [], [], lost_tail
        self._length_key, self.unfinished, self._left = length_key, [], 0

    def on_burst(self, burst):
        pass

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
                burst = np.concatenate(self.unfinished)
                burst[max(0, len(burst) - self.lost_tail) :] = 0
                self.bursts.append(burst)
                self.on_burst(burst)
                self.unfinished = []
        self.consume_each(count)
        return 0

    def stop(self):
        self.faults += ["U"] * bool(self.unfinished)
        return super().stop()


class UsrpSource(_Settings, Block):
    """Gives `samples`, one packet a call, but for `overflows`: (start, stop) ranges that are lost.

    `samples` has a row for each channel if there are several, or is a function of this source.
    The first sample, and the first after each overflow, has rx_time, rx_rate and rx_freq tags.
    An overflow is logged, which GNU Radio does on standard output.
    """

    gain, most_gain, antenna, ports = 0.0, 76.0, "RX2", ("TX/RX", "RX2")

    def __init__(self, samples, overflows=(), channels=1):
        super().__init__("usrp_source", None, [np.complex64] * channels)
        self._samples, self._overflows = samples, sorted(overflows)
        self._next, self._tag_now = 0, True

    def general_work(self, inputs, outputs):
        if callable(self._samples):
            self._samples = self._samples(self)
        samples = np.atleast_2d(self._samples)
        if self._overflows and self._next == self._overflows[0][0]:
            self._next, self._tag_now = self._overflows.pop(0)[1], True
            self.log.error("In the last 750 ms, 1 overflows occurred.")
        stop = self._overflows[0][0] if self._overflows else samples.shape[1]
        count = min(len(outputs[0]), SAMPLES_A_PACKET, stop - self._next)
        if count <= 0:
            return WORK_DONE
        for port, output in enumerate(outputs):
            if self._tag_now:
                self._tag(port)
            output[:count] = samples[port, self._next : self._next + count]
        self._next, self._tag_now = self._next + count, False
        return count

    def _tag(self, port):
        seconds, fraction = divmod(7.25 + self._next / self.rate, 1)
        now = pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(fraction))
        rate, frequency = pmt.from_double(self.rate), pmt.from_double(self.frequency)
        for key, value in ("rx_time", now), ("rx_rate", rate), ("rx_freq", frequency):
            self.add_item_tag(port, self.nitems_written(port), pmt.intern(key), value)


class _LiveSource(UsrpSource):
    """Gives each array that is put in `air`, and noise between them."""

    def __init__(self, air, noise):
        super().__init__(np.zeros(0))
        self._air, self._noise, self._rng = air, noise, np.random.default_rng(0)

    def general_work(self, inputs, outputs):
        if self._next == len(self._samples):
            time.sleep(0.005)
            idle = self._noise * complex_normal(self._rng, (SAMPLES_A_PACKET,))
            self._samples, self._next = self._air.popleft() if self._air else idle, 0
        return super().general_work(inputs, outputs)
