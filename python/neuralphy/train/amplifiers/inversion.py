"""A predistorter from an amplifier's measured input and output."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import signal
from torch import Tensor

from neuralphy.arrays import Array, Seed
from neuralphy.channels.base import power
from neuralphy.errors import integer
from neuralphy.models.cascade import Branch, Cascade, limiter
from neuralphy.progress import Progress, silent
from neuralphy.single_carrier.predistortion import CascadePredistorter
from neuralphy.train.amplifiers.ensemble import Polynomials, credible_polynomials
from neuralphy.train.amplifiers.identification import MARGIN, Measurement, nmse_db, scaled
from neuralphy.train.amplifiers.layers import TrainableCascade, new_neural_branch, tensor
from neuralphy.train.amplifiers.wiener_hammerstein import (
    WienerHammerstein,
    inverse_curve,
    inverse_filter,
)
from neuralphy.train.descent import Descent
from neuralphy.train.export import seeded
from neuralphy.train.modems.task import training

STEPS = 1500
REPORTED_LEVEL = 0.9

_ROWS, _LENGTH = 4, 512
_TRIED = 1 << 13
_NEIGHBOURS, _WIDTH = 4, 24
_CAUTION = 2.0
_ENSEMBLE_WEIGHT = 5.0  # Against the chosen model, which the start already suits.
_REACH = 8


def predistorter(
    x: ArrayLike, y: ArrayLike, seed: Seed = 0, *, steps: int = STEPS, progress: Progress = silent
) -> CascadePredistorter:
    """The predistorter for the amplifier whose input `x` gave the output `y`.

    The two together have the gain max|y| / max|x|. The predistorter limits its input and its
    output to max|x|, so it never drives the amplifier harder than the measurement did.

    It starts as the inverse of a Wiener-Hammerstein model, and is then trained, with a small
    network beside its curve, through the model that `amplifier` fits and any polynomials that fit
    as well. Its `quality` is the NMSE through that model for 0.9 times `x`: with it, and without
    it at the best plain gain.
    """
    return invert(Measurement(x, y), seed, steps, progress)


def invert(
    measurement: Measurement, seed: Seed, steps: int, progress: Progress
) -> CascadePredistorter:
    """`predistorter`, for a measurement that is aligned already."""
    steps, rng = integer("steps", steps, 1, 10**6), np.random.default_rng(seed)
    found = measurement.identified
    with seeded(int(rng.integers(1 << 62))):
        start = _start(found.classical, measurement.x)
        trained = TrainableCascade(start)
        model = TrainableCascade(found.cascade).requires_grad_(False)
    x = REPORTED_LEVEL * measurement.x
    fits = credible_polynomials(measurement, x[:_TRIED], start(x[:_TRIED]))
    others = Polynomials(fits, _LENGTH) if fits else None
    descent = Descent(
        [(trained.filters, 2e-3), (trained.curves, 2e-3), (trained.networks, 3e-3)], steps
    )
    window, doubt = _doubt(found.cascade(measurement.x), measurement.y)
    with training():
        for step in range(steps):
            wanted = tensor(_batch(measurement.x, rng))
            driven = trained(wanted)
            error = (model(driven) - wanted)[:, MARGIN:-MARGIN]
            spectra = torch.fft.fft(driven[:, MARGIN:-MARGIN] * window, norm="ortho")
            cost = power(error).mean() + (doubt * power(spectra)).mean()
            if others:
                errors = (others(driven) - wanted)[..., MARGIN:-MARGIN]
                cost = cost + _ENSEMBLE_WEIGHT * power(errors).mean()
            descent.step(cost)
            progress((step + 1) / steps)

    cascade, largest = trained.export(), measurement.largest_input
    result = CascadePredistorter(scaled(cascade, largest, largest), largest)
    goal, before, after = (
        v[MARGIN:-MARGIN] for v in (x, found.cascade(x), found.cascade(cascade(x)))
    )
    result.quality = {
        "gain": measurement.largest_output / largest,
        "nmse_before_db": nmse_db(before, goal * np.vdot(goal, before) / np.vdot(goal, goal)),
        "nmse_db": nmse_db(after, goal),
    } | measurement.undone
    return result


def _start(model: WienerHammerstein, x: Array) -> Cascade:
    curve, largest = inverse_curve(model.curve, np.linspace(0, 1, 17)[1:], np.inf)
    return Cascade(
        [
            [Branch(inverse_filter(largest * model.after, 24, x))],
            [Branch(curve=curve), new_neural_branch(_NEIGHBOURS, _WIDTH)],
            [Branch(inverse_filter(model.before, _REACH, curve.gains(np.abs(x)) * x))],
            [limiter(1.0)],
        ]
    )


def _doubt(modelled: Array, y: Array) -> tuple[Tensor, Tensor]:
    """A window, and what power sent at each of its frequencies is taken to add to the error.

    Where the measured output sinks into the model's error, the amplifier's response is unknown.
    """
    window = signal.get_window("hann", _LENGTH - 2 * MARGIN)
    errors, outputs = (
        signal.welch(v[MARGIN:-MARGIN], window=window, detrend=False, return_onesided=False)[1]
        for v in (modelled - y, y)
    )
    doubt = _CAUTION * np.minimum(errors / (outputs + 1e-30), 1)
    return torch.tensor(window / np.sqrt(np.mean(window**2))).float(), torch.tensor(doubt).float()


def _batch(x: Array, rng: np.random.Generator) -> Array:
    """Runs of `x`, some of them weaker, so that other signals are linearised too."""
    rows = x[rng.integers(len(x) - _LENGTH, size=(_ROWS, 1)) + np.arange(_LENGTH)]
    return rows * (1 - 0.5 * rng.random((_ROWS, 1)) ** 3)
