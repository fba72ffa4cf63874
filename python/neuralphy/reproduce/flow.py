"""Fig. 5: the information planes and the loss of the paper's channel estimator."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.information import InformationPlanes, PlaneLog
from neuralphy.plots.planes import draw
from neuralphy.progress import Progress
from neuralphy.reproduce.findings import Claim, Findings, listed
from neuralphy.train import paper_estimator

SNR_DB = 20
_SETTLED = 200
# One batch of 100 is noisy, so a value is the mean of this many steps.
_SPAN = 20


def run(quick: bool, seed: int, progress: Progress) -> Findings:
    log, steps = PlaneLog(), _SETTLED + 2 * _SPAN if quick else 1000
    paper_estimator(snr_db=SNR_DB, steps=steps, seed=seed, planes=log, progress=progress)
    record = log.finish()
    record.name = "The paper's estimator"
    return Findings("Fig. 5: information planes", draw([record]), claims(record))


def claims(record: InformationPlanes) -> list[Claim]:
    first, second, third = (_last(y) / _last(x) for x, y in map(record.plane, ("I", "II", "III")))
    both = np.hstack([record.with_input, record.with_output])
    drift = abs(_settling(both) / _last(both) - 1).max()
    early_loss, last_loss = _settling(record.loss), _last(record.loss)
    return [
        Claim(
            "Plane I: in each layer I(T;V') ends equal to I(T;V)",
            "their ratio is within 5% of 1",
            f"{first.min():.3f} to {first.max():.3f}",
            bool(abs(first - 1).max() < 0.05),
        ),
        Claim(
            "Plane II: in each layer I(T';V') is below I(T;V)",
            "their ratio ends under 1",
            listed(second, ".3f"),
            bool(second.max() < 1),
        ),
        Claim(
            "Plane III: I(T;V) and I(T';V) come together",
            "their ratio ends within 5% of 1",
            listed(third, ".3f"),
            bool(abs(third - 1).max() < 0.05),
        ),
        Claim(
            f"The information hardly changes after {_SETTLED} iterations",
            "every value is then within 5% of its last",
            f"{drift:.1%} at most",
            bool(drift < 0.05),
        ),
        Claim(
            f"Nor does the loss, so {_SETTLED} iterations are enough",
            "it is then within 10% of its last value",
            f"{early_loss:.4f} then, {last_loss:.4f} at the end",
            bool(early_loss < 1.1 * last_loss),
        ),
    ]


def _last(values: Array) -> Array:
    return values[-_SPAN:].mean(axis=0)


def _settling(values: Array) -> Array:
    return values[_SETTLED : _SETTLED + _SPAN].mean(axis=0)
