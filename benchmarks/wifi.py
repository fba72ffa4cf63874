"""The Wi-Fi receiver on real frames. See docs/benchmarks/wifi.md."""

import json
import sys
from typing import Any

import numpy as np

import neuralphy.blocks
from harness import SHARED_DATA, Report, main
from links import samples_rate, stock_rate_on_link_l
from neuralphy.arrays import Array
from neuralphy.channels.noise import complex_normal
from neuralphy.link import Receiver, Transmitter
from neuralphy.wifi import FrameFormat, with_fcs

RECORDING, IDLE, DRAWS = SHARED_DATA / "wifi_frames.sigmf-data", 2000, 4


def stored() -> tuple[Array, list[Array]]:
    """The recording, and its annotated frames."""
    samples = np.fromfile(RECORDING, "<i2").astype(np.float32).view(np.complex64)
    notes = json.loads(RECORDING.with_suffix(".sigmf-meta").read_text())["annotations"]
    return samples, [samples[n["core:sample_start"] :][: n["core:sample_count"]] for n in notes]


def spaced(frames: list[Array], snr_db: float, seed: int = 0) -> Array:
    unit = [np.pad(frame / np.sqrt(np.mean(np.abs(frame) ** 2)), (IDLE, 0)) for frame in frames]
    signal = np.pad(np.concatenate(unit), (0, IDLE))
    noise = complex_normal(np.random.default_rng([seed, int(snr_db) + 100]), signal.shape)
    return (signal + noise * 10 ** (-snr_db / 20)).astype(np.complex64)


def snr_needed(frames: list[Array], **options: Any) -> float:
    """The mean over the frames: -3 dB, plus twice the sum of the losses from -2 to 30 dB."""
    heard = [
        len(Receiver(FrameFormat(), **options).process(spaced(frames, snr_db, draw)))
        for snr_db in range(-2, 31, 2)
        for draw in range(DRAWS)
    ]
    return -3 + 2 * np.sum(1 - np.array(heard) / len(frames)) / DRAWS


def sensitivity(report: Report) -> None:
    samples, frames = stored()
    report.section("Real frames")
    heard = len(Receiver(FrameFormat()).process(samples))
    report.value("heard as stored", heard, "frames", at_least=len(frames))
    report.section("The SNR that a frame of link W needs; each row adds one thing")
    retries = ["feedback", "priors", "decisions"]
    for label, estimator in ("least squares", "ls"), ("LMMSE", "lmmse"), ("learned", "auto"):
        report.value(label, snr_needed(frames, estimator=estimator, without=retries), "dB")
    report.value("with the decoder's feedback", snr_needed(frames), "dB", at_most=4.3)
    report.value("the same with LMMSE", snr_needed(frames, estimator="lmmse"), "dB")


def speed(report: Report) -> None:
    report.section("wifi_rx in a flowgraph at 30 dB, beside stock's ofdm_rx on link L")
    stock, rng = stock_rate_on_link_l(), np.random.default_rng(0)
    cases = [("link W", stored()[1] * 12, 4)]
    for rate in 6, 54:
        sender = Transmitter(FrameFormat(rate))
        psdus = [with_fcs(rng.bytes(1496)) for _ in range(20 * rate)]
        cases.append((f"1,500 bytes at {rate} Mb/s", sender.bursts(psdus), None))
    for case, frames, target in cases:
        ours = samples_rate(neuralphy.blocks.wifi_rx, spaced(frames, 30))
        report.ratio(case, ours, stock, "MS/s", at_least=target)


if __name__ == "__main__":
    if not RECORDING.exists():
        sys.exit("wifi_frames is not in ../shared/data; docs/benchmarks.md names its source")
    main(sensitivity, speed)
