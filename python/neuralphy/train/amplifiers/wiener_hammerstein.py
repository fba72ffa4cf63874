"""The classical model of an amplifier with memory, and its inverse. This needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, signal

from neuralphy.arrays import Array
from neuralphy.models.cascade import Branch, Curve

_AFTER = 32  # Taps on either side of the middle one.
_KNOTS = 28
_PIECE = 1024
_MOST_ITERATIONS = 12
_FLATNESS = 3e-4
_ELSEWHERE = 0.03  # The weight of the frequencies at which an inverse filter meets no signal.


@dataclass(frozen=True)
class WienerHammerstein:
    """y = after * curve(before * x): a filter, AM/AM and AM/PM, and another filter."""

    before: Array
    curve: Curve
    after: Array

    def sections(self) -> list[list[Branch]]:
        return [[Branch(self.before)], [Branch(self.after, self.curve)]]

    def __call__(self, x: Array) -> Array:
        return filtered(_bent(self.curve, filtered(x, self.before)), self.after)

    @classmethod
    def fit(cls, x: Array, y: Array, used: Array, reach: int) -> "WienerHammerstein":
        """The least-squares fit to the samples that `used` marks, by Levenberg and Marquardt.

        The filter ahead of the curve has `reach` taps on either side of its middle one. It is kept
        only if it explains more than noise would.
        """
        knots = _knots(np.abs(x[used]))
        values = least_squares(_hats(x, knots)[used], y[used])
        plain = cls(np.ones(1), Curve(knots, values), impulse(_AFTER)).refined(x, y, used)
        whole = cls(impulse(reach), plain.curve, plain.after).refined(x, y, used)
        errors = [np.sum(np.abs(y - model(x))[used] ** 2) for model in (plain, whole)]
        return whole if errors[1] < errors[0] * (0.995 - 40 / used.sum()) else plain

    def refined(self, x: Array, y: Array, used: Array) -> "WienerHammerstein":
        """This model, fitted further."""
        model, damping, error = self, 1e-4, (y - self(x))[used]
        for _ in range(_MOST_ITERATIONS):
            normal, gradient = model._normal_equations(x, error, used)
            # Outside the band of x the first filter is hardly seen, and must stay near flat.
            taps = np.add.outer([0, len(normal) // 2], np.arange(len(self.before))).ravel()
            excess, weight = model.before - self.before, _FLATNESS * np.sum(np.abs(y[used]) ** 2)
            normal[taps, taps] += weight
            gradient[taps] -= weight * np.r_[excess.real, excess.imag]
            scale = np.diag(np.diag(normal) + 1e-6 * np.diag(normal).mean())
            while damping < 1e3:
                trial = model._moved(np.linalg.solve(normal + damping * scale, gradient))
                left = (y - trial(x))[used]
                if (ratio := np.linalg.norm(left) / np.linalg.norm(error)) < 1:
                    model, error, damping = trial, left, max(damping / 10, 1e-6)
                    break
                damping *= 10
            if not ratio < 0.999:
                break
        return model

    def _normal_equations(self, x: Array, error: Array, used: Array) -> tuple[Array, Array]:
        """JᵀJ and Jᵀe, for the real parts of all parameters and then their imaginary parts."""
        u = filtered(x, self.before)
        bent = _bent(self.curve, u)
        # The curve is not analytic: a change du moves its output by a·du + b·conj(du).
        step = 1e-3 * self.curve.knots[0]
        along, across = ((_bent(self.curve, u + d) - bent) / d for d in (step, 1j * step))
        taps = shifted(x, len(self.before) // 2)
        direct = np.hstack([(along + across)[:, None] / 2 * taps, _hats(u, self.curve.knots)])
        mirrored = (along - across)[:, None] / 2 * taps.conj()
        after = Branch(self.after)
        direct, mirrored = (
            np.array([after(column.astype(np.complex64), None) for column in columns.T])
            for columns in (direct, mirrored)
        )
        delayed, places = shifted(bent.astype(np.complex64), _AFTER), np.flatnonzero(used)
        size = 2 * (len(direct) + delayed.shape[1])
        normal, gradient = np.zeros((size, size)), np.zeros(size)
        for piece in _pieces(len(places)):
            rows = np.vstack([direct[:, places[piece]], delayed[places[piece]].T])
            jacobian, turned = np.ascontiguousarray([rows, 1j * rows]), mirrored[:, places[piece]]
            jacobian[0, : len(turned)] += turned
            jacobian[1, : len(turned)] -= 1j * turned
            real = jacobian.view(np.float32).reshape(size, -1).astype(np.float64)
            normal += real @ real.T
            gradient += real @ error[piece].astype(complex).view(float)
        return normal, gradient

    def _moved(self, step: Array) -> "WienerHammerstein":
        ends = np.cumsum([len(self.before), len(self.curve.knots)])
        before, values, after = np.split([1, 1j] @ step.reshape(2, -1), ends)
        curve = Curve(self.curve.knots, self.curve.values + values)
        return WienerHammerstein(self.before + before, curve, self.after + after)


def inverse_curve(curve: Curve, shares: Array, largest_input: float) -> tuple[Curve, float]:
    """The curve that makes `curve` give `shares` of its largest output, and that output.

    The inputs stay within `largest_input`, and short of any fold.
    """
    inputs = np.linspace(0, min(largest_input, curve.knots[-1]), 4096)
    outputs = np.maximum.accumulate(np.abs(curve.at(inputs)))
    # On a flat top, noise in the fit must not choose how hard the amplifier is driven.
    largest = 0.995 * outputs[-1]
    needed = np.interp(shares * largest, outputs, inputs)
    return Curve(shares, needed * np.exp(-1j * np.angle(curve.at(needed)))), float(largest)


def inverse_filter(taps: Array, half: int, x: Array) -> Array:
    """2·half + 1 taps that undo `taps` where `x` has power, and are a plain gain elsewhere."""
    frequencies, density = signal.welch(
        x, nperseg=min(256, len(x)), nfft=512, detrend=False, return_onesided=False
    )
    waves = np.exp(-2j * np.pi * frequencies)[:, None]
    response = waves ** (np.arange(len(taps)) - len(taps) // 2) @ taps
    gain = np.average(response, weights=density)
    responses = np.r_[np.sqrt(density / density.max()) * response, np.full(512, _ELSEWHERE * gain)]
    wanted = np.r_[np.sqrt(density / density.max()), np.full(512, _ELSEWHERE)]
    delays = np.tile(waves ** np.arange(-half, half + 1), (2, 1))
    return least_squares(responses[:, None] * delays, wanted)


def least_squares(columns: Array, wanted: Array) -> Array:
    """The weights of complex `columns` (n, k) that come nearest to `wanted` (n,)."""
    return ridge_fits(columns, wanted, [1e-9])[0]


def ridge_fits(columns: Array, wanted: Array, ridges: Sequence[float]) -> list[Array]:
    """`least_squares`, with each weight penalised by `ridge` times its column's energy."""
    normal, target = np.zeros((columns.shape[1],) * 2, complex), np.zeros(columns.shape[1], complex)
    for piece in _pieces(len(columns)):
        part = np.asfortranarray(columns[piece], complex)
        normal += linalg.blas.zherk(1.0, part, trans=2)
        target += (wanted[piece].conj() @ part).conj()
    energies = np.diag(np.diag(normal) + 1e-6 * np.diag(normal).mean())
    return [linalg.cho_solve(linalg.cho_factor(normal + r * energies), target) for r in ridges]


