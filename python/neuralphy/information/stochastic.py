"""Entropy to within a tolerance, from products with the Gram matrix alone.

The entropy is a function of tr f(A). Block Lanczos splits off the largest eigenvalues, which would
make random probes noisy, and probes measure the rest. Each part has an error that is measured:

- Gauss and Gauss-Radau quadrature lie on either side of the truth, for the head and for each probe.
- The rest's first two moments are known exactly. Regressing the probes on them removes most of
  their scatter, and what is left gives a confidence interval.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

from neuralphy.arrays import Array
from neuralphy.information import exact
from neuralphy.information.lanczos import BLOCK, Deflation, Gram

_STANDARD_ERRORS = 4.5
_BASIS_BYTES = 2**29
_LARGEST_HEAD = 2048

_thread_pools = functools.cache(ThreadpoolController)


@dataclass(frozen=True)
class _Functional:
    """f(λ) = λ ((λ / unit)^(α-1) - 1) / (α - 1), which is convex, and smooth through α = 1."""

    alpha: float
    unit: float

    def __call__(self, eigenvalues: Array) -> Array:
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
    # The exact entropy costs as much as B / 48 products.
    most_products = gram.size / 64 + 8 if exact.fits(gram.size) else math.inf
    largest_head = min(_LARGEST_HEAD, _BASIS_BYTES // (gram.size * gram.dtype().itemsize))
    # Idle BLAS threads spin, on the cores that the products need.
    with _thread_pools().limit(limits=1, user_api="blas"):
        deflation = Deflation(gram, rng)
        _deflate_while_it_pays(deflation, gram, tol, min(largest_head, most_products * BLOCK / 2))
        while (bits := _measure(deflation, gram, alpha, tol)) is None:
            blocks = max(2, deflation.head_size // BLOCK * 2 // 3)
            too_large = deflation.head_size + blocks * BLOCK > largest_head
            if too_large or gram.products + 2 * blocks > most_products:
                return None
            for _ in range(blocks):
                deflation.extend()
    return min(max(bits, 0.0), math.log2(gram.size))


def _deflate_while_it_pays(deflation: Deflation, gram: Gram, tol: float, largest: float) -> None:
    """The probes' scatter follows that of the rest's eigenvalues, so work while that shrinks."""
    before = math.inf
    while True:
        deflation.extend()
        trace, squares = deflation.rest_moments()
        scatter = squares - trace**2 / (gram.size - deflation.head_size)
        if scatter < (2 * tol) ** 2 or scatter > 0.8 * before or deflation.head_size >= largest:
            return
        # The first block is random, and so takes out next to nothing.
        before = scatter if deflation.head_size > BLOCK else math.inf


def _measure(deflation: Deflation, gram: Gram, alpha: float, tol: float) -> float | None:
    """The entropy, or None if a deeper deflation is a better use of the time than more probes."""
    f, head, head_error = _head(deflation, gram, alpha)
    moments, rest_size = deflation.rest_moments(), gram.size - deflation.head_size
    moment_errors = 8 * gram.eps * np.array([1, gram.squared_norm])
    fixed_error = head_error + gram.size * abs(f(np.array(gram.noise)).item())
    # The two rules enclose the truth once their degree passes α, unless the rest is too small to count.
    matters = alpha > 2 and abs(moments[1]) > f.unit**2 * 1e-4 ** (2 / alpha)
    fewest_steps = alpha / 2 + 1 if matters else 1
    last_product = gram.products + 12 + deflation.head_size // BLOCK
    finished = np.empty((0, 4))
    while True:
        for step, matrices in enumerate(deflation.probe_rest(), 1):
            probes = np.vstack([finished, rest_size * _quadrature(matrices, f, gram.noise)])
            rest, scatter = _regress(probes[:, 0], probes[:, 2:], moments, moment_errors)
            gap, trace = probes[:, 1].mean(), head + rest
            if step >= fewest_steps and f.spread(trace, fixed_error + gap + scatter) <= tol:
                return f.bits(trace)
            if gram.products >= last_product or tol < 2 * f.spread(trace, fixed_error) < math.inf:
                return None
            if step >= fewest_steps and f.spread(trace, gap) < tol / 4:
                break
        finished = probes
        blocks_needed = len(probes) / BLOCK * ((f.spread(trace, scatter) / (0.7 * tol)) ** 2 - 1)
        if gram.products + blocks_needed * step > last_product:
            return None


def _head(deflation: Deflation, gram: Gram, alpha: float) -> tuple[_Functional, float, float]:
    """A functional that suits the spectrum, tr f(A) - tr f(rest), and the error of that."""
    matrix, split = deflation.tridiagonal(), deflation.head_size
    known = len(matrix) - BLOCK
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


def _regress(values: Array, controls: Array, means: Array, errors: Array) -> tuple[float, float]:
    """The expectation of `values` and its error, given that of the `controls` to within `errors`.

    Rounding can leave a control too uncertain to help, so the best leading subset is used.
    """
    centred, offsets = controls - controls.mean(axis=0), means - controls.mean(axis=0)
    scales = np.linalg.norm(centred, axis=0) + 1e-200
    deviations = values - values.mean()
    results = []
    for used in range(controls.shape[1] + 1):
        inverse = np.linalg.pinv(centred[:, :used] / scales[:used]) / scales[:used, None]
        slopes = inverse @ deviations
        residuals = deviations - centred[:, :used] @ slopes
        leverage = 1 / len(values) + np.square(offsets[:used] @ inverse).sum()
        variance = leverage * (residuals @ residuals) / (len(values) - 1 - used)
        error = _STANDARD_ERRORS * math.sqrt(variance) + abs(slopes) @ errors[:used]
        results.append((values.mean() + offsets[:used] @ slopes, error))
    return min(results, key=lambda result: result[1])
