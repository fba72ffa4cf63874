"""Learning on the live link: the receiver that adapts, and the transmitter that learns."""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
from gnuradio import blocks, gr

import neuralphy
from harness import best_seconds, flowgraph_seconds, main, resident_megabytes
from live_transmitter import live, others, symbols, transmitter
from neuralphy import channels
from neuralphy.blocks import adaptive_demapper, demapper, soft_demapper
from neuralphy.modem.metrics import awgn_gmi
from neuralphy.train import OnlineDemapper
from support.known_symbols import CHANGED, DISTORTED, gmi_share, reference_share, send

QAM = neuralphy.load("qam-64")
TRIALS = 5
CHANNELS = {
    "Rapp": DISTORTED,
    "Rapp, driven hard": CHANGED,
    "Saleh": "iq_imbalance(2, 10), dc(0.2), gain(-6), saleh, phase_noise(0.05), awgn(0.003)",
}
PERIOD, PILOTS = 2000, 250
rng = np.random.default_rng(0)


def teach(learner, channel, count, step):
    y, labels = send(learner.start, channel, count, rng)
    for start in range(0, count, step):
        learner.learn(y[start : start + step], labels[start : start + step])
    return learner


def judge(channel):
    """How far a learner's GMI is below that of a fit on 100,000, as a share of the bits."""
    y, labels = send(QAM, channel, 100_000, rng)
    reference = reference_share(QAM, channel, y, labels, rng)
    return lambda learner: reference - gmi_share(learner.llr(y), labels)


def accuracy(report):
    report.section(f"64-QAM: GMI share below a fit on 100,000, after 4,096; worst of {TRIALS}")
    for name, channel in CHANNELS.items():
        shortfall = judge(channel)
        for case, method, step, target in [
            ("in one call", "gaussian", 4096, 0.006),
            ("8 a call", "gaussian", 8, 0.006),
            ("extreme learning machine", "elm", 4096, None),
        ]:
            learners = (OnlineDemapper(QAM, seed, method) for seed in range(TRIALS))
            worst = max(shortfall(teach(learner, channel, 4096, step)) for learner in learners)
            report.value(f"{name}, {case}", worst, at_most=target)

    report.section(f"After an abrupt change, 128 symbols a call; worst of {TRIALS}")
    shortfall, needed, final = judge(CHANGED), [], []
    for seed in range(TRIALS):
        learner = teach(OnlineDemapper(QAM, seed), DISTORTED, 32_768, 4096)
        counts = [128 << doubling for doubling in range(8)]
        steps = np.diff([0, *counts])
        gaps = [shortfall(teach(learner, CHANGED, int(step), 128)) for step in steps]
        needed.append(2 * max([64, *(n for n, x in zip(counts, gaps, strict=True) if x > 0.006)]))
        final.append(gaps[-1])
    report.value("back within 0.006, to stay, after", max(needed), "symbols", at_most=16_384)
    report.value("GMI share below the fit, after 16,384", max(final), at_most=0.006)

    report.section(f"The cost in white noise, after 4,096; worst of {TRIALS}")
    for name, snr_db in ("qpsk", 4), ("qam-16", 10), ("qam-64", 15), ("qam-256", 20):
        modem = neuralphy.load(name)
        channel = f"awgn({modem.n0_at(snr_db)})"
        y, labels = send(modem, channel, 200_000, rng)
        learners = (teach(OnlineDemapper(modem, s), channel, 4096, 4096) for s in range(TRIALS))
        worst = min(gmi_share(learner.llr(y), labels) for learner in learners)
        lost = gmi_share(modem.llr(y, modem.n0_at(snr_db)), labels) - worst
        slope = np.diff(awgn_gmi(modem, [snr_db - 0.1, snr_db]))[0] / 0.1 / modem.bits_per_symbol
        report.value(f"{name} at {snr_db} dB", lost / slope, "dB", at_most=0.05)


def framed_stream():
    """Samples that repeat without a seam, and their labels, which start each period alike."""
    labels = rng.integers(QAM.m, size=(25, PERIOD))
    labels[:, :PILOTS] = labels[0, :PILOTS]
    return channels.parse(DISTORTED)(QAM.modulate(labels), rng), labels.reshape(-1)


def rate(make_block, samples, count=20_000_000):
    """Million symbols/s, from the start to the end of the last update after the stop."""
    items = samples.tolist()

    def run():
        flowgraph, block = gr.top_block(), make_block()
        end = blocks.null_sink(block.output_signature().sizeof_stream_item(0))
        flowgraph.connect(blocks.vector_source_c(items, True), blocks.head(8, count), block, end)
        flowgraph_seconds(flowgraph)

    return count / best_seconds(run, 2) / 1e6


def speed(report):
    report.section("The block while it learns, beside the fixed decoder of ae-64-amplifier")
    y, labels = framed_stream()
    fixed = neuralphy.load("ae-64-amplifier")
    soft, hard = rate(lambda: soft_demapper(fixed, 0.01), y), rate(lambda: demapper(fixed), y)
    for case, arguments, peer, target in [
        ("LLRs, an eighth are pilots", (labels[:PILOTS], PERIOD), soft, 0.5),
        ("LLRs, all are known", (labels, len(labels)), soft, 0.5),
        ("labels, an eighth are pilots", (labels[:PILOTS], PERIOD, False), hard, 0.5),
        ("LLRs, extreme learning machine", (labels[:PILOTS], PERIOD, True, "elm"), soft, None),
    ]:
        ours = rate(lambda arguments=arguments: adaptive_demapper(QAM, *arguments), y)
        report.ratio(case, ours, peer, "Msym/s", at_least=target)
    seconds = best_seconds(lambda: OnlineDemapper(QAM).learn(y[:4096], labels[:4096]))
    report.value("learn() on 4,096 symbols", 1e3 * seconds, "ms")


def memory(report, count=3_600_000_000):
    report.section("Memory over an hour of samples at 1 MS/s")
    y, labels = framed_stream()
    flowgraph, end = gr.top_block(), blocks.null_sink(1)
    block = adaptive_demapper(QAM, labels[:PILOTS], PERIOD, soft=False)
    flowgraph.connect(blocks.vector_source_c(y.tolist(), True), block, end)
    flowgraph.start()
    sizes = []
    for passed in count // 20, count:
        while end.nitems_read(0) < passed and not block.error:
            time.sleep(0.05)
        sizes.append(resident_megabytes())
    flowgraph.stop()
    flowgraph.wait()
    if block.error:
        raise block.error
    report.value(
        "resident, growth after the first three minutes", sizes[1] - sizes[0], "MB", at_most=5
    )


if __name__ == "__main__":
    main(accuracy, speed, memory, transmitter, symbols, others, live)
