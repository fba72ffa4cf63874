"""The tutorial's network beside a classical compensator of the transmitter's IQ imbalance."""

import functools
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import optimize

import neuralphy
from harness import Report, main
from neuralphy import dataset, evaluate
from neuralphy.evaluate.threshold import needed_snr
from neuralphy.link import Receiver
from neuralphy.modem import Constellation
from neuralphy.ofdm import FrameFormat

PAGE = Path(__file__).parents[1] / "docs" / "neural-receiver.md"
FOLDER = tempfile.TemporaryDirectory()
FADING, IMBALANCE = "multipath(doppler=5e-5)", "iq_imbalance(1, 10)"
QAM = neuralphy.load("qam-64")


def link(modem):
    return FrameFormat(modem=modem, code="ldpc-3/4")


def mirrored(cells):
    return np.roll(cells[..., ::-1], 1, -1)


class Compensator(Constellation):
    """Soft cancellation of the image, for cells y[k] = h[k] (x[k] + leak · conj x[-k]) + noise.

    It takes the network's place in the receiver. The receiver's n0 counts the image as noise, so
    it is weighed against the power of the empty carriers, which does not.
    """

    fft_len, antennas = 64, 1

    def __init__(self, leak, weights):
        super().__init__(QAM.points)
        self.leak, self.weights = leak, weights

    def frame_llrs(self, cells, known, channel, n0):
        y, h = cells[:, 0], channel[:, 0]
        power, empty = np.abs(h) ** 2 + 1e-9, ~known.any(axis=(0, 1))
        floor = np.mean(np.abs(y[..., empty]) ** 2, axis=(1, 2))
        z, noise = y * h.conj() / power, (self.weights @ [floor, n0])[:, None, None] / power
        mean, variance = np.zeros_like(z), np.ones(z.shape)
        for _ in range(3):
            mean, variance = np.where(known != 0, known, mean), variance * (known == 0)
            cleaned = z - self.leak * mirrored(mean).conj()
            left = noise + abs(self.leak) ** 2 * mirrored(variance)
            llrs = self.llr(cleaned.ravel(), left.ravel())
            mean, variance = (x.reshape(z.shape) for x in self.soft_symbols(llrs))
        return llrs.reshape(*z.shape, -1)


def fitted_compensator(records):
    """The leak by least squares, and the noise's two weights by GMI, on the network's frames."""
    frames = neuralphy.train.FrameDataset(records)
    items = [frames[row] for row in range(0, len(frames), 10)]
    batch = {key: np.array([item[key].numpy() for item in items]) for key in items[0]}
    cells, known, channel = (batch[key] @ [1, 1j] for key in ("cells", "known", "channel"))
    mask, bits = batch["mask"], batch["bits"][batch["mask"]].astype(int)
    sent = known.copy()
    sent[mask] = QAM.modulate(bits @ (1 << np.arange(5, -1, -1)))
    image, error = channel[:, 0] * mirrored(sent).conj(), cells[:, 0] - channel[:, 0] * sent
    leak = np.vdot(image[mask], error[mask]) / np.vdot(image[mask], image[mask])

    def loss(logs):
        llrs = Compensator(leak, np.exp(logs)).frame_llrs(cells, known, channel, batch["n0"])
        return np.logaddexp(0, (1 - 2 * bits) * llrs[mask]).mean()

    options = {"initial_simplex": [[0, -2], [-1, -2], [0, -1]], "maxfev": 25}
    best = optimize.minimize(loss, [0, -2], method="Nelder-Mead", options=options)
    return Compensator(leak, np.exp(best.x))


def collected(modem, recording, path=None):
    receiver = Receiver(link(modem), keep_symbols=True)
    with dataset.Collector(receiver.format, path) as collector:
        for part in np.array_split(np.fromfile(recording, np.complex64), 20):
            receiver.process(part)
            collector.add(receiver.frames)
    return collector.score


@functools.cache
def receivers():
    """The tutorial's own scripts, run on its recording."""
    os.chdir(FOLDER.name)
    sys.path.append(FOLDER.name)
    scripts = re.findall(r"Save this as `(\S+)`.*?```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    for name, text in scripts:
        Path(name).write_text(text)
    send = "tx --test-pattern --packets 2000 --packet-size 300 --modem qam-64 --code ldpc-3/4"
    command = [sys.executable, "-m", "neuralphy", *send.split(), "--to", "sent.cf32"]
    subprocess.run(command, check=True, capture_output=True)
    runpy.run_path("air.py")
    collected(QAM, "train.cf32", "frames")
    return {
        "built-in": QAM,
        "compensator": fitted_compensator(dataset.load("frames")),
        "network": runpy.run_path("learn.py")["mine"],
    }


def recording(report: Report) -> None:
    report.section("The held-out recording of 2,000 frames")
    for name, modem in receivers().items():
        score = collected(modem, "test.cf32")
        report.value(f"{name}, BLER", score.bler)
        report.value(f"{name}, GMI", score.gmi, "bits")


def sweep(report: Report) -> None:
    report.section("The SNR at which 10% of 2,000 packets are lost, on the same fades")
    cases = [(name, modem, f"{IMBALANCE}, {FADING}") for name, modem in receivers().items()]
    for name, modem, channel in [*cases, ("built-in, with no imbalance", QAM, FADING)]:
        trial = evaluate.LinkTrial(link(modem), channel=channel, packet_bytes=300)
        guess = 26 if name == "built-in" else 22
        report.value(name, needed_snr(trial, 2000, guess, step=1.5), "dB")


if __name__ == "__main__":
    main(recording, sweep)
