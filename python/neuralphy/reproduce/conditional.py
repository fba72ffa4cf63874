"""Fig. 4: the entropy of a channel given its least-squares estimate, against the sample count."""

import itertools

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ENSEMBLE_E
from neuralphy.information import conditional_entropy, kernel_width
from neuralphy.ofdm.estimators.quality import observe
from neuralphy.ofdm.grid import Grid
from neuralphy.plots.reproduction import draw_conditional_entropy
from neuralphy.progress import Progress
from neuralphy.reproduce.findings import Claim, Findings, listed

CARRIERS = (64, 128)
SNRS_DB = (0, 10, 20)
COUNTS = (25, 50, 100, 200, 300, 400, 500, 600, 700, 800, 900, 1000)
# The paper gives no kernel width. The verdicts are for the default, and the others show its effect.
WIDTHS = (1.0, 0.5, 0.25)
_LATE = 580


def run(quick: bool, seed: int, progress: Progress) -> Findings:
    rng = np.random.default_rng(seed)
    counts, draws = ((25, 50, 100, 600), 1) if quick else (COUNTS, 4)
    bits = np.zeros((len(WIDTHS), len(CARRIERS), len(SNRS_DB), len(counts)))
    jobs = list(itertools.product(range(draws), enumerate(CARRIERS)))
    for done, (_, (i, carriers)) in enumerate(jobs, 1):
        half = carriers // 2
        grid = Grid(carriers, range(-half, half, 4), range(-half, half))
        channels = ENSEMBLE_E.responses(carriers, counts[-1], rng)
        for j, snr_db in enumerate(SNRS_DB):
            ls = observe(channels, grid, 10 ** (-snr_db / 10), rng)
            estimates = grid.interpolate(ls[:, grid.pilot_index])
            for k, count in enumerate(counts):
                bits[:, i, j, k] += _at_each_width(channels[:count], estimates[:count]) / draws
        progress(done / len(jobs))
    return Findings(
        "Fig. 4: conditional entropy",
        draw_conditional_entropy(bits, WIDTHS, CARRIERS, SNRS_DB, counts),
        claims(bits, np.array(counts)),
    )


def _at_each_width(z: Array, v: Array) -> Array:
    usual = kernel_width(z), kernel_width(v)
    return np.array([conditional_entropy(z, v, sigma=(w * usual[0], w * usual[1])) for w in WIDTHS])


def claims(bits: Array, counts: Array) -> list[Claim]:
    """The verdicts on entropies of shape (widths, carriers, SNRs, counts)."""
    slopes = np.diff(bits) / np.diff(counts)
    late = bits[..., counts > _LATE]
    return [
        _claim(
            "S(z | LS estimate) falls steadily as B grows",
            "on every curve, each step is down",
            slopes < 0,
        ),
        _claim(
            "It changes slowly at large B",
            "on every curve, the last slope is under 0.1 of the first",
            abs(slopes[..., -1:]) < 0.1 * abs(slopes[..., :1]),
        ),
        _claim(
            f"Past B = {_LATE}, it is lower at a lower SNR",
            "in every pair of neighbouring SNRs",
            np.diff(late, axis=2) > 0,
        ),
        _claim(
            f"Past B = {_LATE}, it is lower for a larger N",
            "at every SNR",
            np.diff(late, axis=1) < 0,
        ),
    ]


def _claim(statement: str, test: str, holds: Array) -> Claim:
    """`holds` is (widths, ..., counts), and a curve passes if it holds at every count."""
    passes = np.reshape(holds.all(axis=-1), (len(holds), -1))
    default, *narrower = passes.sum(axis=1)
    measured = f"{default} of {passes.shape[1]}; at the narrower widths {listed(narrower, 'd')}"
    return Claim(statement, test, measured, bool(passes[0].all()))
