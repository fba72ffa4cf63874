"""The classical transmitters from which training starts. This needs no torch."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.models import load, shipped_names
from neuralphy.models.cascade import Branch, Cascade, Curve
from neuralphy.modem import qam
from neuralphy.single_carrier.pulse import Pulse
from neuralphy.train.amplifiers.wiener_hammerstein import (
    WienerHammerstein,
    inverse_curve,
    inverse_filter,
)

# Amplitudes, as shares of the largest output. The inverse of an amplifier is steepest near 1.
_INVERSE_KNOTS = np.sin(np.linspace(0, np.pi / 2, 21)[1:])
_EXCESS_KNOTS = np.array([0.7, 0.8, 0.9, 1.0, 1.15, 1.3, 1.6, 2.5, 8.0])
_THRESHOLD = 0.9
_CANCELLER_SYMBOLS = 8
_UNSEEN_SHARE, _SEEN_SHARE = 2.5, -0.6


def starting_points(m: int) -> Array:
    """Real (M, 2): points that are shaped for white noise, or else QAM drawn into a disc."""
    if f"gs-{m}" in shipped_names():
        return load(f"gs-{m}").points
    points = qam(m).points
    if m <= 4:
        return points
    square = points / np.abs(points).max(axis=0)
    return square * np.sqrt(1 - square[:, ::-1] ** 2 / 2)


def back_off(model: WienerHammerstein) -> Cascade:
    """A plain gain, which brings a signal of unit power to the amplifier's knee."""
    inverse, _ = inverse_curve(model.curve, np.array([0.7]), 1.0)
    return Cascade([[Branch(np.abs(inverse.values))]])


def classical_predistorter(model: WienerHammerstein, shaped: Array) -> Cascade:
    """The inverse of each part of `model`, for a signal like `shaped`.

    An amplitude of 1 gives the amplifier's largest output, and greater ones are clipped to it.
    """
    inverse, _ = inverse_curve(model.curve, _INVERSE_KNOTS, 1.0)
    bent = 0.7 * shaped * inverse.gains(0.7 * np.abs(shaped))
    equaliser = inverse_filter(model.after, 32, shaped)
    equaliser *= np.linalg.norm(shaped) / np.linalg.norm(Branch(equaliser)(shaped, None))
    last = inverse_filter(model.before, max(len(model.before) - 1, 8), bent)
    return Cascade([[Branch(equaliser)], [Branch(last, inverse)]])


def with_peak_canceller(predistorter: Cascade, pulse: Pulse) -> Cascade:
    """`predistorter`, with a section ahead of its curve that filters the peaks and subtracts them.

    A pulse with a roll-off has more bandwidth than its symbols need, so some signals within the
    band give nothing at all behind the matched filter. Peaks are cancelled with those, at no cost
    in spectrum or in distortion. The filter that picks them out repeats with every symbol.
    """
    rate = pulse.samples_per_symbol
    lags = np.arange(-_CANCELLER_SYMBOLS * rate, _CANCELLER_SYMBOLS * rate + 1)
    within_band = 2 * pulse.band_edge * np.sinc(2 * pulse.band_edge * lags)
    times = np.arange(rate)[:, None, None] / rate - np.arange(-32, 33)
    seen = np.sum(pulse.at(times) * pulse.at(times + lags[:, None] / rate), axis=2) / rate
    taps = _UNSEEN_SHARE * (within_band - seen) + _SEEN_SHARE * seen
    excess = Curve(_EXCESS_KNOTS, np.maximum(_EXCESS_KNOTS - _THRESHOLD, 0))
    canceller = Branch(-taps * np.cos(np.pi * lags / (len(lags) + 1)), excess)
    first, last = predistorter.sections
    return Cascade([first, [Branch(), canceller], last])
