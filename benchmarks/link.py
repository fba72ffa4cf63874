"""The packet radio beside digital.ofdm_tx and ofdm_rx. See docs/benchmarks/link.md."""

import functools
import itertools
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import pmt
from gnuradio import blocks, digital, gr
from gnuradio.digital import ofdm_txrx
from scipy import fft

import neuralphy.blocks
from harness import Report, main
from neuralphy.arrays import Array
from neuralphy.channels.multipath import Multipath
from neuralphy.channels.noise import complex_normal
from neuralphy.ofdm import FrameFormat, Receiver, Transmitter

LINK_L = {"bps_payload": 2}
SIZE, IDLE, OFFSET, LOSS = 96, 500, 0.002, 0.1
TDL_A = Multipath(["TDL-A"], sample_rate=20e6, spread_ns=(100, 100), offset=(0, 0))
THRESHOLDS = 0.5, 0.6, 0.7, 0.8, 0.9
ALPHAS = 0.1, 0.5, 0.7, 0.8, 0.9, 1.0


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
        snr, loss = guess, self.loss(delivered, guess)
        step = step if loss > LOSS else -step
        while ((beyond := self.loss(delivered, snr + step)) > LOSS) == (loss > LOSS):
            snr, loss = snr + step, beyond
            if snr > 50:
                return np.inf
        floor = 0.5 / self.count
        return snr + step * np.log(max(loss, floor) / LOSS) / np.log(
            max(loss, floor) / max(beyond, floor)
        )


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


def stock_bursts(count: int) -> Array:
    with tempfile.NamedTemporaryFile() as file:
        sink = blocks.file_sink(gr.sizeof_gr_complex, file.name)
        run(*packet_source(count, SIZE), digital.ofdm_tx(**LINK_L), sink)
        sink.close()
        return np.fromfile(file.name, np.complex64).reshape(count, -1)


def our_bursts(format: FrameFormat, count: int, size: int) -> Array:
    rng = np.random.default_rng(0)
    return np.array(Transmitter(format).bursts(rng.bytes(size) for _ in range(count)))


def receive(block: Any, samples: Array) -> tuple[int, float]:
    """The bytes that a receiver delivers in a flowgraph, and the seconds that it takes."""
    with tempfile.NamedTemporaryFile() as file:
        samples.tofile(file.name)
        sink = blocks.vector_sink_b()
        seconds = run(blocks.file_source(gr.sizeof_gr_complex, file.name), block, sink)
    return len(sink.data()), seconds


def by_stock(samples: Array, threshold: float = 0.9, alpha: float = 0.1) -> int:
    """`digital.ofdm_rx` hides its threshold and its equaliser's α, so they are slipped in."""
    parts = ofdm_txrx.digital
    sync, equaliser = parts.ofdm_sync_sc_cfb, parts.ofdm_equalizer_simpledfe
    with mock.patch.multiple(
        parts,
        ofdm_sync_sc_cfb=lambda *sizes: sync(*sizes, False, threshold),
        ofdm_equalizer_simpledfe=lambda *grid, **rest: equaliser(*grid, **rest | {"alpha": alpha}),
    ):
        block = digital.ofdm_rx(**LINK_L)
    return receive(block, samples)[0] // SIZE


def by_ours(samples: Array, estimator: str = "auto") -> int:
    return receive(neuralphy.blocks.ofdm_rx(**LINK_L, estimator=estimator), samples)[0] // SIZE


def by_object(format: FrameFormat, samples: Array) -> int:
    return len(Receiver(format).process(samples))


def tuned_stock(link: Link, snr_db: float) -> Callable[[Array], int]:
    """The best threshold and α, found one at a time near the SNR that stock needs."""
    samples, threshold = link.at(snr_db), 0.7
    alpha = max(ALPHAS, key=lambda value: by_stock(samples, threshold, value))
    threshold = max(THRESHOLDS, key=lambda value: by_stock(samples, value, alpha))
    print(f"  stock is tuned to threshold {threshold} and alpha {alpha}")
    return functools.partial(by_stock, threshold=threshold, alpha=alpha)