def _pieces(count: int) -> list[slice]:
    """Normal equations are summed over these, so that the wide matrices stay in the cache."""
    return [slice(start, start + _PIECE) for start in range(0, count, _PIECE)]


def impulse(half: int) -> Array:
    return signal.unit_impulse(2 * half + 1, "mid")


def filtered(x: Array, taps: Array) -> Array:
    return np.convolve(x, taps)[len(taps) // 2 :][: len(x)]


def shifted(x: Array, half: int) -> Array:
    """A view (n, 2·half + 1), whose columns are `x` delayed by -half to half samples."""
    return sliding_window_view(np.pad(x, half), 2 * half + 1)[:, ::-1]


def _bent(curve: Curve, u: Array) -> Array:
    amplitudes = np.abs(u) + 1e-20
    return u * (curve.at(amplitudes) / amplitudes)


def _hats(u: Array, knots: Array) -> Array:
    """(n, knots): the output of each curve that is 1 at one knot and 0 at the others."""
    place = np.interp(np.abs(u), np.r_[0, knots], np.arange(len(knots) + 1.0)).astype(np.float32)
    weights = np.maximum(1 - np.abs(place[:, None] - np.arange(1, len(knots) + 1, dtype="f")), 0)
    return weights * np.exp(1j * np.angle(u)).astype(np.complex64)[:, None]


def _knots(amplitudes: Array) -> Array:
    """Amplitudes that are spaced half by how often they occur and half evenly, up to the largest.

    So a knee far below the peak is resolved, and the rare peaks are too.
    """
    ranked = np.sort(amplitudes[amplitudes > 0])
    share = (np.arange(1, len(ranked) + 1) / len(ranked) + ranked / ranked[-1]) / 2
    count = int(np.clip(len(ranked) // 100, 4, _KNOTS))
    # Every knot is a sample's own amplitude, so none lies where there is nothing to fit.
    chosen = np.searchsorted(share, np.arange(1, count + 1) / count - 1e-12)
    return np.unique(ranked[chosen].astype(np.float32))
