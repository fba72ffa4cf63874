"""A radio's block in a running flowgraph, as a sink or a source of samples."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.radio.hardware.device import LENGTH_KEY, Device
from neuralphy.radio.resampling import Mixer, Resampler, resampled
from neuralphy.radio.stream import CHUNK, DEFAULT_RATE, POLL_SECONDS, Chunk, Sink, Source, Tuning
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import WORK_DONE, Block

START_SECONDS = 10.0
SILENCE_SECONDS = 10.0
_STALL_SECONDS = 60.0
_STOP_SECONDS = 2.0
# The device holds up to this many samples that its block already counts as sent.
_DEVICE_SAMPLES = 1 << 18
_QUEUED_SAMPLES = 1 << 24


@contextmanager
def radio_sink(device: Device, tuning: Tuning) -> Iterator[Sink]:
    """Transmit each call's samples as one burst, at the link's rate and frequency."""
    radio, rate = device.sampling, tuning.rate or DEFAULT_RATE
    resampler = None if radio.rate == rate else Resampler(radio.rate / rate)
    mixer = Mixer(((tuning.frequency or 0) - radio.frequency) / radio.rate)
    bursts = _BurstSource(radio.rate)

    def send(samples: Array) -> None:
        count = 0
        pieces = resampled([Chunk(samples)], resampler) if resampler else iter([Chunk(samples)])
        if resampler and device.has_bursts:
            pieces = iter([Chunk(np.concatenate([piece.samples for piece in pieces]))])
        for piece in pieces:
            # A driver may wrap what passes full scale.
            bursts.put(mixer(piece.samples).view(np.float32).clip(-1, 1).view(np.complex64))
            count += piece.count
        if zeros := device.padding(count):
            bursts.put(np.zeros(zeros, np.complex64))

    with _running(device, [(bursts, device.block)]) as wait:
        yield send
        bursts.put(None)
        if not _ends(wait, bursts.patience):
            raise InputError(f"the {device.name} has stopped taking samples")
        time.sleep(min(2.0, _DEVICE_SAMPLES / radio.rate))


@contextmanager
def radio_source(device: Device) -> Iterator[Source]:
    """The samples as the radio gives them, at its own rate and frequency."""
    radio, sink = device.sampling, _ChunkSink(len(device.channels))
    with _running(device, [((device.block, port), (sink, port)) for port in device.channels]):
        chunks, antennas = sink.chunks(device.name), len(device.channels)
        yield Source(chunks, True, radio.rate, radio.frequency, antennas, settings=device.settings)


@contextmanager
def _running(device: Device, wires: list[tuple[Any, Any]]) -> Iterator[Callable[[], None]]:
    """Run a flowgraph, and give the function that waits for its end."""
    flowgraph = gr.top_block()
    for wire in wires:
        flowgraph.connect(*wire)

    def wait() -> None:
        gr.top_block_wait_unlocked(flowgraph._impl)

    # If a block's `start` throws, the scheduler logs that, and waits for the block for ever.
    with device.setting("start"):
        if not _ends(flowgraph.start, START_SECONDS):
            raise InputError(
                f"the {device.name} did not start streaming; its driver's message is above"
            )
    try:
        yield wait
    finally:
        flowgraph.stop()
        _ends(wait, _STOP_SECONDS)


def _ends(call: Callable[[], None], seconds: float) -> bool:
    """Whether a call into GNU Radio returns in time. It runs apart, so that signals are heard."""
    outcome: queue.Queue[Exception | None] = queue.Queue()

    def run() -> None:
        try:
            call()
            outcome.put(None)
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        error = outcome.get(timeout=seconds)
    except queue.Empty:
        return False
    if error:
        raise error
    return True


class _BurstSource(Block):
    """Gives out the bursts that are put in, each under a length tag, until it is given None."""

    def __init__(self, rate: float) -> None:
        super().__init__("neuralphy_bursts", None, [np.complex64], output_items=4 * CHUNK)
        self._bursts: queue.Queue[Array | None] = queue.Queue(2)
        self._outbox, self._sample_rate = Outbox(), rate
        self.patience = _STALL_SECONDS
        """Seconds in which a working radio sends all that may be waiting."""

    def put(self, burst: Array | None) -> None:
        if burst is not None:
            waiting = 3 * len(burst) + 4 * CHUNK
            self.patience = max(self.patience, _STALL_SECONDS + waiting / self._sample_rate)
        try:
            self._bursts.put(burst, timeout=self.patience)
        except queue.Full:
            raise InputError(f"the radio has taken no burst for {self.patience:.0f} s") from None

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            try:
                burst = self._bursts.get(timeout=POLL_SECONDS)
            except queue.Empty:
                return 0
            if burst is None:
                return WORK_DONE
            length = pmt.from_long(len(burst))
            self.add_item_tag(0, self.nitems_written(0), pmt.intern(LENGTH_KEY), length)
            self._outbox.add(burst)
        return self._outbox.drain(outputs[0])


class _ChunkSink(Block):
    """Hands samples to another thread. If that falls behind, the radio overflows and says so."""

    def __init__(self, antennas: int) -> None:
        super().__init__("neuralphy_chunks", [np.complex64] * antennas, None, input_items=4 * CHUNK)
        self._antennas = antennas
        self._chunks: queue.SimpleQueue[Chunk] = queue.SimpleQueue()
        self._next: Chunk | None = None
        self._given = self._taken = 0

    def chunks(self, name: str) -> Iterator[Chunk]:
        idle = 0
        while idle * POLL_SECONDS < SILENCE_SECONDS:
            chunk = self._take()
            idle = 0 if chunk.count else idle + 1
            yield chunk
        raise InputError(f"the {name} has sent no samples for {SILENCE_SECONDS:g} s")

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if (self._given - self._taken) * self._antennas > _QUEUED_SAMPLES:
            time.sleep(POLL_SECONDS / 10)
            return 0
        read, count, began = self.nitems_read(0), min(CHUNK, *map(len, inputs)), None
        for tag in self.get_tags_in_range(0, read, read + count, pmt.intern("rx_time")):
            if tag.offset == read:
                began = pmt.to_python(tag.value)
            else:
                count = min(count, tag.offset - read)
        samples = np.stack([items[:count] for items in inputs])
        self._chunks.put(Chunk(samples if self._antennas > 1 else samples[0], began))
        self._given += count
        self.consume_each(count)
        return 0

    def _take(self) -> Chunk:
        """All that waits, up to the next gap: a driver hands over one small packet at a time."""
        pieces, count = list[Chunk](), 0
        with contextlib.suppress(queue.Empty):
            while count < 4 * CHUNK:
                self._next = self._next or self._chunks.get(not pieces, POLL_SECONDS)
                if pieces and self._next.time:
                    break
                pieces.append(self._next)
                count, self._next = count + self._next.count, None
        self._taken += count
        if not pieces:
            return Chunk.idle(self._antennas)
        return Chunk(np.concatenate([each.samples for each in pieces], axis=-1), pieces[0].time)
