"""Eq. 11 to 13: a decoder's empirical and expected risk against the size of its training set."""

import itertools

import numpy as np
from scipy.special import log_softmax

from neuralphy.arrays import Array
from neuralphy.models import load
from neuralphy.modem.search.geometry import squared_distances
from neuralphy.plots.reproduction import draw_risk
from neuralphy.progress import Progress
from neuralphy.reproduce.findings import Claim, Findings
from neuralphy.train.modems.yardsticks import fitted_paper_decoder

SNR_DB = 10
COUNTS = (64, 128, 256, 512, 1024, 2048, 4096, 8192)


def run(quick: bool, seed: int, progress: Progress) -> Findings:
    rng = np.random.default_rng(seed)
    counts, draws, steps, fresh = (
        ((64, 1024), 1, 100, 20_000) if quick else (COUNTS, 4, 600, 200_000)
    )
    points, n0 = load("qam-16").points, 10 ** (-SNR_DB / 10)

    def transmit(count: int) -> tuple[Array, Array]:
        labels = rng.integers(len(points), size=count)
        return points[labels] + rng.normal(0, np.sqrt(n0 / 2), (count, 2)), labels

    unseen, truth = transmit(fresh)
    # The true posterior's risk is H(z | v).
    floor = log_loss(-squared_distances(unseen, points) / n0, truth)
    empirical, expected = np.empty((2, len(counts), draws))
    for done, (i, draw) in enumerate(itertools.product(range(len(counts)), range(draws)), 1):
        y, labels = transmit(counts[i])
        decoder = fitted_paper_decoder(y, labels, len(points), steps, int(rng.integers(2**63)))
        empirical[i, draw] = log_loss(decoder(y), labels)
        expected[i, draw] = log_loss(decoder(unseen), truth)
        progress(done / expected.size)
    gaps = (expected - empirical).mean(axis=1)
    claims = [
        Claim(
            "No decoder's expected risk is below H(z | v)",
            "it holds for every trained decoder",
            f"{expected.min():.3f} bits at the least; H(z | v) is {floor:.3f}",
            bool(expected.min() >= floor),
        ),
        Claim(
            "A finite training set leaves the expected risk above the empirical one",
            "the mean gap is positive at every B",
            f"{gaps.min():.3f} bits at the least",
            bool(gaps.min() > 0),
        ),
        Claim(
            "The two approach each other as B grows",
            "the last gap is under 0.1 of the first",
            f"{gaps[0]:.2f} bits at B = {counts[0]}, {gaps[-1]:.3f} at {counts[-1]:,}",
            bool(abs(gaps[-1]) < 0.1 * gaps[0]),
        ),
    ]
    return Findings("Eq. 11 to 13: risk", draw_risk(counts, empirical, expected, floor), claims)


def log_loss(scores: Array, labels: Array) -> float:
    """The mean cross-entropy in bits of scores (n, M), before the softmax."""
    return float(-log_softmax(scores, axis=1)[np.arange(len(labels)), labels].mean() / np.log(2))
