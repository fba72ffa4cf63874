"""Designed constellations beside the best published ones, and the time that each takes."""

import time

import numpy as np

import neuralphy
from harness import main
from neuralphy.modem import design, metrics, qam

SEEDS = 3  # The worst of them is reported.
# Smallest squared distance over mean energy. See docs/benchmarks/design.md for the sources.
DISTANCE = {
    (8, 2): 0.927536,
    (16, 2): 0.457143,
    (64, 2): 0.113475,
    (256, 2): 0.028366,
    (13, 3): 1.09012,
    (16, 3): 0.9166,
    (16, 4): 1.2922,
    (32, 4): 0.882485,
    (16, 7): 1.813,
    (256, 16): 1.5,
}
# Circles in a circle, where the best arrangement has a closed form: distance over peak amplitude.
PEAK = {8: 2 * np.sin(np.pi / 7), 13: 2 / (1 + np.sqrt(5)), 19: 2 / (np.sqrt(2) + np.sqrt(6))}
# The SNR in dB at which the GMI is 0.8 of the bits.
GMI = {16: 10.117, 64: 15.003, 256: 19.745}


def designs(*arguments, **options):
    """A design for each seed, and the longest time."""
    found, seconds = [], []
    for seed in range(SEEDS):
        start = time.perf_counter()
        found.append(design(*arguments, seed=seed, **options))
        seconds.append(time.perf_counter() - start)
    return found, max(seconds)


def distance(report):
    report.section("Smallest squared distance over mean energy, beside the best known")
    for (m, n), record in DISTANCE.items():
        found, seconds = designs(m, n)
        ours = min(map(metrics.distance_ratio, found))
        report.ratio(f"({m}, {n}): {ours:.6f}", ours, record, "", at_least=0.998)
        report.value(f"({m}, {n}) time", seconds, "s", at_most=60)


def peak(report):
    report.section("Smallest distance at a peak amplitude of 1, beside the optimum")
    for m, record in PEAK.items():
        found, _ = designs(m, 2, peak=1.0)
        ours = min(modem.quality["smallest_distance"] for modem in found)
        report.ratio(f"({m}, 2): {ours:.6f}", ours, record, "", at_least=0.998)


def gmi(report):
    report.section("SNR for a GMI of 0.8 of the bits, less the best known")
    for m in 16, 64:
        found, seconds = designs(m, 2, "gmi", GMI[m])
        _gmi_row(report, f"M = {m}", max(map(metrics.snr_at_gmi, found)), GMI[m])
        report.value(f"M = {m} time", seconds, "s", at_most=120)


def shipped(report):
    report.section("The same for the shipped designs")
    for m, record in GMI.items():
        _gmi_row(report, f"gs-{m}", metrics.snr_at_gmi(neuralphy.load(f"gs-{m}")), record)


def _gmi_row(report, case, ours, record):
    report.value(f"{case}: {ours:.3f} against {record:.3f}", ours - record, "dB", at_most=0.02)


def ser(report):
    report.section("Symbol error rate")
    for m, snr_db in (16, 12.0), (64, 22.0):
        found, _ = designs(m, 2, "ser", snr_db)
        ours = max(modem.quality["ser"] for modem in found)
        for name, peer in ("QAM", qam(m)), ("the densest packing", design(m)):
            case, theirs = (
                f"M = {m} at {snr_db:g} dB, beside {name}",
                metrics.awgn_ser(peer, snr_db),
            )
            report.ratio(case, ours, theirs, "", at_least=1, lower_is_better=True)


if __name__ == "__main__":
    main(distance, peak, gmi, shipped, ser)
