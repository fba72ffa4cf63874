"""Telling known symbols that can be learned from, from wrong labels and a dead link."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, gammaln

from neuralphy.arrays import Array
from neuralphy.modem import Modem
from neuralphy.train.demappers.known import Known, amplifier_terms, orthonormal, sums_by_label

NO_SIGNAL = "the samples tell nothing of their labels: the link is dead or the labels are wrong"
WRONG_LABELS = "the labels do not match the samples"

ROUGHNESS = 2e-3
"""The share of the received power by which a real channel may differ from the regression."""

# How often noise alone may pass as a signal.
_FALSE_PASS = 1e-8
# Past this share of wrong labels, the others are not trusted either.
_MOST_WRONG = 0.25
# The share of the received power that may follow the labels but not the points.
_MOST_MISFIT = 0.25
# Right labels leave Student's t errors, so that heavy-tailed noise is not taken for wrong ones.
_TAIL = 4
_TINY = 1e-18


@dataclass(frozen=True)
class _Fit:
    """A regression of y on the points, under which a share `wrong` of the labels is random."""

    coefficients: Array
    variance: float
    wrong: float


class Screen:
    """Judges blocks of known symbols by a robust regression of y on 1 and x·|x|^k, k = 0 to 4.

    `terms` is (M, K): those functions of each point, made orthonormal. `block` is the fewest
    symbols that it can judge, which grows while it is in doubt.
    """

    def __init__(self, modem: Modem) -> None:
        points = modem.points / np.sqrt(modem.energy)
        amplifier = (amplifier_terms(points, exponent) for exponent in range(5))
        groups = orthonormal([np.ones((modem.m, 1)), *amplifier])
        self.terms = np.hstack(groups) * np.sqrt(modem.m)
        self.block = self._least_block = 32 * max(2, modem.n)
        self._linear = groups[1]
        self._last: _Fit | None = None

    def judge(self, known: Known) -> tuple[Known, str | None]:
        """The symbols to learn from; or none, and why."""
        offsets = np.sum((known.y - np.median(known.y, axis=0)) ** 2, axis=1)
        known = known[offsets <= 100 * np.sort(offsets)[len(offsets) * 9 // 10]]
        evidence = self._evidence(known)
        judged = self.block
        if evidence < 1.5:
            self.block = min(2 * judged, 16 * self._least_block)
        if evidence < 1:
            return known[:0], NO_SIGNAL
        fit, right = self._regress(known)
        if fit.wrong > _MOST_WRONG or self._is_scrambled(known):
            self.block = min(2 * judged, 16 * self._least_block)
            return known[:0], WRONG_LABELS
        if evidence > 4:
            self.block = max(judged // 2, self._least_block)
        self._last = fit
        return known[right], None

    def _evidence(self, known: Known) -> float:
        """Bartlett's test that y depends on the points, over its threshold."""
        x, y = (
            orthonormal([np.ones((len(known), 1)), values])[1]
            for values in (self._linear[known.labels], known.y - known.y[0])
        )
        if not (x.size and y.size):
            return 0.0
        correlations = np.linalg.svd(x.T @ y, compute_uv=False)
        count = len(known) - (x.shape[1] + y.shape[1] + 3) / 2
        statistic = -count * np.log(np.maximum(1 - correlations**2, _TINY)).sum()
        return float(statistic / chdtri(x.shape[1] * y.shape[1], _FALSE_PASS))

    def _regress(self, known: Known) -> tuple[_Fit, Array]:
        """The likeliest regression, by expectation-maximisation, and which labels seem right."""
        x, y = self.terms[known.labels], known.y
        count, n = y.shape
        spread = np.sum((y - y.mean(axis=0)) ** 2, axis=1)
        total = spread.mean() / n
        log_random = -spread / (2 * total) - n / 2 * np.log(2 * np.pi * total)

        def maximise(right: Array, weights: Array, least: float = ROUGHNESS) -> _Fit:
            weighted = x.T * weights
            gram = weighted @ x + 1e-9 * count * np.eye(x.shape[1])
            coefficients = np.linalg.solve(gram, weighted @ y)
            errors = np.sum((y - x @ coefficients) ** 2, axis=1)
            variance = max(weights @ errors / (n * right.sum()), least * total)
            return _Fit(coefficients, variance, float(np.clip(1 - right.mean(), 1e-3, 0.999)))

        def expect(fit: _Fit) -> tuple[float, Array, Array]:
            errors = np.sum((y - x @ fit.coefficients) ** 2, axis=1) / fit.variance
            log_right = np.log1p(-fit.wrong) + _log_student(errors, fit.variance, n)
            log_either = np.logaddexp(log_right, np.log(fit.wrong) + log_random)
            right = np.exp(log_right - log_either) + _TINY
            return log_either.sum(), right, right * (_TAIL + n) / (_TAIL + errors)

        plain = maximise(np.ones(count), np.ones(count), _TINY)
        starts = [plain, *([self._last] if self._last else [])]
        likelihood, right, weights = max(
            (
                expect(_Fit(start.coefficients, start.variance + ROUGHNESS * total, 0.1))
                for start in starts
            ),
            key=lambda outcome: outcome[0],
        )
        for _ in range(30):
            fit, before = maximise(right, weights), likelihood
            likelihood, right, weights = expect(fit)
            if likelihood < before + count / 500:
                break
        if likelihood < 8 - count * n / 2 * (1 + np.log(2 * np.pi * plain.variance)):
            return plain, np.ones(count, bool)
        return fit, right > 0.5

    def _is_scrambled(self, known: Known) -> bool:
        """Whether each label has a place of its own, which no smooth channel would give it."""
        counts = np.bincount(known.labels, minlength=len(self.terms))
        repeats = len(known) - np.count_nonzero(counts)
        if repeats < 16:
            return False
        means = sums_by_label(known.y, known.labels, len(counts)) / np.maximum(counts, 1)[:, None]
        noise = np.sum((known.y - means[known.labels]) ** 2) / repeats
        x = self.terms[known.labels]
        left = known.y - x @ np.linalg.lstsq(x, known.y, rcond=None)[0]
        error = np.sum(left**2) / (len(known) - x.shape[1])
        return bool(error - noise > max(noise, _MOST_MISFIT * known.y.var(axis=0).sum()))


def _log_student(errors: Array, variance: float, n: int) -> Array:
    """The log density of Student's t in `n` dimensions, from squared errors over `variance`."""
    constant = gammaln((_TAIL + n) / 2) - gammaln(_TAIL / 2)
    constant -= n / 2 * np.log(_TAIL * np.pi * variance)
    return constant - (_TAIL + n) / 2 * np.log1p(errors / _TAIL)
