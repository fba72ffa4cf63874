"""Fig. 3: gradient search beside the autoencoder, and what each costs."""

import time
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array
from neuralphy.modem.search.gradient import GradientSearch
from neuralphy.plots.reproduction import draw_constellations
from neuralphy.progress import Progress
from neuralphy.reproduce import shapes
from neuralphy.reproduce.findings import Claim, Findings, listed
from neuralphy.train import autoencoder
from neuralphy.train.modems.shaping import STEPS
from neuralphy.train.modems.yardsticks import paper_epoch_seconds, paper_parameter_count

SIZES = ((8, 2), (16, 2), (16, 3))
_STARTS = 4
_PAPER_EPOCHS = 10**6


@dataclass(frozen=True)
class Runs:
    """The points that one method found from each random start, and the mean time of a start."""

    points: list[Array]
    seconds: float

    @property
    def best(self) -> Array:
        return max(self.points, key=shapes.packing)


def run(quick: bool, seed: int, progress: Progress) -> Findings:
    rng = np.random.default_rng(seed)
    starts, steps, timed_epochs = (1, 10, 10) if quick else (_STARTS, STEPS, 2000)
    # Timed first, so that torch's first-use costs fall in no measurement.
    epochs = {size: paper_epoch_seconds(*size, timed_epochs) for size in SIZES}
    searched, learned = {}, {}
    for index, (m, n) in enumerate(SIZES):
        began = time.process_time()
        points = [_search(m, n, rng) for _ in range(starts)]
        searched[m, n] = Runs(points, (time.process_time() - began) / starts)
        began, points = time.process_time(), []
        for start in range(starts):
            points.append(autoencoder(m, n, decoder="paper", steps=steps, seed=rng).points)
            progress((index + (start + 1) / starts) / len(SIZES))
        learned[m, n] = Runs(points, (time.process_time() - began) / starts)
    methods = {"gradient search": searched, "autoencoder": learned}
    best = {name: [runs[size].best for size in SIZES] for name, runs in methods.items()}
    return Findings(
        "Fig. 3: constellations",
        draw_constellations(
            {name: [(p, shapes.packing(p)) for p in row] for name, row in best.items()}
        ),
        _shape_claims(searched, learned) + _cost_claims(searched, learned),
        _costs(searched, learned, epochs),
    )


def _search(m: int, n: int, rng: np.random.Generator) -> Array:
    search = GradientSearch(m, n, seed=rng)
    search.advance(search.paper_steps)
    return search.points


_BySize = dict[tuple[int, int], Runs]


def _shape_claims(searched: _BySize, learned: _BySize) -> list[Claim]:
    ratios = [shapes.packing(learned[s].best) / shapes.packing(searched[s].best) for s in SIZES]
    triangles = [
        shapes.triangular_share(runs[s].best) for runs in (searched, learned) for s in SIZES[:2]
    ]
    mismatch = min(
        shapes.mismatch(a, b) for a in searched[8, 2].points for b in learned[8, 2].points
    )
    shells = [shapes.is_centre_and_shell(points) for points in searched[16, 3].points]
    thickness = min(map(shapes.thickness, learned[16, 3].points))
    return [
        Claim(
            "Autoencoders find constellations as good as the search's local optima",
            "d²min/E is at least 0.9 of the search's, at each size",
            listed(ratios, ".2f"),
            min(ratios) >= 0.9,
        ),
        Claim(
            "For N = 2 the search's points form a nearly hexagonal lattice",
            "3/4 of the points lie on nearly equilateral triangles, for M = 8 and 16",
            listed(triangles[:2], ".0%"),
            min(triangles[:2]) >= 0.75,
        ),
        Claim(
            "So do the autoencoder's",
            "the same",
            listed(triangles[2:], ".0%"),
            min(triangles[2:]) >= 0.75,
        ),
        Claim(
            "For (8, 2), an autoencoder finds a rotation of the search's points",
            "some pair of starts differs by under 0.1 of the smallest distance",
            f"{mismatch:.3f}",
            mismatch < 0.1,
        ),
        Claim(
            "For (16, 3), the search puts one point at the origin and 15 on a sphere",
            "in some start, to within 0.2 of the radius",
            f"{sum(shells)} of {len(shells)} starts",
            any(shells),
        ),
        Claim(
            "For (16, 3), the autoencoder's points lie almost in a plane",
            "in some start, the thinnest axis is under 0.25 of the widest",
            f"{thickness:.2f} at the least",
            thickness < 0.25,
        ),
    ]


def _cost_claims(searched: _BySize, learned: _BySize) -> list[Claim]:
    counts = [paper_parameter_count(m, n) for m, n in SIZES]
    slowdowns = [learned[size].seconds / searched[size].seconds for size in SIZES]
    return [
        Claim(
            "The autoencoder has (2M+1)(M+N) + 2M parameters",
            "the trained networks have exactly so many",
            listed(counts, "d"),
            counts == [(2 * m + 1) * (m + n) + 2 * m for m, n in SIZES],
        ),
        Claim(
            "Training costs far more than searching",
            "10 times the time, at each size, even with our shorter training",
            listed(slowdowns, ".0f") + " times",
            min(slowdowns) >= 10,
        ),
    ]


def _costs(
    searched: _BySize, learned: _BySize, epochs: dict[tuple[int, int], float]
) -> list[list[str]]:
    columns = {
        "Parameters of the search, M N": [str(m * n) for m, n in SIZES],
        "Parameters of the autoencoder": [str(paper_parameter_count(*size)) for size in SIZES],
        "One search, CPU s": [f"{searched[size].seconds:.2f}" for size in SIZES],
        "One training as we do it, CPU s": [f"{learned[size].seconds:.1f}" for size in SIZES],
        "The paper's 10⁶ epochs, CPU s, extrapolated": [
            f"{_PAPER_EPOCHS * epochs[size]:.0f}" for size in SIZES
        ],
    }
    header = ["(M, N)", *map(str, SIZES)]
    return [header, *([name, *values] for name, values in columns.items())]
