"""The mapper and the demappers in a flowgraph, beside GNU Radio's own and Sionna's."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pmt
from gnuradio import blocks, digital, gr

import neuralphy
from harness import best_seconds, flowgraph_seconds, main, run_with_sionna
from neuralphy.arrays import to_bits
from neuralphy.blas import one_thread
from neuralphy.blocks import demapper, mapper, soft_demapper
from neuralphy.modem import Constellation

UNIT = "Msym/s"
N0 = 0.02
SECONDS = 0.4
SOFT_TARGET = 10 if int(gr.minor_version()) >= 8 else 28
HARD_TARGETS = {16: 2, 64: 5, 256: 5}
rng = np.random.default_rng(0)


def arbitrary(m, n=2):
    return Constellation(rng.normal(0, 0.5**0.5, (m, n)))


def labels_for(modem):
    return rng.integers(modem.m, size=50_000, dtype=np.uint8)


def samples_for(modem):
    x = modem.modulate(labels_for(modem))
    return x + rng.normal(0, (N0 / 2) ** 0.5, 2 * len(x)).astype(np.float32).view(np.complex64)


def rate(make_block: Callable[[], object], items, per_symbol=1, packet=0):
    """Million symbols/s of source -> head -> block -> null sink, with default buffers."""
    make_source = blocks.vector_source_b if items.dtype == np.uint8 else blocks.vector_source_c
    tags = [
        gr.tag_utils.python_to_tag((offset, pmt.intern("packet_len"), pmt.from_long(packet)))
        for offset in (range(0, len(items), packet) if packet else ())
    ]

    def measure(symbols):
        flowgraph, block = gr.top_block(), make_block()
        head = blocks.head(items.itemsize, symbols * per_symbol)
        sink = blocks.null_sink(block.output_signature().sizeof_stream_item(0))
        flowgraph.connect(make_source(items.tolist(), True, 1, tags), head, block, sink)
        return symbols / flowgraph_seconds(flowgraph)

    speed = measure(20_000)
    speed = measure(int(speed * SECONDS / 4))
    return max(measure(int(speed * SECONDS)) for _ in range(2)) / 1e6


def stock_soft_decoder(modem):
    if int(gr.minor_version()) >= 8:
        return digital.constellation_soft_decoder_cf(modem.to_gnuradio(), N0)
    return digital.constellation_soft_decoder_cf(modem.to_gnuradio())


def beside_stock(report, modem, case, targets=(None, None, None), packet=0):
    y, step, stock = samples_for(modem), modem.samples_per_symbol, modem.to_gnuradio()
    pairs = {
        "soft_demapper": (lambda: soft_demapper(modem, N0), lambda: stock_soft_decoder(modem)),
        "demapper": (lambda: demapper(modem), lambda: digital.constellation_decoder_cb(stock)),
        "mapper": (
            lambda: mapper(modem),
            lambda: digital.chunks_to_symbols_bc(stock.points(), step),
        ),
    }
    for (name, (ours, peer)), target in zip(pairs.items(), targets, strict=True):
        stream = (labels_for(modem), 1, packet) if name == "mapper" else (y, step, packet * step)
        if name == "soft_demapper" and step > 1:  # The stock one is wrong beyond N = 2.
            report.value(f"{name}, {case}", rate(ours, *stream), UNIT)
        else:
            speeds = rate(ours, *stream), rate(peer, *stream)
            report.ratio(f"{name}, {case}", *speeds, UNIT, at_least=target)


def flowgraphs(report):
    report.section(f"In a flowgraph, beside GNU Radio {gr.version()}")
    for m, hard_target in HARD_TARGETS.items():
        beside_stock(report, arbitrary(m), f"M = {m}", (SOFT_TARGET, hard_target, 1))


def shapes(report):
    report.section("More dimensions")
    for n in (4, 7):
        beside_stock(report, arbitrary(16, n), f"M = 16, N = {n}")


def packets(report):
    report.section("Tagged packets")
    beside_stock(report, arbitrary(16), "M = 16, packets of 100 symbols", (10, None, None), 100)


def neural(report):
    report.section("The learned decoder of ae-64-amplifier, in a flowgraph")
    modem = neuralphy.load("ae-64-amplifier")
    y = samples_for(modem)
    report.value("soft_demapper", rate(lambda: soft_demapper(modem, N0), y), UNIT, at_least=10)
    report.value("demapper", rate(lambda: demapper(modem), y), UNIT, at_least=10)


def functions(report):
    report.section("Plain functions; the peer is Sionna where $SIONNA_PYTHON is set")
    for m in HARD_TARGETS:
        modem = arbitrary(m)
        y = np.tile(samples_for(modem), 10)
        seconds = {
            "llr": best_seconds(lambda: modem.llr(y, N0)),  # noqa: B023
            "llr at n0 = 0.001": best_seconds(lambda: modem.llr(y, 0.001)),  # noqa: B023
            "decide": best_seconds(lambda: modem.decide(y)),  # noqa: B023
        }
        if peer := run_with_sionna(Path(__file__).with_name("sionna_demapping.py"), m, N0):
            ours = len(y) / seconds.pop("llr") / 1e6
            report.ratio(f"llr, M = {m}", ours, float(peer.split()[-1]), UNIT, at_least=2)
        for name, time_taken in seconds.items():
            report.value(f"{name}, M = {m}", len(y) / time_taken / 1e6, UNIT)
        one = best_seconds(lambda: modem.llr(y[:1], N0), 200)  # noqa: B023
        report.value(f"llr of one symbol, M = {m}", one * 1e6, "µs")


def numpy_llrs(modem, y, rows):
    """The quickest that we found in NumPy: two products and one exp, on blocks that fit the cache.

    It is not even exact, since a bit's sum underflows where its LLR is beyond about 87.
    """
    points, bits = modem.points, to_bits(np.arange(modem.m), modem.bits_per_symbol)
    weights = (np.column_stack([2 * points, -np.sum(points**2, axis=1)]) / N0).astype("f4")
    members = np.vstack([bits.T, 1 - bits.T]).astype("f4")
    features = np.stack([y.real, y.imag, np.ones(len(y), "f4")])
    for start in range(0, len(y), rows):
        scores = weights @ features[:, start : start + rows]
        scores -= scores.max(axis=0)
        ones, zeros = np.split(members @ np.exp(scores.clip(-87, out=scores), out=scores), 2)
        yield np.log(ones / zeros).T


@one_thread()
def vectorised(report):
    report.section("Why the loop is C++: NumPy alone, with no scheduler, beside the stock block")
    for m in HARD_TARGETS:
        modem = arbitrary(m)
        y = samples_for(modem)
        seconds = min(
            best_seconds(lambda: list(numpy_llrs(modem, y, numbers // m)))  # noqa: B023
            for numbers in (1 << 14, 1 << 16, 1 << 18)
        )
        stock = rate(lambda: stock_soft_decoder(modem), y)  # noqa: B023
        report.ratio(f"LLRs in NumPy, M = {m}", len(y) / seconds / 1e6, stock, UNIT)


if __name__ == "__main__":
    main(flowgraphs, shapes, packets, neural, functions, vectorised)
