"""A Gaussian for each point, shrunk toward what a radio's faults can do to the points.

Fitting each point alone spends M·N(N+3)/2 numbers, and their noise costs more than a mild channel
does. So the means and the covariances are expanded in groups of terms, from the simplest to a
free value for each point, and each group is kept only as far as it stands above the noise.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array, to_coordinates, to_samples
from neuralphy.modem import GaussianModem, Modem
from neuralphy.modem.padded import gaussian_modem
from neuralphy.train.demappers.known import Known, amplifier_terms, orthonormal, sums_by_label

_MOST_TERMS = 40
# Noise is never put further below the signal than this, so that LLRs stay finite.
_LEAST_NOISE = 1e-9


class GaussianFit:
    """Running sums of known symbols, and the `GaussianModem` that they give."""

    def __init__(self, modem: Modem, first: Known, rng: np.random.Generator) -> None:
        self._points = modem.points
        n = first.y.shape[1]
        self._x = np.pad(modem.points, ((0, 0), (0, n - modem.n))) / np.sqrt(modem.energy)
        self._origin = first.y.mean(axis=0)
        self._upper = np.triu_indices(n)
        self._counts = np.zeros(modem.m)
        self._sums = np.zeros((modem.m, n))
        self._products = np.zeros((modem.m, len(self._upper[0])))
        amplifier = [amplifier_terms(self._x, exponent) for exponent in (0, 2, 1, 3, 4)]
        self._mean_shapes = [shape for term in amplifier[:3] for shape in _turns(term)]
        self._mean_terms = [np.ones((modem.m, 1)), *amplifier, *_monomials(self._x, range(2, 6))]

    def add(self, known: Known, weight: float = 1.0) -> None:
        """Count symbols in; or, with a weight of -1, out again."""
        y, m = known.y - self._origin, len(self._points)
        self._counts += weight * np.bincount(known.labels, minlength=m)
        self._sums += weight * sums_by_label(y, known.labels, m)
        products = y[:, self._upper[0]] * y[:, self._upper[1]]
        self._products += weight * sums_by_label(products, known.labels, m)

    def modem(self, n0: float) -> GaussianModem:
        """The fit. `n0` is the white part of the noise if that is known, and otherwise zero."""
        counts, n = self._counts, self._x.shape[1]
        averages = self._sums / np.maximum(counts, 1)[:, None]
        scatter = np.empty((len(counts), n, n))
        rows, columns = self._upper
        scatter[:, rows, columns] = scatter[:, columns, rows] = self._products
        least = _LEAST_NOISE * np.einsum("jaa", scatter).sum() / counts.sum()
        scatter -= _outer(self._sums, averages)

        expansion = _Expansion(averages + self._origin, counts, self._mean_terms)
        # With few repeats of a label, what no smooth term explains must stand in for the noise.
        repeats = counts.sum() - np.count_nonzero(counts)
        noise = (np.einsum("jaa", scatter).sum() / n + expansion.misfit) / (repeats + 1)
        shapes = [shape - counts @ shape / counts.sum() for shape in self._mean_shapes]
        means, spent = expansion.shrunk(shapes, max(noise, least), free=True)

        errors = averages + self._origin - means
        scatter += _outer(errors * counts[:, None], errors)
        # The errors of a fit are smaller on its own symbols than on new ones.
        scatter *= (counts.sum() * n + spent) / max(counts.sum() * n - spent, n)
        covariances = self._covariances(scatter + least * counts[:, None, None] * np.eye(n), means)
        n0 = n0 or 2 * np.linalg.eigvalsh(covariances).min()
        return gaussian_modem(self._points, means, covariances - n0 / 2 * np.eye(n), n0)

    def _covariances(self, scatter: Array, means: Array) -> Array:
        counts, (m, n) = self._counts, means.shape
        pooled = np.einsum("jaa", scatter).sum() / (n * counts.sum())
        centred = means - means.mean(axis=0)
        centred /= np.sqrt(np.mean(centred**2)) or 1
        radial, tangent = _turns(centred)
        shapes = [
            np.tile(np.eye(n), (m, 1, 1)),
            _outer(tangent, tangent),  # Phase noise.
            _outer(radial, radial),  # Fading, and noise that an amplifier has compressed.
        ]
        observed = scatter.reshape(m, -1) / np.maximum(counts, 1)[:, None]
        expansion = _Expansion(observed, counts, [np.ones((m, 1)), *_monomials(centred, [2, 1])])
        # Each entry off the diagonal stands twice, with half the variance of one on it.
        noise = pooled**2 * (1 + 1 / n)
        smooth, _ = expansion.shrunk([s.reshape(m, -1) for s in shapes], noise, free=False)
        variances, axes = np.linalg.eigh(smooth.reshape(m, n, n))
        # A fit that is sure of the large variances says little of one far below them.
        floor = min(0.5, 4 / np.sqrt(counts.sum())) * pooled
        return _toward_scatter(np.maximum(variances, floor), axes, scatter, counts)


class _Expansion:
    """Averages (M, D), each of `counts` values, on groups of terms (M, K) that serve each column.

    `misfit` is the mean square that all the terms together leave, on the scale of one value.
    """

    def __init__(self, averages: Array, counts: Array, groups: Sequence[Array]) -> None:
        self._averages, self._counts = averages, counts
        # A label that has not been seen weighs almost nothing, so the terms fill it in.
        self._root = np.sqrt(counts + 1e-6)[:, None]
        self._bases = orthonormal(group * self._root for group in groups)
        basis, values = np.hstack(self._bases), averages * self._root
        self._spare = np.count_nonzero(counts) - basis.shape[1]
        left = values - basis @ (basis.T @ values)
        self.misfit = float(np.sum(left**2) / (max(self._spare, 1) * averages.shape[1]))

    def shrunk(self, shapes: list[Array], noise: float, free: bool) -> tuple[Array, float]:
        """The fit, (M, D), and how many numbers it spent.

        It starts from multiples of `shapes`, each (M, D). `noise` is the variance of one value.
        With `free`, each row may also move by itself.
        """
        left = self._averages * self._root
        spent = 0.0
        for basis in orthonormal((shape * self._root).reshape(-1, 1) for shape in shapes):
            part = (basis @ (basis.T @ left.reshape(-1))).reshape(left.shape)
            keep = _james_stein(part, 1, noise) if spent else 1.0
            left, spent = left - keep * part, spent + keep
        for basis in self._bases:
            part, size = basis @ (basis.T @ left), basis.shape[1] * left.shape[1]
            keep = _james_stein(part, size, noise)
            left, spent = left - keep * part, spent + keep * size
        errors = left / self._root
        if free and self._spare > 0:
            size = np.count_nonzero(self._counts) * left.shape[1] - spent
            keep = _james_stein(left, size, noise)
            signal = keep * self._counts / self._counts.mean()
            share = signal / (signal + 1 - keep + 1e-12)
            errors, spent = errors * (1 - share[:, None]), spent + keep * size
        return self._averages - errors, spent


def _james_stein(part: Array, size: float, noise: float) -> float:
    """The share to keep of `part`, which is made of `size` noisy numbers.

    One standard deviation of margin keeps out most groups that are noise alone.
    """
    expected = noise * (size + np.sqrt(2 * max(size, 0)))
    power = np.sum(part**2)
    return float(min(1 - expected / power, 1)) if power > max(expected, 0) else 0.0


def _toward_scatter(variances: Array, axes: Array, scatter: Array, counts: Array) -> Array:
    """The posterior mean under an inverse-Wishart prior, whose strength is fitted by moments."""
    n = scatter.shape[1]
    whiten = axes / np.sqrt(variances)[:, None, :]
    excess = whiten.transpose(0, 2, 1) @ scatter @ whiten - counts[:, None, None] * np.eye(n)
    dispersion = np.sum(excess**2) / (n * (n + 1)) - counts.sum()
    weight = max(dispersion, 0) / np.sum(counts**2)
    # However badly the prior fits, it counts as a few symbols, which keeps the result invertible.
    weight = min(weight, 1 / (n + 2))
    prior = (axes * variances[:, None, :]) @ axes.transpose(0, 2, 1)
    return (prior + weight * scatter) / (1 + weight * counts[:, None, None])


def _monomials(x: Array, degrees: Sequence[int]) -> list[Array]:
    """For each degree that has few enough of them, all products of that many columns."""
    groups = []
    for degree in degrees:
        choices = itertools.combinations_with_replacement(range(x.shape[1]), degree)
        columns = list(itertools.islice(choices, _MOST_TERMS + 1))
        if len(columns) <= _MOST_TERMS:
            groups.append(x[:, columns].prod(axis=2))
    return groups


def _turns(x: Array) -> list[Array]:
    """`x`, and `x` turned by a right angle."""
    return [x, to_coordinates(1j * to_samples(x), x.shape[1])]


def _outer(a: Array, b: Array) -> Array:
    return a[:, :, None] * b[:, None, :]
