"""The packet radio beside digital.ofdm_tx and ofdm_rx. See docs/benchmarks/link.md."""

import functools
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

import neuralphy.blocks
from harness import Report, main
from links import (
    LINK_L,
    SIZE,
    Link,
    by_object,
    our_bursts,
    packet_source,
    receive,
    run,
    samples_rate,
    stock_rate_on_link_l,
    traffic,
)
from neuralphy.arrays import Array
from neuralphy.link import Receiver
from neuralphy.ofdm import FrameFormat

THRESHOLDS = 0.5, 0.6, 0.7, 0.8, 0.9
ALPHAS = 0.1, 0.5, 0.7, 0.8, 0.9, 1.0


def stock_bursts(count: int) -> Array:
    with tempfile.NamedTemporaryFile() as file:
        sink = blocks.file_sink(gr.sizeof_gr_complex, file.name)
        run(*packet_source(count, SIZE), digital.ofdm_tx(**LINK_L), sink)
        sink.close()
        return np.fromfile(file.name, np.complex64).reshape(count, -1)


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


def by_ours(samples: Array) -> int:
    return receive(neuralphy.blocks.ofdm_rx(**LINK_L), samples)[0] // SIZE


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
    format, retries = FrameFormat(**LINK_L), ["chase", "feedback"]
    for label, estimator, without in [
        ("our synchronisation and tracking, least squares", "ls", retries),
        ("with LMMSE", "lmmse", retries),
        ("with the learned estimator", "auto", retries),
        ("with the decoder's feedback", "auto", ["chase"]),
    ]:
        delivered = functools.partial(by_object, format, estimator=estimator, without=without)
        report.value(label, link.snr_needed(delivered, ours + 2, step), "dB")
    report.value(f"with Chase decoding ({name})", ours, "dB", at_most=None if fading else 9.5)
    unlearned = functools.partial(by_object, format, estimator="lmmse")
    report.value("the same with LMMSE", link.snr_needed(unlearned, ours, step), "dB")
    report.value(f"gain over tuned stock ({name})", tuned - ours, "dB", at_least=3)


def awgn(report: Report) -> None:
    sensitivity(report, fading=False)


def fading(report: Report) -> None:
    sensitivity(report, fading=True)


def link_c(report: Report) -> None:
    report.section("Link C: SNR for 10% loss of 1,500-byte packets, beside Gray QAM")

    def needed(modem: str, code: str, guess: float) -> float:
        format = FrameFormat(modem=modem, code=code)
        link = Link(our_bursts(format, 300, 1500))
        return link.snr_needed(functools.partial(by_object, format), guess, 0.1)

    for modem, code, guess, target, longest in [
        ("qpsk", "ldpc-1/5", -5.1, None, None),
        ("qpsk", "ldpc-1/2", -0.1, 0.5, 21_000),
        ("qam-64", "ldpc-1/2", 9.3, None, None),
        ("gs-64", "ldpc-1/2", 9.0, 9.5, 7400),
        ("qam-256", "ldpc-2/3", 17.1, None, None),
        ("gs-256", "ldpc-2/3", 16.4, 16.9, 4480),
        ("qpsk", "1/2", 2.5, None, None),
        ("gs-64", "1/2", 12.7, None, None),
        ("gs-256", "2/3", 20.4, None, None),
    ]:
        report.value(f"{modem}, {code}", needed(modem, code, guess), "dB", at_most=target)
        if longest:
            length = FrameFormat(modem=modem, code=code).samples(1500)
            report.value(f"{modem}, {code}: frame", length, "samples", at_most=longest)


def heads(report: Report) -> None:
    report.section("Frames whose preamble or header fails, at the SNR where 10% are lost")
    for modem, code, size, guess in [
        ("bpsk", "1/2", 4, -0.5),
        ("bpsk", "1/2", 96, -0.5),
        ("qpsk", "ldpc-1/2", 96, 0.5),
        ("qpsk", "ldpc-1/3", 96, -2),
        ("qpsk", "ldpc-1/5", 400, -5),
    ]:
        format = FrameFormat(modem=modem, code=code)
        link = Link(our_bursts(format, 600, size))
        snr = link.snr_needed(functools.partial(by_object, format), guess, 0.25)
        listener = Receiver(format)
        listener.process(link.at(snr))
        missed = 100 * (1 - sum(frame.number >= 0 for frame in listener.frames) / link.count)
        report.value(f"{modem}, {code}, {size} bytes, {snr:.1f} dB", missed, "%", at_most=1)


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
        ("link L, 25 dB", LINK_L, SIZE, 25, 6),
        ("link L, 10.3 dB, where stock delivers nothing", LINK_L, SIZE, 10.3, None),
        ("8 bytes", LINK_L, 8, 25, None),
        ("600 bytes", LINK_L, 600, 25, 4),
        ("1,500 bytes", LINK_L, 1500, 25, None),
        ("FFT 256, 400 bytes", wide(256), 400, 25, 4),
        ("FFT 1,024, 400 bytes", wide(1024), 400, 25, 4),
        ("noise alone", LINK_L, SIZE, -60, None),
    ]:
        samples = traffic(FrameFormat(**arguments), size, snr_db)
        ours, stock = (
            samples_rate(functools.partial(make, **arguments), samples)
            for make in (neuralphy.blocks.ofdm_rx, digital.ofdm_rx)
        )
        beside_stock(report, case, ours, stock, target)
    stock = stock_rate_on_link_l()
    for modem, code, size, snr_db, target in [
        ("gs-64", "ldpc-1/2", 1500, 12.5, 2),
        ("qpsk", "ldpc-1/2", 1500, 3, None),
        ("gs-256", "ldpc-2/3", 1500, 20, None),
        ("gs-64", "ldpc-1/2", 50, 14, None),
        ("gs-64", "ldpc-1/2", 1500, 7, None),
        ("qpsk", "1/2", 500, 25, None),
        ("gs-64", "2/3", 500, 25, None),
    ]:
        samples = traffic(FrameFormat(modem=modem, code=code), size, snr_db)
        rate = samples_rate(functools.partial(neuralphy.blocks.ofdm_rx, modem=modem), samples)
        case = f"{modem}, {code}, {size} bytes, {snr_db} dB, to link L"
        report.ratio(case, rate, stock, "MS/s", at_least=target)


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
    for code in "1/2", "ldpc-1/2":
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
        ("gs-64 with ldpc-1/2, 1,500 bytes", {"modem": "gs-64", "code": "ldpc-1/2"}, 1500),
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
    main(awgn, fading, link_c, heads, receiver, transmitter, latency)
