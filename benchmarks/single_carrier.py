"""The single-carrier link: what synchronisation and each fault cost, `adapt`, and speed."""

import functools

import numpy as np
from gnuradio import blocks, gr

import neuralphy
from harness import Report, main
from links import (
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
from neuralphy import channels
from neuralphy.arrays import Array
from neuralphy.channels.noise import complex_normal
from neuralphy.link import Format, Transmitter
from neuralphy.single_carrier import FrameFormat

SIZE, PACKETS = 1500, 200
LINK_P = FrameFormat("gs-64", "ldpc-2/3")
BAND_DB = 10 * np.log10(LINK_P.samples_per_symbol)  # Es/N0 is this far above the SNR.
FAULTS = [
    # The fault, the stage that meets it, and the most that it may cost.
    ("echo(11, -10, 90)", "equaliser", 1.0),
    ("echo(11, -4)", "feedback", None),
    ("clock_error(100)", "clock", 0.1),
    ("carrier_offset(0.045)", None, 0.1),
    ("phase_walk(0.003)", "phase", None),
    ("dc(0.2)", "dc", 0.1),
]
TRANSMITTERS = [
    # A fault on the sent samples, about the Es/N0 that it needs, and the least gain of `adapt`.
    ("gain(0)", 14.9, -0.05),
    ("iq_imbalance(1, 5)", 15.6, 0.2),
    ("gain(12), rapp", 16.2, 0.2),
    ("gain(6), saleh", 16.7, 0.2),
]


class FaultyLink(Link):
    """A fault acts after the carrier offset. The SNR is that of the signal without it."""

    def __init__(self, bursts: Array, fault: str) -> None:
        super().__init__(bursts)
        self._signal = channels.parse(fault)(self._signal, 0)


class Symbols(Link):
    """The payload's symbols in white noise, for a receiver that knows all else."""

    def __init__(self, format: Format, count: int) -> None:
        rng = np.random.default_rng(0)
        self.count, self._mode = count, format.mode
        self._bits = rng.integers(
            2, size=(count, format.codec.data_bits(format.mode, SIZE)), dtype="u1"
        )
        self._signal = self._mode.cells(self._mode.labels(self._bits))
        self._noise = complex_normal(rng, self._signal.shape)

    def loss(self, delivered: object, snr_db: float) -> float:
        mode, k, n0 = self._mode, self._bits.shape[1], 10 ** (-(snr_db + BAND_DB) / 10)
        y = (self._signal + self._noise * n0**0.5).ravel() / mode.scale
        llrs = mode.modem.llr(y, n0 / mode.scale**2).reshape(self.count, -1)
        decoded = mode.code.decode(llrs[:, : mode.code.coded_bits(k)], k)
        return (decoded != self._bits).any(axis=1).mean()


def needed(link: Link, format: Format, guess: float, step: float = 0.2, **options: object) -> float:
    """The Es/N0 at which a tenth of the packets is lost."""
    delivered = functools.partial(by_object, format, **options)
    return link.snr_needed(delivered, guess - BAND_DB, step) + BAND_DB


def sensitivity(report: Report) -> None:
    report.section("Es/N0 for 10% loss of 1,500 bytes, with no demapping by priors")
    for modem, code, count, guess in [
        ("gs-64", "ldpc-2/3", PACKETS, 13.0),
        ("qpsk", "ldpc-1/2", 100, 0.7),
        ("qpsk", "ldpc-1/5", 50, -4.4),
    ]:
        format = FrameFormat(modem, code)
        ours = needed(Link(our_bursts(format, count, SIZE)), format, guess, without="priors")
        ideal = needed(Symbols(format, count), format, guess)
        report.value(f"{modem}, {code}", ours, "dB")
        report.value("  more than with perfect synchronisation", ours - ideal, "dB", at_most=0.15)


def faults(report: Report) -> None:
    report.section("gs-64, ldpc-2/3: the Es/N0 that a fault adds")
    bursts = our_bursts(LINK_P, PACKETS // 2, SIZE)
    clean = needed(Link(bursts), LINK_P, 12.8)
    report.value("no fault", clean, "dB")
    for fault, stage, limit in FAULTS:
        link = FaultyLink(bursts, fault)
        es_n0 = needed(link, LINK_P, clean, 0.25)
        report.value(fault, es_n0 - clean, "dB", at_most=limit)
        if stage:
            without = functools.partial(by_object, LINK_P, without=stage)
            loss = link.loss(without, es_n0 - BAND_DB)
            report.value(f"  lost there without the stage {stage!r}", 100 * loss, "%")


def motion(report: Report) -> None:
    report.section("qam-16, ldpc-1/2, 750 bytes, at a mean Es/N0 of 20 dB: packets lost")
    format = FrameFormat("qam-16", "ldpc-1/2")
    bursts = np.pad(our_bursts(format, PACKETS // 2, 750), [(0, 0), (0, 64)])
    for cycles in 0, 0.05, 0.15, 0.5:
        doppler = cycles / bursts.shape[1]
        for fading, without in ("flat_fading", ()), ("multipath", ()), ("multipath", "decisions"):
            link = Link(channels.parse(f"{fading}(doppler={doppler})").bursts(bursts, 0))
            loss = link.loss(functools.partial(by_object, format, without=without), 20 - BAND_DB)
            report.value(
                f"{fading}, {cycles} cycles a frame" + (f", without {without}" if without else ""),
                100 * loss,
                "%",
            )


class Antennas(Link):
    """Antennas of equal gain, each with its own noise. `spoil` changes what they receive."""

    def __init__(self, bursts: Array, count: int, spoil=lambda samples: samples) -> None:
        super().__init__(bursts)
        self._signal = self._signal * np.exp(2j * np.pi * np.arange(count)[:, None] / count)
        self._noise = complex_normal(np.random.default_rng(2), self._signal.shape)
        self._spoil = spoil

    def at(self, snr_db: float) -> Array:
        return self._spoil(super().at(snr_db)).astype(np.complex64)


def antennas(report: Report) -> None:
    report.section("gs-64, ldpc-2/3: the Es/N0 that each antenna needs, less that of one alone")
    bursts, rng = our_bursts(LINK_P, PACKETS // 4, SIZE), np.random.default_rng(3)
    alone = needed(Antennas(bursts, 1), LINK_P, 12.8)

    def noise(samples: Array) -> Array:
        return complex_normal(rng, samples.shape[1:])

    def limited(y: Array) -> Array:
        return np.array([y[0], np.sign(y[1].real) + 1j * np.sign(y[1].imag)])

    for case, count, spoil, expected in [
        ("two", 2, lambda y: y, -3.0),
        ("eight", 8, lambda y: y, -9.0),
        (
            "two, and an interferer 20 dB above the signal",
            2,
            lambda y: y + [[2], [2j]] * noise(y),
            0,
        ),
        ("two, of which one is dead", 2, lambda y: y * [[1], [0]], 0),
        ("two, of which one has 40 dB more noise", 2, lambda y: y + [[0], [9]] * noise(y), 0),
        ("two, of which one is hard limited", 2, limited, -0.6),
    ]:
        link = Antennas(bursts, count, spoil)
        es_n0 = needed(link, LINK_P, alone + expected, 0.25, antennas=count)
        report.value(case, es_n0 - alone, "dB", at_most=expected + 0.3 if expected < -1 else 0.15)


def adapt(report: Report) -> None:
    report.section("qam-64, ldpc-3/4: Es/N0 for 10% loss, with a fault on the sent samples")
    format, rng = FrameFormat("qam-64", "ldpc-3/4"), np.random.default_rng(5)
    lessons = np.array(Transmitter(format).bursts(rng.bytes(SIZE) for _ in range(120)))
    bursts = our_bursts(format, PACKETS, SIZE)
    for stages, guess, least in TRANSMITTERS:
        fault = channels.parse(stages)
        link = Link(fault.bursts(bursts, 0))
        fixed = needed(link, format, guess)
        block = neuralphy.blocks.single_carrier_rx("qam-64", adapt="gaussian")
        receive(block, Link(fault.bursts(lessons, 0)).at(fixed - BAND_DB))
        adapted = needed(link, FrameFormat(block.receiver.demapper), fixed - 2 * max(least, 0))
        report.value(f"{stages}: with no adapting", fixed, "dB")
        report.value("  gain of adapt", fixed - adapted, "dB", at_least=least)


def speed(report: Report) -> None:
    report.section("Each block alone in a flowgraph, beside digital.ofdm_rx on link L")
    stock = stock_rate_on_link_l()
    for case, modem, code, size, es_n0, target in [
        ("gs-64, ldpc-2/3, 3 dB to spare", "gs-64", "ldpc-2/3", SIZE, 16, 3),
        ("the same at 10% loss", "gs-64", "ldpc-2/3", SIZE, 12.9, None),
        ("qpsk, ldpc-1/2, 96 bytes", "qpsk", "ldpc-1/2", 96, 10, None),
    ]:
        samples = traffic(FrameFormat(modem, code), size, es_n0 - BAND_DB)
        rate = samples_rate(functools.partial(neuralphy.blocks.single_carrier_rx, modem), samples)
        report.ratio(f"receiver: {case}", rate, stock, "MS/s", at_least=target)

    def seconds(count: int) -> float:
        sender = neuralphy.blocks.single_carrier_tx("gs-64", "ldpc-2/3")
        return run(*packet_source(count, SIZE), sender, blocks.null_sink(gr.sizeof_gr_complex))

    rate = 1000 * LINK_P.samples(SIZE) / min(seconds(1000) for _ in range(3)) / 1e6
    report.ratio("transmitter: gs-64, ldpc-2/3", rate, stock, "MS/s", at_least=3)


if __name__ == "__main__":
    main(sensitivity, faults, motion, antennas, adapt, speed)