def sensitivity(report: Report, fading: bool) -> None:
    name = "TDL-A, 100 ns" if fading else "link L"
    report.section(f"SNR for 10% packet loss, stock transmitter, {name}")
    link = Link(stock_bursts(800), fading)
    ours_near, tuned_near, stock_near, step = (25, 33, 33, 2) if fading else (7.5, 15, 17.5, 0.5)
    tuned = link.snr_needed(tuned_stock(link, tuned_near), tuned_near, step)
    ours = link.snr_needed(by_ours, ours_near, step)
    report.value("stock", link.snr_needed(by_stock, stock_near, step), "dB")
    report.value("stock, tuned", tuned, "dB")
    # Each row adds one thing to the one before, which shows where the gain comes from.
    with mock.patch("neuralphy.ofdm.framing.base.repair", no_repair):
        for estimator, label in ("ls", "least squares"), ("lmmse", "LMMSE"), ("auto", "learned"):
            snr = link.snr_needed(functools.partial(by_ours, estimator=estimator), ours + 2, step)
            report.value(f"our synchronisation, {label} estimator", snr, "dB")
    report.value(
        f"ours, with payload repair too ({name})", ours, "dB", at_most=None if fading else 9.5
    )
    report.value(f"gain over tuned stock ({name})", tuned - ours, "dB", at_least=3)


def awgn(report: Report) -> None:
    sensitivity(report, fading=False)


def fading(report: Report) -> None:
    sensitivity(report, fading=True)


def no_repair(llrs: Array, syndromes: Array, checks: Array) -> tuple[Array, Array]:
    return np.zeros(llrs.shape, np.uint8), np.zeros(len(llrs), bool)


def coded(report: Report) -> None:
    report.section("Our own frame: packets of 256 bytes lost at the SNR where qam-64 loses 10%")
    for code, guess in ("1/2", 13), ("2/3", 16.5), ("3/4", 18):
        formats = [FrameFormat(modem=modem, code=code) for modem in ("qam-64", "gs-64")]
        qam, shaped = (Link(our_bursts(format, 1500, 256)) for format in formats)
        by_qam, by_shaped = (functools.partial(by_object, format) for format in formats)
        snr = qam.snr_needed(by_qam, guess, 0.5)
        losses = 100 * shaped.loss(by_shaped, snr), 100 * qam.loss(by_qam, snr)
        case = f"gs-64 and qam-64, rate {code}, {snr:.1f} dB"
        report.ratio(
            case, *losses, "%", lower_is_better=True, at_least=1 if code == "1/2" else None
        )

    report.section("Our own frame: BPSK at rate 1/2")
    format = FrameFormat(modem="bpsk", code="1/2")
    for size in 4, 96:
        link = Link(our_bursts(format, 1000, size))
        snr = link.snr_needed(functools.partial(by_object, format), -0.5, 0.5)
        listener = Receiver(format)
        listener.process(link.at(snr))
        report.value(f"SNR for 10% loss, {size} bytes", snr, "dB")
        missed = 100 * (1 - listener.counters.found / link.count)
        report.value(f"frames not found there, {size} bytes", missed, "%", at_most=1)


