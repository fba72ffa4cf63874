"""Finding what was sent in what arrived, through an amplifier, a delay and a carrier offset."""

import numpy as np
from scipy import fft, signal

from neuralphy.arrays import Array, phasors
from neuralphy.errors import InputError

_LAG = 6
# The share of y that x explains, times their independent samples. Unrelated signals reach about 20.
_EVIDENCE = 60.0


def lag_products(x: Array) -> Array:
    """x[n]·conj(x[n - 6]) less its mean: a signal that a carrier offset only turns as a whole."""
    products = x * np.roll(x, _LAG).conj()
    return products - products.mean()


def carrier_offset(x: Array, y: Array) -> float:
    """The f, in cycles a sample, for which y is most like x·e^(2πjfn). They have no delay."""
    beat, size = y * x.conj(), fft.next_fast_len(2 * len(x))
    coarse = float(fft.fftfreq(size)[np.abs(fft.fft(beat, size)).argmax()])
    # What is left is under a quarter of a turn in all, so the halves' phases give it.
    halves = np.array_split(turned(beat, -coarse).astype(complex), 2)
    return coarse + float(np.angle(halves[1].sum() * halves[0].sum().conj())) / (np.pi * len(x))


def turned(x: Array, frequency: float) -> Array:
    return x * phasors(frequency * np.arange(len(x)))


def likeness(x: Array, y: Array) -> float:
    """The share of y's power that a multiple of x explains."""
    x, y = x.astype(complex), y.astype(complex)
    return float(abs(np.vdot(x, y)) ** 2 / (np.vdot(x, x).real * np.vdot(y, y).real + 1e-300))


def related(x: Array, y: Array) -> bool:
    """Whether `y` is more like `x` than the best of many delays and offsets would be by chance."""
    spectra = [np.abs(fft.fft(v.astype(complex))) ** 2 + 1e-300 for v in (x, y)]
    independent = spectra[0].sum() * spectra[1].sum() / (spectra[0] @ spectra[1] + 1e-300)
    return bool(likeness(x, y) > min(_EVIDENCE / independent, 0.5))


def aligned(x: Array, y: Array) -> tuple[Array, Array, dict[str, float]]:
    """The parts of an amplifier's input and output that belong together, and what was undone.

    That is a delay of whole samples, and a carrier offset if it turns the phase noticeably. The
    gain, the phase and a fraction of a sample are left for the model.
    """
    lags = signal.correlation_lags(len(y), len(x))
    rough = int(lags[np.abs(signal.correlate(lag_products(y), lag_products(x))).argmax()])
    offset = carrier_offset(*_overlap(x, y, rough))
    if abs(offset) * len(_overlap(x, y, rough)[0]) < 0.01:
        offset = 0.0
    y = turned(y, -offset) if offset else y
    delay = int(lags[np.abs(signal.correlate(y, x)).argmax()])
    x, y = _overlap(x, y, delay)
    if not related(x, y):
        raise InputError(
            "the output does not follow the input at any delay: the two are not of one "
            "measurement, or not at one sample rate, or the amplifier is dead"
        )
    return x, y, {"delay": delay, "carrier_offset": offset}


def without_dc(x: Array, y: Array, offset: float) -> Array:
    """`y` less the receiver's DC, if that stands out. Undoing `offset` has made it a tone."""
    tone = turned(np.ones(len(y), np.complex64), -offset)
    shape, left = (v - x * (np.vdot(x, v) / np.vdot(x, x)) for v in (tone, y))
    if likeness(shape, left) * len(y) < _EVIDENCE:
        return y
    return y - tone * (np.vdot(shape, left) / np.vdot(shape, shape))


def _overlap(x: Array, y: Array, delay: int) -> tuple[Array, Array]:
    x, y = x[max(-delay, 0) :], y[max(delay, 0) :]
    return x[: len(y)], y[: len(x)]
