"""A model of an amplifier from its measured input and output. This needs no torch."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.channels.amplifier import AmplifierModel
from neuralphy.errors import InputError
from neuralphy.models.cascade import Branch, Cascade, limiter
from neuralphy.train.amplifiers.alignment import aligned, without_dc
from neuralphy.train.amplifiers.polynomial import MemoryPolynomial
from neuralphy.train.amplifiers.wiener_hammerstein import WienerHammerstein, filtered

FEWEST_SAMPLES = 1000
MOST_SAMPLES = 1 << 24
MARGIN = 48
"""The samples at each end of a measurement, whose output depends on input that is not known."""

_WORST_NMSE_DB = -10.0
_MOST_FITTED = 1 << 16
# A measurement shows nothing of the response outside its own band, which is just where a
# predistorter acts. So the polynomial is held small, and leaves that to the classical model.
_RIDGES = (1e-5, 1e-3, 1e-1)
_RUN, _ONE_IN = 128, 6  # One run of samples in so many is held out to judge the fits.


@dataclass(frozen=True)
class Identified:
    """An amplifier's best model, its classical model, and the best one's NMSE on held-out data."""

    cascade: Cascade
    classical: WienerHammerstein
    nmse_db: float

    @property
    def is_classical(self) -> bool:
        """Whether the classical model alone explains all that can be explained."""
        return len(self.cascade.sections[-1]) == 1


class Measurement:
    """An amplifier's input `x` and output `y`, aligned, and each divided by its largest amplitude.

    `undone` holds the delay and the carrier offset that were found between them.
    """

    def __init__(self, x: ArrayLike, y: ArrayLike) -> None:
        (x, input_unit), (y, output_unit) = _scaled("x", x), _scaled("y", y)
        x, y, self.undone = aligned(x, y)
        if len(x) < FEWEST_SAMPLES:
            raise InputError(f"x and y overlap in {len(x):,} samples, not {FEWEST_SAMPLES:,}")
        tops = float(np.abs(x).max()), float(np.abs(y).max())
        self.largest_input, self.largest_output = input_unit * tops[0], output_unit * tops[1]
        y = without_dc(x, y, self.undone["carrier_offset"])
        # The highest peak shows the amplifier at its worst, so a long measurement is cut around it.
        start = np.clip(np.abs(x).argmax() - _MOST_FITTED // 2, 0, max(len(x) - _MOST_FITTED, 0))
        self.x: Array = x[start : start + _MOST_FITTED] / tops[0]
        self.y: Array = y[start : start + _MOST_FITTED] / tops[1]

    def as_given(self) -> tuple[Array, Array]:
        """`x` and `y` at their own scales."""
        return self.x * self.largest_input, self.y * self.largest_output

    @functools.cached_property
    def identified(self) -> Identified:
        found = identify(self.x, self.y, np.pad(np.ones(len(self.x) - 2 * MARGIN, bool), MARGIN))
        if found.nmse_db > _WORST_NMSE_DB:
            raise InputError(
                f"the best model is wrong by {found.nmse_db:.0f} dB: the output is too noisy, or "
                "its phase or its sample clock drifts against the input's"
            )
        return found

    def model(self) -> AmplifierModel:
        largest = self.largest_input, self.largest_output
        model = AmplifierModel(scaled(self.identified.cascade, *largest), *largest)
        model.name = "amplifier"
        model.quality = {"nmse_db": self.identified.nmse_db} | self.undone
        return model


def amplifier(x: ArrayLike, y: ArrayLike) -> AmplifierModel:
    """A model with memory of the amplifier whose input `x` gave the output `y`.

    Both are complex (samples,), at one sample rate. A delay, a carrier offset and the receiver's
    DC are left out of the model. Its `quality` holds the first two, and its NMSE on held-out data.
    """
    return Measurement(x, y).model()


@one_thread()
def identify(x: Array, y: Array, used: Array, reach: int = 4) -> Identified:
    """A Wiener-Hammerstein model, with a memory polynomial beside its curve if that helps.

    Only the outputs that `used` marks are fitted. `reach` is that of the first filter, and the
    default is all that a signal of a quarter of the band can show.
    """
    # The curve ends at the highest peak that is fitted, so that one is never held out.
    runs = np.arange(len(x)) // _RUN
    held = used & ((runs - runs[np.argmax(np.abs(x) * used)]) % _ONE_IN == _ONE_IN // 2)
    classical = WienerHammerstein.fit(x, y, used & ~held, reach)
    u, left = filtered(x, classical.before), y - classical(x)
    polynomial = MemoryPolynomial(u)
    trials = dict(zip(_RIDGES, polynomial.fits(left, used & ~held, _RIDGES), strict=True))
    errors = {r: nmse_db((y - left + polynomial(w))[held], y[held]) for r, w in trials.items()}
    ridge, plain = min(errors, key=errors.__getitem__), nmse_db((y - left)[held], y[held])

    classical = classical.refined(x, y, used)
    first, second = classical.sections()
    if errors[ridge] < plain - 0.02:
        polynomial = MemoryPolynomial(filtered(x, classical.before))
        second += polynomial.branches(polynomial.fits(y - classical(x), used, [ridge])[0])
    return Identified(Cascade([first, second]), classical, min(errors[ridge], plain))


def scaled(cascade: Cascade, largest_input: float, gain: float) -> Cascade:
    """`cascade`, made for |x| up to 1, for inputs up to `largest_input`. It limits larger ones."""
    first = limiter(largest_input, 1 / largest_input)
    return Cascade([[first], *cascade.sections, [Branch([gain])]])


def nmse_db(got: Array, wanted: Array) -> float:
    """10·log10(Σ|got - wanted|² / Σ|wanted|²)."""
    return float(20 * np.log10(np.linalg.norm(got - wanted) / np.linalg.norm(wanted) + 1e-15))


def _scaled(name: str, samples: ArrayLike) -> tuple[Array, float]:
    """Checked complex64 samples with a largest amplitude of 1, and what they were divided by."""
    array = np.squeeze(samples)
    if array.dtype.kind in "iuf" and array.shape[1:] == (2,):
        array = array @ [1, 1j]
    if array.dtype.kind != "c" or array.ndim != 1:
        raise InputError(
            f"{name} must be complex samples (n,), or I and Q as (n, 2); "
            f"not {array.dtype} {array.shape}"
        )
    if not FEWEST_SAMPLES <= len(array) <= MOST_SAMPLES:
        raise InputError(
            f"{name} has {len(array):,} samples; give {FEWEST_SAMPLES:,} to {MOST_SAMPLES:,}"
        )
    if not np.isfinite(array).all():
        raise InputError(f"sample {np.isfinite(array).argmin()} of {name} is NaN or infinite")
    if np.all(array == array[0]):
        raise InputError(f"{name} never changes: the measurement is dead")
    largest = float(np.abs(array).max())
    return (array / largest).astype(np.complex64), largest