def wide(fft_len: int) -> dict[str, Any]:
    """Link L's frame with more carriers, every 13th a pilot."""
    edge = 26 * fft_len // 64
    pilots = [k for k in range(-edge, edge + 1) if k % 13 == 6]
    return LINK_L | {
        "fft_len": fft_len,
        "cp_len": fft_len // 4,
        "occupied_carriers": [[k for k in range(-edge, edge + 1) if k and k not in pilots]],
        "pilot_carriers": [pilots],
        "pilot_symbols": [[(-1) ** (k * k // 7) for k in pilots]],
        "scramble_bits": True,
    }


def beside_stock(report: Report, case: str, ours: float, stock: float, target: int | None) -> None:
    if stock:
        report.ratio(case, ours, stock, "MS/s", at_least=target)
    else:
        report.value(f"{case}, where stock freezes", ours, "MS/s")


def receiver(report: Report) -> None:
    report.section("Receiver in a flowgraph, million samples/s")
    for case, arguments, size, snr_db, target in [
        ("link L, 25 dB", LINK_L, SIZE, 25, 3),
        ("link L, 10.3 dB, where stock delivers nothing", LINK_L, SIZE, 10.3, None),
        ("8 bytes", LINK_L, 8, 25, None),
        ("600 bytes", LINK_L, 600, 25, None),
        ("1,500 bytes", LINK_L, 1500, 25, None),
        ("FFT 256, 400 bytes", wide(256), 400, 25, None),
        ("FFT 1,024, 400 bytes", wide(1024), 400, 25, None),
        ("noise alone", LINK_L, SIZE, -60, None),
    ]:
        samples = _traffic(FrameFormat(**arguments), size, snr_db)
        ours, stock = (
            _rate(functools.partial(make, **arguments), samples)
            for make in (neuralphy.blocks.ofdm_rx, digital.ofdm_rx)
        )
        beside_stock(report, case, ours, stock, target)
    for modem, code in itertools.product(("qpsk", "gs-64"), ("1/2", "2/3", "3/4")):
        samples = _traffic(FrameFormat(modem=modem, code=code), 500, 25)
        rate = _rate(functools.partial(neuralphy.blocks.ofdm_rx, modem=modem), samples)
        report.value(f"{modem} at rate {code}, 500 bytes", rate, "MS/s")


def _traffic(format: FrameFormat, size: int, snr_db: float) -> Array:
    return Link(our_bursts(format, 3_000_000 // (format.samples(size) + IDLE), size)).at(snr_db)


def _rate(make: Callable[[], Any], samples: Array) -> float:
    return len(samples) / min(receive(make(), samples)[1] for _ in range(2)) / 1e6


def transmitter(report: Report) -> None:
    report.section("Transmitter in a flowgraph, million samples/s")

    def rate(make: Any, arguments: dict[str, Any], size: int) -> float:
        length = FrameFormat(**arguments).samples(size)
        count = min(30_000_000 // length, 8000)
        chains = (
            (*packet_source(count, size), make(**arguments), blocks.null_sink(8)) for _ in range(2)
        )
        return count * length / min(run(*chain) for chain in chains) / 1e6

    for case, arguments, size in [
        ("link L", LINK_L, SIZE),
        ("8 bytes", LINK_L, 8),
        ("300 bytes", LINK_L, 300),
        ("1,500 bytes", LINK_L, 1500),
        ("FFT 256, 96 bytes", wide(256), SIZE),
    ]:
        ours, stock = (
            rate(make, arguments, size) for make in (neuralphy.blocks.ofdm_tx, digital.ofdm_tx)
        )
        beside_stock(report, f"sending: {case}", ours, stock, 1)
    for code in "1/2", "2/3", "3/4":
        arguments = {"modem": "gs-64", "code": code}
        report.value(
            f"gs-64 at rate {code}, 500 bytes",
            rate(neuralphy.blocks.ofdm_tx, arguments, 500),
            "MS/s",
        )


def latency(report: Report) -> None:
    report.section("A lone packet, from its PDU into ofdm_tx to its leaving ofdm_rx")
    for case, arguments, size in [
        ("link L", LINK_L, SIZE),
        ("stock frame, 4,091 bytes", LINK_L, 4091),
        ("gs-64 at rate 1/2, 1,500 bytes", {"modem": "gs-64", "code": "1/2"}, 1500),
    ]:
        sender, listener = (
            neuralphy.blocks.ofdm_tx(**arguments),
            neuralphy.blocks.ofdm_rx(**arguments),
        )
        arrived = threading.Semaphore(0)
        listener.observers.append(lambda packets, arrived=arrived: arrived.release())
        flowgraph = gr.top_block()
        flowgraph.connect(sender, listener, blocks.null_sink(1))
        flowgraph.start()
        message = pmt.cons(
            pmt.PMT_NIL, pmt.init_u8vector(size, list(np.random.default_rng(0).bytes(size)))
        )
        delays = []
        for _ in range(20):
            time.sleep(0.03)
            start = time.perf_counter()
            sender.to_basic_block()._post(pmt.intern("pdus"), message)
            arrived.acquire(timeout=1)
            delays.append(1e3 * (time.perf_counter() - start))
        flowgraph.stop()
        flowgraph.wait()
        report.value(f"worst of 20: {case}", max(delays), "ms", at_most=20)


if __name__ == "__main__":
    gr.logging().set_default_level(gr.log_levels.critical)
    main(awgn, fading, coded, receiver, transmitter, latency)
