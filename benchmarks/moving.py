"""The OFDM receiver on moving channels and with several antennas: link M."""

import functools

import numpy as np
from gnuradio import blocks as stock_blocks
from gnuradio import channels as stock_channels
from gnuradio import digital, gr

import neuralphy
from harness import main
from links import (
    IDLE,
    LINK_L,
    OFFSET,
    SIZE,
    Link,
    our_bursts,
    receive,
    run,
    samples_rate,
    stock_rate_on_link_l,
)
from neuralphy import channels
from neuralphy.channels.noise import complex_normal
from neuralphy.link import Receiver
from neuralphy.models import Layer, Network
from neuralphy.ofdm import FrameFormat
from neuralphy.ofdm.estimators import estimator_for
from neuralphy.ofdm.estimators.spectra import FEATURES
from neuralphy.ofdm.grid import PREAMBLE_64

LINK_M = {"modem": "qam-16", "code": "ldpc-1/2"}
FORMAT = FrameFormat(**LINK_M)
SYMBOL = 80  # Dopplers are in cycles a symbol, and channels take cycles a sample.


class MovingLink(Link):
    """Link M. Each burst has its own channel to each antenna."""

    def __init__(
        self, doppler, count=300, antennas=1, profile="TDL-A", spread=1.5, format=FORMAT, size=1500
    ):
        self.format, self.count, self._power = format, count, 1
        self.rng = rng = np.random.default_rng(1)
        bursts = our_bursts(format, count, size)
        bursts = np.pad(bursts / np.sqrt(np.mean(np.abs(bursts) ** 2)), [(0, 0), (IDLE // 2,) * 2])
        fading = channels.Fading(profile, spread, doppler / SYMBOL)
        faded = [fading.bursts(bursts, rng).ravel() for _ in range(antennas)]
        self.use(np.pad(faded, [(0, 0), (0, 4000)]))

    def use(self, signal):
        turns = np.exp(2j * np.pi * OFFSET * np.arange(signal.shape[1]))
        self._signal = (signal * turns).astype(np.complex64)
        self._noise = complex_normal(self.rng, signal.shape).astype(np.complex64)

    def delivered(self, change=lambda samples: samples, **options):
        def count(samples):
            samples = change(samples).astype(np.complex64, copy=False)
            return len(Receiver(self.format, antennas=len(samples), **options).process(samples))

        return count

    def needs(self, guess, step=0.5, **options):
        return self.snr_needed(self.delivered(**options), guess, step)


class StockFadingLink(MovingLink):
    """The same bursts as one stream through a block of GNU Radio, at unit mean power."""

    def __init__(self, block, count=150):
        self.format, self.count, self._power = FORMAT, count, 1
        self.rng = np.random.default_rng(1)
        sent = np.pad(our_bursts(FORMAT, count, 1500), [(0, 0), (IDLE // 2,) * 2])
        sink, duty = stock_blocks.vector_sink_c(), 1 - IDLE / sent.shape[1]
        run(stock_blocks.vector_source_c(np.pad(sent.ravel(), (0, 4000))), block, sink)
        faded = np.array([sink.data()])
        self.use(faded * np.sqrt(duty / np.mean(np.abs(faded) ** 2)))


def sensitivity(report):
    report.section("Link M: the SNR for 10% loss, on 600 packets")
    for doppler, antennas, target, aim in [
        (0, 1, 13.0, 12.5),
        (0.005, 1, 11.0, 10.5),
        (0.02, 1, 9.6, 9.1),
        (0.02, 2, 5.2, 4.7),
    ]:
        snr = MovingLink(doppler, 600, antennas).needs(aim - 0.5)
        report.value(
            f"Doppler {doppler}, {antennas} antennas", snr, f"dB (aim {aim})", at_most=target
        )


def learning(report):
    """The untrained network passes the periodogram on as it is."""
    untrained = estimator_for("learned", PREAMBLE_64)
    untrained.spectra = Network([Layer(np.zeros((1, FEATURES)), np.zeros(1))])
    estimators = {
        "least squares": ("ls", 3.0),
        "a fixed Wiener filter": ("lmmse", 1.0),
        "a Wiener filter on the periodogram": (untrained, 0.5),
        "the network": ("auto", 0.0),
    }
    report.section("What learning gives at Doppler 0.02: the SNR for 10% loss, on 300 packets")
    link = MovingLink(0.02)
    for name, (estimator, more) in estimators.items():
        for feedback, without, guess in (
            ("no", ["feedback", "priors"], 9 + more),
            ("with", [], 8.5 + more / 2),
        ):
            snr = link.needs(guess, estimator=estimator, without=without)
            report.value(f"{name}, {feedback} feedback", snr, "dB")


def antennas(report):
    report.section("Antennas at Doppler 0.02: the SNR for 10% loss, on 200 packets")
    link = MovingLink(0.02, 200, antennas=2)
    alone = link.needs(8.5, change=lambda y: y[:1])
    report.value("one antenna", alone, "dB")
    jammer = complex_normal(link.rng, link.at(0)[0].shape) * np.array([[1], [np.exp(1.1j)]])

    def second(change):
        return lambda y: np.array([y[0], change(y[1])])

    for case, change, most in [
        ("two, and an interferer as strong as the signal", lambda y: y + jammer, 2),
        ("two, and an interferer 20 dB stronger", lambda y: y + 10 * jammer, None),
        ("two, of which one is dead", second(lambda y: 0 * y), 0.1),
        ("two, of which one is 30 dB noisier", second(lambda y: y + 11 * jammer[0]), 0.1),
        (
            "two, of which one is saturated",
            second(lambda y: np.sign(y.real) + 1j * np.sign(y.imag)),
            0.1,
        ),
    ]:
        report.value(case, link.needs(8.5, 1, change=change) - alone, "dB more", at_most=most)
    without = link.loss(link.delivered(lambda y: y + jammer, without="rejection"), 30)
    report.value("the first interferer with no rejection, at 30 dB", 100 * without, "% lost")
    for count, guess in (4, 0.5), (8, -3):
        report.value(f"{count} antennas", MovingLink(0.02, 100, count).needs(guess), "dB")


def others(report):
    report.section("Other channels: the SNR for 10% loss, on 200 packets")
    for profile, spread, doppler in ("TDL-A", 1.5, 0.04), ("TDL-C", 2, 0.02), ("TDL-D", 1, 0.02):
        snr = MovingLink(doppler, 200, 1, profile, spread).needs(8.5)
        report.value(f"{profile}, {spread} samples RMS, Doppler {doppler}", snr, "dB")
    report.section("Where the link ends: the loss of 200 packets")
    for doppler in 0.04, 0.05, 0.06, 0.07, 0.08:
        link = MovingLink(doppler, 200)
        low, high = (100 * link.loss(link.delivered(), snr) for snr in (12, 30))
        report.value(
            f"Doppler {doppler}, 30 dB",
            high,
            f"% ({low:.1f}% at 12 dB)",
            at_most=1 if doppler == 0.04 else None,
        )


def gnuradio(report):
    report.section("Through GNU Radio's models, four paths: the SNR for 10% loss, on 150 packets")
    paths = [2, 2.9, 4.3, 6.1], [0.7, 0.55, 0.4, 0.22], 10
    for doppler in 0.02, 0.04:
        shift = doppler / SYMBOL
        models = {
            "selective_fading_model": stock_channels.selective_fading_model(
                8, shift, False, 4, 1, *paths
            ),
            # With a carrier offset that wanders within 100 Hz, and a clock within 20 ppm.
            "dynamic_channel_model": stock_channels.dynamic_channel_model(
                1e6, 0.01, 20, 0.1, 100, 8, shift * 1e6, False, 4, *paths, 0, 1
            ),
        }
        for name, block in models.items():
            report.value(f"{name}, Doppler {doppler}", StockFadingLink(block).needs(9), "dB")


def stock_frame(report):
    report.section("The stock frame, 96 bytes, Doppler 0.01, 30 dB: the loss of 2,000 packets")
    link = MovingLink(0.01, 2000, format=FrameFormat(**LINK_L), size=SIZE)
    gr.logging().set_default_level(gr.log_levels.warn)  # Stock logs each header that it misses.
    stock = link.loss(lambda y: receive(digital.ofdm_rx(**LINK_L), y[0])[0] // SIZE, 30)
    ours = link.loss(link.delivered(), 30)
    report.ratio("ofdm_rx", 100 * ours, 100 * stock, "%", at_least=2, lower_is_better=True)
    for stage in "decisions", "doppler", "chase":
        report.value(f"without {stage}", 100 * link.loss(link.delivered(without=stage), 30), "%")


def fixed_pilots(report):
    report.section("Version 1 frames, convolutional 1/2: the SNR for 10% loss, on 150 packets")
    format = FrameFormat(modem="qam-16", code="1/2")
    for doppler in 0.005, 0.02:
        snr = MovingLink(doppler, 150, format=format).needs(16, 2)
        report.value(f"16-QAM, Doppler {doppler}", snr, "dB")


def speed(report):
    report.section("ofdm_rx at Doppler 0.02 and 12.6 dB; the peer is stock on link L")
    make = functools.partial(neuralphy.blocks.ofdm_rx, **LINK_M)
    ours = samples_rate(make, MovingLink(0.02, 500).at(12.6)[0])
    report.ratio("link M (aim 2x)", ours, stock_rate_on_link_l(), "million samples/s", at_least=1)


if __name__ == "__main__":
    main(sensitivity, learning, antennas, others, gnuradio, stock_frame, fixed_pilots, speed)
