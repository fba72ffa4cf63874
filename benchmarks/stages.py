"""What each stage of the receiver is worth. See docs/benchmarks/stages.md."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness import Report, main
from links import LINK_L, our_bursts
from neuralphy import channels, single_carrier
from neuralphy.channels.noise import complex_normal
from neuralphy.link import STAGES, Format, Receiver
from neuralphy.ofdm import FrameFormat

DRAWS, PACKETS = 30, 10


class Case(NamedTuple):
    """`fault` gives a channel from a draw of the sweep, which is uniform numbers from 0 to 1."""

    format: Format
    size: int
    snr_db: float
    fault: Callable[[float, float], str] = lambda u, v: "gain(0)"
    interferer: bool = False


QAM = FrameFormat(modem="qam-64", code="3/4")
STOCK = FrameFormat(**LINK_L)
MOVING = FrameFormat(modem="qam-16", code="ldpc-1/2")
CASES = {
    "dc": Case(QAM, 200, 22, lambda u, v: f"carrier_offset({0.2 * u - 0.1}), dc({2 * v})"),
    "tone": Case(QAM, 200, 25, lambda u, v: f"tone({u - 0.5}, {40 * v - 15})"),
    "phase": Case(QAM, 1500, 19, lambda u, v: f"phase_walk({0.01 * u})"),
    "clock": Case(
        FrameFormat(modem="qpsk", code="1/2"), 4000, 4, lambda u, v: f"clock_error({200 * u - 100})"
    ),
    "rejection": Case(MOVING, 200, 15, lambda u, v: "multipath", interferer=True),
    "equaliser": Case(
        single_carrier.FrameFormat(modem="qam-64", code="ldpc-2/3"),
        500,
        14,
        lambda u, v: f"echo({1 + int(20 * u)}, -10, {360 * v})",
    ),
    "doppler": Case(MOVING, 1500, 14, lambda u, v: f"multipath(doppler={0.04 / 80 * u})"),
    "feedback": Case(STOCK, 96, 7.5),
    "priors": Case(FrameFormat(modem="gs-256", code="ldpc-2/3"), 1500, 16.3),
    "image": Case(
        FrameFormat(modem="qam-64"),
        200,
        32,
        lambda u, v: f"carrier_offset(0.004), iq_imbalance({2 * u}, {10 * v})",
    ),
    "decisions": Case(STOCK, 96, 30, lambda u, v: f"multipath(doppler={0.02 / 80 * u})"),
    "chase": Case(STOCK, 96, 7.5),
}


def received(case: Case, rng: np.random.Generator) -> np.ndarray:
    """One draw of the fault on some packets: (antennas, samples)."""
    bursts = our_bursts(case.format, PACKETS, case.size)
    bursts = np.pad(bursts / np.sqrt(np.mean(np.abs(bursts) ** 2)), [(0, 0), (400, 100)])
    channel = channels.parse(case.fault(*rng.random(2)))
    antennas = [channel(bursts.ravel(), rng) for _ in range(1 + case.interferer)]
    samples = np.array(antennas, np.complex64)
    if case.interferer:
        samples += complex_normal(rng, samples[0].shape) * np.exp(2j * np.pi * rng.random((2, 1)))
    return samples + complex_normal(rng, samples.shape) * 10 ** (-case.snr_db / 20)


def stages(report: Report) -> None:
    report.section("Packets lost with every stage, and without one, over a sweep of its fault")
    for stage in STAGES:
        case, rng = CASES[stage], np.random.default_rng(0)
        delivered = np.zeros(2)
        for _ in range(DRAWS):
            samples = received(case, rng)
            receivers = (
                Receiver(case.format, antennas=len(samples), without=w) for w in ([], stage)
            )
            delivered += [len(receiver.process(samples)) for receiver in receivers]
        with_it, without = 100 * (1 - delivered / (DRAWS * PACKETS))
        report.value(
            f"{stage}: {with_it:.1f}% with, {without:.1f}% without",
            without - with_it,
            "points",
            at_least=2,
        )


def tones(report: Report) -> None:
    report.section("Frames with no gaps lost to a tone as strong as they are, at 64 frequencies")
    for name, format in [
        ("uncoded qam-64", FrameFormat(modem="qam-64")),
        ("stock", STOCK),
        ("qam-64, 3/4", QAM),
    ]:
        bursts, rng = our_bursts(format, 20, 96), np.random.default_rng(0)
        signal, losses = bursts.ravel() / np.sqrt(np.mean(np.abs(bursts) ** 2)), []
        for frequency in (np.arange(64) + rng.random(64)) / 64 - 0.5:
            samples = channels.parse(f"tone({frequency}), awgn({10**-3.5})")(signal, rng)
            losses.append(100 - 5 * len(Receiver(format).process(samples)))
        report.value(f"{name}: mean", np.mean(losses), "%")
        report.value(f"{name}: at the worst frequency", max(losses), "%")


if __name__ == "__main__":
    main(stages, tones)
