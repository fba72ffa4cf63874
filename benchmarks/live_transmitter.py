"""The transmitter's parts of the live-learning benchmark."""

import time

import numpy as np
from gnuradio import blocks, gr

from harness import resident_megabytes
from neuralphy import channels
from neuralphy.blocks import channel, learning_rx, learning_tx
from neuralphy.modem import Constellation, qam
from neuralphy.modem.metrics import gmi_from_llrs
from neuralphy.train import autoencoder, over_channel, policy_gradient

N0 = 10**-1.83
CHANNEL_A = channels.channel_a(N0)
PEAK = 4.0
TARGET = 0.8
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


def live(report, seconds=40):
    report.section(
        f"The blocks for {seconds} s, unthrottled, from 64-QAM into channel A at 18.3 dB"
    )
    rx = learning_rx("qam-64", PEAK, "tcp://127.0.0.1:*")
    tx, flowgraph = learning_tx("qam-64", PEAK, rx.address), gr.top_block()
    source = blocks.vector_source_b(np.random.default_rng(0).integers(64, size=9999).tolist(), True)
    flowgraph.connect(source, tx, channel(CHANNEL_A), rx, blocks.null_sink(1))
    flowgraph.start()
    sizes = []
    for _ in range(2):
        time.sleep(seconds / 2)
        sizes.append(resident_megabytes())
    report.value("payload, both ends at once", rx.nitems_written(0) / seconds / 1e6, "Msym/s")
    flowgraph.stop()
    flowgraph.wait()
    status = rx.status()
    report.value("rounds of training", rx.teacher.rounds)
    report.value("frames lost or mismatched", status["lost"] + status["mismatched"], at_most=0)
    report.value("GMI of the saved modem", gmi_share(rx.learned()), at_least=TARGET)
    report.value(
        "resident memory, growth in the second half", sizes[1] - sizes[0], "MB", at_most=20
    )
