"""The generalised memory polynomial of Morgan, Ma, Kim, Zierdt and Pastalan. It needs no torch."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.models.cascade import Branch, Curve
from neuralphy.train.amplifiers.wiener_hammerstein import least_squares, shifted

# A term is v[n - d] · |v[n - d - lag]|^power. These are (power, lag, the delays d).
_TERMS = (
    (0, 0, range(-12, 24)),
    *((power, 0, range(-3, 12)) for power in range(1, 7)),
    *((power, lag, range(-1, 5)) for lag in (-2, -1, 1, 2) for power in (1, 2, 3)),
)
_KNOTS = 128


def fit_polynomial(v: Array, y: Array, used: Array, beside: Sequence[Branch] = ()) -> list[Branch]:
    """The section of 198 terms that takes `v` nearest to `y`, on the samples that `used` marks.

    The taps of the branches `beside` it are fitted anew along with its own.
    """
    v = v.astype(np.complex64)
    amplitudes = np.abs(v)
    knots = np.linspace(0, amplitudes.max(), _KNOTS + 1)[1:]
    terms = [(b.curve, b.lag, range(-b.half, b.half + 1)) for b in beside] + [
        (Curve(knots, knots ** (power + 1)) if power else None, lag, delays)
        for power, lag, delays in _TERMS
    ]
    places, columns = [], []
    for curve, lag, delays in terms:
        half = max(-delays[0], delays[-1])
        places.append((half, half + np.array(delays)))
        bent = Branch(curve=curve, lag=lag)(v, amplitudes)
        columns.append(shifted(bent, half)[used][:, places[-1][1]])
    weights = least_squares(np.hstack(columns), y[used], ridge=1e-8)
    ends = np.cumsum([len(delays) for *_, delays in terms])
    section = []
    for (curve, lag, _), (half, where), part in zip(
        terms, places, np.split(weights, ends[:-1]), strict=True
    ):
        taps = np.zeros(2 * half + 1, complex)
        taps[where] = part
        section.append(Branch(taps, curve, lag))
    return section
