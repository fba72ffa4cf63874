"""A USRP through gr-uhd, as a sink and a source of samples."""

import contextlib
import math
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pmt
from gnuradio import gr, uhd

from neuralphy.arrays import Array
from neuralphy.blocks.base import WORK_DONE, Block
from neuralphy.blocks.outbox import Outbox
from neuralphy.errors import InputError
from neuralphy.radio.stream import CHUNK, POLL_SECONDS, Chunk, Sink, Source

_LENGTH_KEY = "packet_len"
_SILENCE_SECONDS = 10.0
_STALL_SECONDS = 60.0
# The device holds up to this many samples that gr-uhd already counts as sent.
_DEVICE_SAMPLES = 1 << 18


@dataclass(frozen=True)
class Tuning:
    """UHD's device arguments, hertz, samples a second, decibels, and an antenna's name."""

    arguments: str
    frequency: float
    rate: float
    gain: float | None = None
    antenna: str | None = None


@contextmanager
def usrp_sink(tuning: Tuning) -> Iterator[Sink]:
    """Transmit each call's samples as one burst. With no gain given, it is the lowest."""
    device = _open(uhd.usrp_sink, tuning, 0.0, _LENGTH_KEY)
    bursts = _BurstSource()
    with _running(bursts, device) as flowgraph:
        yield bursts.put
        bursts.put(None)
        gr.top_block_wait_unlocked(flowgraph._impl)  # `wait` would swallow Ctrl-C.
        time.sleep(min(2.0, _DEVICE_SAMPLES / tuning.rate))


@contextmanager
def usrp_source(tuning: Tuning) -> Iterator[Source]:
    """Receive. With no gain given, it is the middle of the range."""
    device = _open(uhd.usrp_source, tuning, 0.5)
    sink = _ChunkSink()
    with _running(device, sink):
        yield Source(sink.chunks(), True, device.get_samp_rate(), device.get_center_freq(0))


def _open(make: Callable[..., Any], tuning: Tuning, share_of_gain: float, *more: str) -> Any:
    """UHD moves a setting that it cannot meet to the nearest one. We refuse it instead."""
    try:
        device = make(tuning.arguments, uhd.stream_args(cpu_format="fc32", channels=[0]), *more)
    except RuntimeError as error:
        which = f" for the device arguments {tuning.arguments!r}" if tuning.arguments else ""
        raise InputError(
            f"no USRP could be opened{which}. Check its cable and power, and that "
            f"uhd_find_devices lists it. UHD said: {' '.join(str(error).split())}"
        ) from None
    device.set_normalized_gain(share_of_gain, 0)
    device.set_samp_rate(tuning.rate)
    if not math.isclose(device.get_samp_rate(), tuning.rate, rel_tol=1e-6):
        raise InputError(
            f"this USRP cannot run at {tuning.rate:.10g} samples/s; "
            f"the nearest rate is {device.get_samp_rate():.10g}"
        )
    _check_range("frequency", tuning.frequency, device.get_freq_range(0), "Hz")
    device.set_center_freq(tuning.frequency, 0)
    if tuning.antenna is not None:
        if tuning.antenna not in (antennas := device.get_antennas(0)):
            raise InputError(
                f"this USRP's antennas are {', '.join(antennas)}; not {tuning.antenna}"
            )
        device.set_antenna(tuning.antenna, 0)
    if tuning.gain is None:
        device.set_normalized_gain(share_of_gain, 0)  # The range may depend on the band.
    else:
        _check_range("gain", tuning.gain, device.get_gain_range(0), "dB")
        device.set_gain(tuning.gain, 0)
    return device


def _check_range(name: str, value: float, allowed: Any, unit: str) -> None:
    if not allowed.start() <= value <= allowed.stop():
        raise InputError(
            f"this USRP's {name} runs from {allowed.start():g} to {allowed.stop():g} {unit}, "
            f"which leaves out {value:g}"
        )


@contextmanager
def _running(*chain: Any) -> Iterator[Any]:
    flowgraph = gr.top_block()
    flowgraph.connect(*chain)
    flowgraph.start()
    try:
        yield flowgraph
    finally:
        flowgraph.stop()
        flowgraph.wait()


class _BurstSource(Block):
    """Gives out the bursts that are put in, each under a length tag, until it is given None."""

    def __init__(self) -> None:
        super().__init__("neuralphy_bursts", None, [np.complex64], output_items=4 * CHUNK)
        self._bursts: queue.Queue[Array | None] = queue.Queue(2)
        self._outbox = Outbox()

    def put(self, burst: Array | None) -> None:
        try:
            self._bursts.put(burst, timeout=_STALL_SECONDS)
        except queue.Full:
            raise InputError(f"the USRP has taken no burst for {_STALL_SECONDS:g} s") from None

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            try:
                burst = self._bursts.get(timeout=POLL_SECONDS)
            except queue.Empty:
                return 0
            if burst is None:
                return WORK_DONE
            length = pmt.from_long(len(burst))
            self.add_item_tag(0, self.nitems_written(0), pmt.intern(_LENGTH_KEY), length)
            self._outbox.add(burst)
        return self._outbox.drain(outputs[0])


class _ChunkSink(Block):
    """Hands samples to another thread. If that falls behind, the USRP overflows and says so."""

    def __init__(self) -> None:
        super().__init__("neuralphy_chunks", [np.complex64], None, input_items=4 * CHUNK)
        self._chunks: queue.Queue[Chunk] = queue.Queue(256)

    def chunks(self) -> Iterator[Chunk]:
        heard = time.monotonic()
        while time.monotonic() - heard < _SILENCE_SECONDS:
            try:
                yield self._take()
                heard = time.monotonic()
            except queue.Empty:
                yield Chunk(np.empty(0, np.complex64))
        raise InputError(f"the USRP has sent no samples for {_SILENCE_SECONDS:g} s")

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        read, count, began = self.nitems_read(0), min(len(inputs[0]), CHUNK), None
        for tag in self.get_tags_in_range(0, read, read + count, pmt.intern("rx_time")):
            if tag.offset == read:
                began = pmt.to_python(tag.value)
            else:
                count = min(count, tag.offset - read)
        with contextlib.suppress(queue.Full):
            self._chunks.put(Chunk(inputs[0][:count].copy(), began), timeout=POLL_SECONDS)
            self.consume_each(count)
        return 0

    def _take(self) -> Chunk:
        """All that waits, up to the next gap: gr-uhd hands over one small packet at a time."""
        first = self._chunks.get(timeout=POLL_SECONDS)
        pieces, count = [first.samples], len(first.samples)
        while count < CHUNK and not self._chunks.empty() and self._chunks.queue[0].time is None:
            pieces.append(self._chunks.get().samples)
            count += len(pieces[-1])
        return Chunk(np.concatenate(pieces), first.time)
