"""Link L, and running receivers on it. Stock's speed there is the yardstick of every waveform."""

import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import blocks, digital, gr
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.channels.multipath import Multipath
from neuralphy.channels.noise import complex_normal
from neuralphy.evaluate.threshold import crossing
from neuralphy.link import Format, Receiver, Transmitter
from neuralphy.ofdm import FrameFormat

LINK_L = {"bps_payload": 2}
SIZE, IDLE, OFFSET = 96, 500, 0.002
TDL_A = Multipath(["TDL-A"], sample_rate=20e6, spread_ns=(100, 100), offset=(0, 0))


class Link:
    """Bursts with idle samples between them, a carrier offset and noise; and fading if asked."""

    def __init__(self, bursts: Array, fading: bool = False) -> None:
        rng = np.random.default_rng(1)
        self.count, self._power = len(bursts), np.mean(np.abs(bursts) ** 2)
        rows = np.pad(bursts, [(0, 0), (IDLE // 2, IDLE // 2)])
        if fading:
            responses = fft.ifftshift(TDL_A.responses(rows.shape[1], len(rows), rng), axes=1)
            rows = fft.ifft(fft.fft(rows) * responses)
        # Stock needs samples after the last frame to deliver it.
        signal = np.pad(rows.reshape(-1), (0, 4000))
        self._signal = (signal * np.exp(2j * np.pi * OFFSET * np.arange(len(signal)))).astype("c8")
        self._noise = complex_normal(rng, signal.shape).astype("c8")

    def at(self, snr_db: float) -> Array:
        return self._signal + self._noise * np.float32((self._power * 10 ** (-snr_db / 10)) ** 0.5)

    def loss(self, delivered: Callable[[Array], int], snr_db: float) -> float:
        return 1 - delivered(self.at(snr_db)) / self.count

    def snr_needed(self, delivered: Callable[[Array], int], guess: float, step: float) -> float:
        """Where the loss passes 10%, between two measured points that are `step` dB apart."""
        return crossing(lambda snr_db: self.loss(delivered, snr_db), self.count, guess, step)


def run(*chain: Any) -> float:
    """The seconds that a chain of blocks takes. Stock can freeze, and then takes for ever."""
    flowgraph = gr.top_block()
    flowgraph.connect(*chain)
    start = time.perf_counter()
    flowgraph.start()
    waiter = threading.Thread(target=gr.top_block_wait_unlocked, args=[flowgraph._impl])
    waiter.start()
    progress = -1
    while waiter.is_alive():
        if progress == (progress := chain[0].nitems_written(0) + chain[-1].nitems_read(0)):
            flowgraph.stop()
            waiter.join()
            return np.inf
        waiter.join(2)
    return time.perf_counter() - start


def packet_source(count: int, size: int) -> tuple[Any, Any]:
    data = np.random.default_rng(0).bytes(count * size)
    tagger = blocks.stream_to_tagged_stream(1, 1, size, "packet_length")
    return blocks.vector_source_b(list(data)), tagger


def our_bursts(format: Format, count: int, size: int) -> Array:
    rng = np.random.default_rng(0)
    return np.array(Transmitter(format).bursts(rng.bytes(size) for _ in range(count)))


def receive(block: Any, samples: Array) -> tuple[int, float]:
    """The bytes that a receiver delivers in a flowgraph, and the seconds that it takes."""
    with tempfile.NamedTemporaryFile() as file:
        samples.tofile(file.name)
        sink = blocks.vector_sink_b()
        seconds = run(blocks.file_source(gr.sizeof_gr_complex, file.name), block, sink)
    return len(sink.data()), seconds


def by_object(format: Format, samples: Array, **options: Any) -> int:
    return len(Receiver(format, **options).process(samples))


def traffic(format: Format, size: int, snr_db: float) -> Array:
    """About six million samples of packets of one size."""
    return Link(our_bursts(format, 6_000_000 // (format.samples(size) + IDLE), size)).at(snr_db)


def samples_rate(make: Callable[[], Any], samples: Array) -> float:
    """The million samples/s of the receiving block that `make` gives."""
    return len(samples) / min(receive(make(), samples)[1] for _ in range(3)) / 1e6


def stock_rate_on_link_l() -> float:
    samples = traffic(FrameFormat(**LINK_L), SIZE, 25)
    return samples_rate(lambda: digital.ofdm_rx(**LINK_L), samples)
