"""Entropy to within a tolerance, from products with the Gram matrix alone.

The entropy is a function of tr f(A). Block Lanczos splits off the largest eigenvalues, which would
make random probes noisy, and probes measure the rest. Each part has an error that is measured:

- Gauss and Gauss-Radau quadrature lie on either side of the truth, for the head and for each probe.
- The rest's first two moments are known exactly. Regressing the probes on them removes most of
  their scatter, and what is left gives a confidence interval.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuralphy import blas
from neuralphy.arrays import Array
from neuralphy.information import exact
from neuralphy.information.lanczos import Deflation, Gram

_STANDARD_ERRORS = 4.5
_BASIS_BYTES = 2**29
_LARGEST_HEAD = 2048


@dataclass(frozen=True)
class _Functional:
    """f(λ) = λ ((λ / unit)^(α-1) - 1) / (α - 1), which is convex, and smooth through α = 1."""

    alpha: float
    unit: float

    def __call__(self, eigenvalues: Array | float) -> Any:
        # An odd function lets the rounding errors around zero cancel.
        logarithm = np.log(np.abs(eigenvalues) / self.unit + 1e-100)
        excess = self.alpha - 1
        if excess == 0:
            return eigenvalues * logarithm
        return eigenvalues * np.expm1(np.minimum(excess * logarithm, 100)) / excess

    def bits(self, trace: float) -> float:
        """The entropy of a matrix with tr f(A) = `trace`. It falls as that rises."""
        excess = self.alpha - 1
        if excess * trace <= -1:
            return math.copysign(math.inf, excess)
        nats = math.log1p(excess * trace) / excess if excess else trace
        return -(math.log(self.unit) + nats) / math.log(2)

    def spread(self, trace: float, error: float) -> float:
        """The error in bits that an error in the trace can cause."""
        middle = self.bits(trace)
        if math.isinf(middle):
            return math.inf
        return max(self.bits(trace - error) - middle, middle - self.bits(trace + error))


def estimate(scaled: Array, alpha: float, tol: float, rng: np.random.Generator) -> float | None:
    """The entropy of standardised samples (B, d) to within `tol` bits.

    None where the exact entropy is the cheaper way to that accuracy, or the memory limit is met.
    """
    single = alpha >= 1 and tol >= 2e-3 and np.abs(scaled).max() < 1e4
    gram = Gram(scaled, np.float32 if single else np.float64)
    # The exact entropy costs as much as products with about 2 B / 3 vectors.
    most_vectors = gram.size / 3 + 256 if exact.fits(gram.size) else math.inf
    fitting = _BASIS_BYTES // (gram.size * gram.dtype().itemsize)
    largest_head = int(min(_LARGEST_HEAD, fitting, most_vectors / 2)) // gram.block * gram.block
    # Idle BLAS threads spin, on the cores that the products need.
    with blas.one_thread():
        deflation = Deflation(gram, largest_head, rng)
        _deflate_while_it_pays(deflation, gram, alpha, tol, largest_head)
        while (bits := _measure(deflation, gram, alpha, tol)) is None:
            size = min(largest_head, deflation.head_size * 3 // 2 + 2 * gram.block)
            if size == deflation.head_size or gram.products * gram.block > most_vectors:
                return None
            while deflation.head_size < size:
                deflation.extend()
    return min(max(bits, 0.0), math.log2(gram.size))


def _deflate_while_it_pays(
    deflation: Deflation, gram: Gram, alpha: float, tol: float, largest_head: int
) -> None:
    """Deflate while a product saves more than one product of probing. This decides only speed."""
    f = _Functional(alpha, gram.squared_norm)
    forecasts: list[float] = []
    while deflation.head_size < largest_head:
        deflation.extend()
        trace, squares = np.maximum(deflation.rest_moments(), 1e-30)
        # Among spectra with these moments, the extremes are flat, and flat with zeros.
        mean, weighted = trace / (gram.size - deflation.head_size), min(squares / trace, trace)
        gap = trace * abs(f(weighted) / weighted - f(mean) / mean) / 2
        scatter = (
            0.3
            * math.sqrt(max(squares - trace * mean, 0))
            * min(1, weighted / f.unit) ** max(0, alpha - 1)
        )
        forecasts.append(_plan(f.spread(0, gap), f.spread(0, scatter), tol)[0])
        # The first blocks are nearly random, and take out little.
        if forecasts[-1] < 3 or (len(forecasts) > 4 and forecasts[-4] - forecasts[-1] < 3):
            return


def _plan(first_gap: float, scatter: float, tol: float) -> tuple[float, float]:
    """The fewest products with probes that should meet `tol`, and the gap to which each block runs.

    The gap between the quadrature rules falls at least as the square of the steps, and the scatter
    as the root of the number of blocks.
    """
    if tol <= 0 or math.isinf(first_gap + scatter):
        return math.inf, 0.0
    least = math.floor((scatter / tol) ** 2) + 1
    blocks = least + np.arange(4.0) * math.ceil(least / 2)
    gaps = np.maximum(tol - scatter / np.sqrt(blocks), 1e-6 * tol)
    products = blocks * np.maximum(1, np.sqrt(first_gap / gaps))
    return products.min(), gaps[products.argmin()]


def _measure(deflation: Deflation, gram: Gram, alpha: float, tol: float) -> float | None:
    """The entropy, or None if a deeper deflation is a better use of the time than more probes."""
    f, head, head_error = _head(deflation, gram, alpha)
    moments, rest_size = deflation.rest_moments(), gram.size - deflation.head_size
    moment_errors = 8 * gram.eps * np.array([1, gram.squared_norm])
    fixed_error = head_error + gram.size * abs(f(gram.noise))
    # The rules enclose the truth once their degree passes α. A tiny rest need not wait for that.
    matters = alpha > 2 and abs(moments[1]) > f.unit**2 * 1e-4 ** (2 / alpha)
    fewest_steps = alpha / 2 + 1 if matters else 1
    patience = 24 + deflation.head_size // gram.block
    last_product = gram.products + 2 * patience
    finished = np.empty((0, 4))
    while True:
        for step, matrices in enumerate(deflation.probe_rest(), 1):
            probes = np.vstack([finished, rest_size * _quadrature(matrices, f, gram.noise)])
            rest, half_gap, scatter = _enclose(probes, moments, moment_errors)
            trace = head + rest
            error = fixed_error + half_gap + scatter
            if step >= fewest_steps and f.spread(trace, error) <= tol:
                return f.bits(trace)
            if gram.products >= last_product or fewest_steps > patience:
                return None
            if step < max(3, fewest_steps):
                continue
            gap = f.spread(trace, probes[-gram.block :, 1].mean())
            block_scatter = f.spread(trace, scatter) * math.sqrt(len(probes) / gram.block)
            room = tol - f.spread(trace, fixed_error)
            products, gap_wanted = _plan(gap * step**2, block_scatter, room)
            if products > patience:
                return None
            if gap <= gap_wanted:
                break
        finished = probes


def _head(deflation: Deflation, gram: Gram, alpha: float) -> tuple[_Functional, float, float]:
    """A functional that suits the spectrum, tr f(A) - tr f(rest), and the error of that."""
    matrix, split = deflation.tridiagonal(), deflation.head_size
    known = len(matrix) - gram.block
    values, vectors = np.linalg.eigh(matrix[:known, :known])
    # The least that the unknown block can be, since A has no negative eigenvalue.
    coupling = matrix[known:, :known] @ vectors
    matrix[known:, known:] = coupling / np.maximum(values, gram.noise) @ coupling.T
    f = _Functional(alpha, max(gram.squared_norm, values[-1] if alpha > 2 else 0))

    def trace(start: int, stop: int) -> float:
        return f(np.linalg.eigvalsh(matrix[start:stop, start:stop])).sum()

    gauss = f(values).sum() - trace(split, known)
    radau = trace(0, len(matrix)) - trace(split, len(matrix))
    error = abs(gauss - radau) / 2
    if alpha > 2:
        # Here the two need not enclose the truth, so the last step's change counts too.
        error += abs(gauss - trace(0, split))
    return f, (gauss + radau) / 2, error


def _quadrature(matrices: Array, f: _Functional, noise: float) -> Array:
    """For each probe z: z' f(A) z, the error of that, z' A z and z' A² z."""
    values, vectors = np.linalg.eigh(matrices[:, :-1, :-1])
    gauss = (vectors[:, 0] ** 2 * f(values)).sum(axis=1)
    extended = matrices.copy()
    coupling = matrices[:, -1, -2, None] * vectors[:, -1]
    extended[:, -1, -1] = (coupling**2 / np.maximum(values, noise)).sum(axis=1)
    values, vectors = np.linalg.eigh(extended)
    radau = (vectors[:, 0] ** 2 * f(values)).sum(axis=1)
    first, second = matrices[:, 0, 0], np.square(matrices[:, 0]).sum(axis=1)
    return np.column_stack([(gauss + radau) / 2, abs(gauss - radau) / 2, first, second])


