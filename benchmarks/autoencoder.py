"""The shipped autoencoders beside Hamming (7,4) and QAM, and the two decoders beside each other."""

import time

import numpy as np
from scipy import optimize

import neuralphy
from harness import best_seconds, main
from neuralphy import channels, train
from neuralphy.arrays import to_bits, to_coordinates
from neuralphy.modem import Constellation, GaussianModem, metrics, qam

LABELS = np.arange(1 << 20) % 64


def hamming(report):
    report.section("ae-7-4 beside Hamming (7,4) with maximum-likelihood decoding")
    generator = np.hstack([np.eye(4), [[1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1]]])
    code = Constellation(2 * (to_bits(np.arange(16), 4) @ generator % 2) - 1)
    snrs_db = np.arange(9) + 10 * np.log10(2 * 4 / 7)
    rates = [metrics.awgn_ser(modem, snrs_db) for modem in (neuralphy.load("ae-7-4"), code)]
    for eb_n0, (ours, peer) in enumerate(zip(*rates, strict=True)):
        case, target = f"block errors at Eb/N0 = {eb_n0} dB", 1 / 0.95 if eb_n0 == 5 else 1
        report.ratio(case, ours, peer, "", at_least=target, lower_is_better=True)


def llrs_on_channel_a(modem, snr_db, labels):
    n0 = 10 ** (-snr_db / 10)
    return modem.llr(channels.channel_a(n0)(modem.modulate(labels), 0), n0)


def needed_snr(modem, labels=LABELS, highest=19):
    """Where the GMI on channel A is 0.8 of 6 bits. Every trial meets the same noise."""
    labels = np.tile(labels, 4)

    def excess(snr_db):
        return metrics.gmi_from_llrs(llrs_on_channel_a(modem, snr_db, labels), labels) - 4.8

    return optimize.brentq(excess, 17, highest, xtol=0.002)


def best_scale(llrs, labels):
    """The factor on the LLRs that would give the highest GMI; 1 if they are calibrated."""
    return optimize.minimize_scalar(
        lambda scale: -metrics.gmi_from_llrs(scale * llrs, labels),
        bounds=(0.2, 3),
        options={"xatol": 0.002},
    ).x


def amplifier(report):
    report.section("ae-64-amplifier on channel A, at one sample a symbol")
    modem, few = neuralphy.load("ae-64-amplifier"), LABELS[: 1 << 17]
    report.value("SNR for a GMI of 0.8 (the aim is 17.9)", needed_snr(modem), "dB", at_most=18)
    rivals = [Constellation(level * qam(64).points) for level in (0.6, 0.65, 0.7, 0.75)]
    report.value("  64-QAM, decided by distance", min(plain_snr(x, few) for x in rivals), "dB")
    rivals = [with_gaussians(level * qam(64).points) for level in (0.7, 0.8, 0.9, 1.0, 1.1)]
    fair = min(needed_snr(rival, few, 24) for rival in rivals)
    report.value("  64-QAM, with the same kind of decoder", fair, "dB")
    rivals = [with_gaussians(predistorted_qam(corner)) for corner in (0.98, 1.05, 1.12, 1.2)]
    fair = min(needed_snr(rival, few, 24) for rival in rivals)
    report.value("  the same, behind the amplifier's inverse", fair, "dB")
    report.value("largest |x|", np.abs(modem.modulate(np.arange(64))).max(), at_most=4)
    for snr_db in 10, 14, 18, 22, 26:
        scale = best_scale(llrs_on_channel_a(modem, snr_db, few), few)
        report.value(f"best factor on the LLRs at {snr_db} dB", scale, at_least=0.95, at_most=1.05)


def with_gaussians(points):
    """`points` with the learned modem's kind of decoder: a Gaussian where each one arrives."""
    sent = np.repeat(points @ [1, 1j], 4096)
    arrived = to_coordinates(channels.channel_a()(sent, 1), 2).reshape(len(points), -1, 2)
    return GaussianModem(points, arrived.mean(axis=1), [np.cov(y.T) for y in arrived], 0.016)


def predistorted_qam(corner):
    """The inputs that give 64-QAM with this amplitude at its corners, as far as |x| = 4 can."""
    points = qam(64).points
    radii = np.linalg.norm(points, axis=1, keepdims=True)
    wanted = np.minimum(corner * radii / radii.max(), channels.Rapp()(4.0, 0).real)
    return points / radii * wanted / (1 - wanted**4) ** 0.25


def plain_snr(modem, labels):
    """`needed_snr` for a demapper that is given the mean gain, and distortion as more noise."""
    x = modem.modulate(labels)

    def excess(snr_db):
        y = channels.channel_a(10 ** (-snr_db / 10))(x, 0)
        y /= np.vdot(x, y) / np.vdot(x, x)
        return metrics.gmi_from_llrs(modem.llr(y, np.var(y - x)), labels) - 4.8

    return optimize.brentq(excess, 16, 30, xtol=0.01)


def decoders(report):
    report.section("Each decoder trained afresh for channel A, with the default steps")
    for decoder in "gaussian", "dense":
        start = time.process_time()
        modem = train.autoencoder(
            64, channel="channel_a", snr_db=18, loss="bits", peak=4, decoder=decoder
        )
        report.value(f"{decoder}: training", time.process_time() - start, "s of CPU")
        report.value(f"{decoder}: SNR for a GMI of 0.8", needed_snr(modem), "dB")
        y, few = channels.channel_a(0.016)(modem.modulate(LABELS), 0), LABELS[: 1 << 17]
        for snr_db in 12, 24:
            scale = best_scale(llrs_on_channel_a(modem, snr_db, few), few)
            report.value(f"{decoder}: best factor on the LLRs at {snr_db} dB", scale)
        seconds = best_seconds(lambda modem=modem, y=y: modem.llr(y, 0.016))
        report.value(f"{decoder}: llr()", len(y) / seconds / 1e6, "Msym/s")


if __name__ == "__main__":
    main(hamming, amplifier, decoders)
