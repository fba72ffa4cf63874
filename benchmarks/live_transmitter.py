"""The transmitter's parts of the live-learning benchmark."""

import time
from collections import Counter

import numpy as np
from gnuradio import blocks, gr

from harness import resident_megabytes
from neuralphy import channels, load
from neuralphy.blocks import channel, learning_rx, learning_tx
from neuralphy.modem import Constellation, qam
from neuralphy.modem.metrics import gmi_from_llrs
from neuralphy.train import autoencoder, over_channel, policy_gradient
from neuralphy.train.live.receiver import LiveReceiver
from neuralphy.train.live.transmitter import LiveTransmitter

N0 = 10**-1.83
CHANNEL_A = channels.channel_a(N0)
PEAK = 4.0
TARGET = 0.8
BACK_OFFS = 0.3, 0.35, 0.4, 0.45, 0.5
LIVE_LINK = "gain(6), rapp, echo(11, -10), carrier_offset(0.001), awgn(0.03)"
# (stages, n0 at the output, M, N, peak)
OTHER_LINKS = [
    ("saleh, iq_imbalance(2, 10), gain(-40), rotation(100), dc(0.02, 0.01)", 3e-6, 32, 2, 3.0),
    ("gain(30), rapp(3), rotation(85)", 0.15, 16, 3, 1.0),
]


def gmi_share(modem, link=CHANNEL_A, n0=N0):
    labels = np.arange(1 << 19) % modem.m
    llrs = modem.llr(link(modem.modulate(labels), 99), n0)
    return gmi_from_llrs(llrs, labels) / modem.bits_per_symbol


def symbols_needed(train, first):
    """The first budget, in steps of √2, with which `train` meets the target."""
    budgets = (round(first * 2 ** (step / 2)) for step in range(12))
    return next(budget for budget in budgets if gmi_share(train(budget)) >= TARGET)


def transmitter(report):
    report.section("over_channel on channel A at 18.3 dB, from 50,000 symbols")
    start = time.perf_counter()
    modem = over_channel(CHANNEL_A.link(1), 64, peak=PEAK)
    report.value("training", time.perf_counter() - start, "s", at_most=60)
    report.value("GMI, as a share of 6 bits", gmi_share(modem), at_least=TARGET)


def symbols(report):
    report.section("The same, beside policy gradients from Gray 64-QAM at a good back-off")
    start = Constellation(0.85 * qam(64).points)

    def peer(budget):
        return policy_gradient(CHANNEL_A.link(1), start, budget, PEAK)

    def ours(budget):
        return over_channel(CHANNEL_A.link(1), 64, symbols=budget, peak=PEAK)

    report.value("policy gradients' GMI from 50,000 symbols", gmi_share(peer(50_000)))
    needed = symbols_needed(ours, 1000), symbols_needed(peer, 70_711)
    report.ratio("symbols for a GMI of 0.8", *needed, "", at_least=10, lower_is_better=True)


def others(report):
    report.section("Other links: GMI beside an autoencoder that is given the channel's equations")
    for stages, n0, m, n, peak in OTHER_LINKS:
        link = channels.parse(f"{stages}, awgn({n0})")
        ours = over_channel(link.link(1), m, n, peak=peak)
        peer = autoencoder(m, n, channel=link, loss="bits", decoder="gaussian", peak=peak)
        shares = [gmi_share(modem, link, n0) for modem in (ours, peer)]
        report.ratio(f"M = {m}, N = {n}: {stages[:28]}", *shares, "", at_least=0.99)


def received_gmi(points, frames=40):
    """The bits a symbol through the live link, once its demapper has followed these points."""
    link, start = channels.parse(LIVE_LINK).stream(1), Constellation(points)
    tx, rx = LiveTransmitter(start, 2), LiveReceiver(start, 2, lambda _: None, lambda _: None)
    samples = link.process(np.concatenate([tx.frame(np.arange(64)) for _ in range(frames)]))
    lessons = [delivery.lesson for delivery in rx.process(samples)]
    rx.follow(lessons[: frames // 4])
    rx.follow(lessons[frames // 4 :])
    return rx.in_use.quality["gmi"]


def live(report, seconds=20):
    report.section(f"The blocks for {seconds} s, unthrottled, from 64-QAM into {LIVE_LINK}")
    rx = learning_rx("qam-64", address="tcp://127.0.0.1:*")
    tx, flowgraph = learning_tx("qam-64", address=rx.address), gr.top_block()
    source = blocks.vector_source_b(np.random.default_rng(0).integers(64, size=9999).tolist(), True)
    flowgraph.connect(source, tx, channel(LIVE_LINK), rx, blocks.null_sink(1))
    flowgraph.start()
    sizes, counts = [], []
    for _ in range(2):
        time.sleep(seconds / 2)
        sizes.append(resident_megabytes())
        counts.append(Counter(rx.receiver.counters, labels=rx.nitems_written(0)))
    flowgraph.stop()
    flowgraph.wait()
    late = counts[1] - counts[0]
    report.value("labels, both ends at once", late["labels"] / (seconds / 2) / 1e6, "million/s")
    report.value("rounds of training", rx.teacher.rounds)
    report.value(
        "frames lost or mismatched", counts[1]["lost"] + counts[1]["mismatched"], at_most=0
    )
    report.value("frames that failed in the second half", late["failed"], at_most=0)
    report.value(
        "resident memory, growth in the second half", sizes[1] - sizes[0], "MB", at_most=20
    )
    report.value("GMI of the first points", received_gmi(qam(64).points), "bits")
    best = {}
    for name in "qam-64", "gs-64":
        best[name] = max(received_gmi(scale * load(name).points) for scale in BACK_OFFS)
        report.value(f"GMI of {name} at its best back-off", best[name], "bits")
    learned = received_gmi(rx.learned().points)
    report.value("GMI of the learned points", learned, "bits", at_least=best["qam-64"])