def _enclose(probes: Array, moments: Array, errors: Array) -> tuple[float, float, float]:
    """tr f(rest), half the gap between the two quadrature rules, and the scatter beyond it.

    The gap varies from probe to probe as much as the value does, so each rule is regressed alone.
    """
    values, gaps, controls = probes[:, 0], probes[:, 1], probes[:, 2:]
    low, below = _regress(values - gaps, controls, moments, errors)
    high, above = _regress(values + gaps, controls, moments, errors)
    return (low - below + high + above) / 2, abs(high - low) / 2, (below + above) / 2


def _regress(values: Array, controls: Array, means: Array, errors: Array) -> tuple[float, float]:
    """The expectation of `values` and its error, given that of the `controls` to within `errors`.

    Rounding can leave a control too uncertain to help, so the best leading subset is used.
    """
    count, average = len(values), controls.mean(axis=0)
    residuals, estimate = values - values.mean(), values.mean()
    directions, offsets, errors = (controls - average).T, means - average, errors.copy()
    leverage, bias, results = 1 / count, 0.0, []
    for used in range(len(means) + 1):
        deviation = math.sqrt(leverage * (residuals @ residuals) / (count - 1 - used))
        results.append((estimate, _STANDARD_ERRORS * deviation + bias))
        if used == len(means) or not (squares := directions[used] @ directions[used]) > 1e-200:
            break
        slope = directions[used] @ residuals / squares
        residuals = residuals - slope * directions[used]
        estimate += slope * offsets[used]
        leverage += offsets[used] ** 2 / squares
        bias += abs(slope) * errors[used]
        # The later controls keep only what this one does not explain.
        shares = directions[used + 1 :] @ directions[used] / squares
        directions[used + 1 :] -= np.outer(shares, directions[used])
        offsets[used + 1 :] -= shares * offsets[used]
        errors[used + 1 :] += abs(shares) * errors[used]
    return min(results, key=lambda result: result[1])
