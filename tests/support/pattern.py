"""Pattern frames that are damaged one by one, and what a receiver makes of them."""

import numpy as np

from neuralphy import ofdm, single_carrier, wifi
from neuralphy.channels.noise import complex_normal
from neuralphy.dataset.labelling import Labeller
from neuralphy.link import Receiver, Transmitter

GAP = 400
FORMATS = {
    "ofdm": lambda: ofdm.FrameFormat(modem="qam-64", code="ldpc-5/6"),
    "single-carrier": lambda: single_carrier.FrameFormat("qam-64", "ldpc-5/6", 2),
    "wifi": lambda: wifi.FrameFormat(54),
    "stock": lambda: ofdm.FrameFormat(bps_payload=3),
}


def pattern(format, sizes, first=0, modes=None):
    transmitter = Transmitter(format, level=0.2, test_pattern=True)
    transmitter.number = first
    return transmitter.bursts([bytes(size) for size in sizes], modes)


def on_air(bursts, snrs_db, antennas=1, seed=0):
    """(antennas, samples), in which each burst has its own SNR on each antenna."""
    rng, pieces = np.random.default_rng(seed), []
    for burst, snr_db in zip(bursts, np.broadcast_to(snrs_db, len(bursts)), strict=True):
        slot = np.pad(burst, (GAP // 2, GAP // 2)) * np.exp(2j * np.pi * rng.random((antennas, 1)))
        pieces.append(slot + 0.2 * 10 ** (-snr_db / 20) * complex_normal(rng, slot.shape))
    return np.hstack(pieces).astype(np.complex64)


def frames_in(format, samples, **options):
    receiver = Receiver(format, keep_symbols=True, antennas=len(samples), **options)
    receiver.process(samples)
    frames = receiver.frames
    receiver.flush()
    return frames + receiver.frames


def labelled_in(format, samples, **options):
    labeller = Labeller(format)
    return labeller.add(frames_in(format, samples, **options)) + labeller.flush()
