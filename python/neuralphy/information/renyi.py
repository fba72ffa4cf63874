"""Rényi's entropy of order α from a Gram matrix (Liu et al., eq. 15 to 18), in bits.

With K[i, j] = exp(-|x_i - x_j|² / 2σ²) over B samples and λ the eigenvalues of K / B,

    S(x) = log2(Σ λ^α) / (1 - α).

Two variables are measured jointly through the element-wise product of their Gram matrices.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import _native
from neuralphy.arrays import Array, Seed
from neuralphy.errors import InputError, finite, positive
from neuralphy.information import exact
from neuralphy.information.samples import as_samples
from neuralphy.information.stochastic import estimate

DEFAULT_ALPHA = 1.01
MAX_SAMPLES = 500_000

Widths: TypeAlias = float | tuple[float | None, float | None] | None
"""The kernel width of both variables, or one for each. None is `kernel_width`."""

# Up to here the exact entropy is as quick as an estimate, and Gram matrices are cheap to keep.
_ALWAYS_EXACT = 1_000
_EXACT_ERROR = 1e-4


class Measures(NamedTuple):
    """S(x), S(y) and S(x, y) in bits, and what follows from them."""

    x: float
    y: float
    joint: float

    @property
    def x_given_y(self) -> float:
        return self.joint - self.y

    @property
    def y_given_x(self) -> float:
        return self.joint - self.x

    @property
    def mutual_information(self) -> float:
        return self.x + self.y - self.joint


def kernel_width(x: ArrayLike) -> float:
    """The default σ for samples x (B, d): √(total variance) · B^(-1/(4+d)).

    It follows the data's scale, so the default entropy does not. d counts real coordinates.

    >>> kernel_width([[-2.0], [2.0]] * 16)
    1.0
    """
    return _native.standardise(as_samples("x", x), 0.0)[1]


def entropy(
    x: ArrayLike,
    alpha: float = DEFAULT_ALPHA,
    sigma: float | None = None,
    tol: float = 0.0,
    *,
    seed: Seed = 0,
) -> float:
    """S(x) for real or complex samples x (B, d) or (B,): from 0 to log2(B) bits.

    `alpha` is any order above zero; 1 gives the limit, -Σ λ log2 λ. `sigma` defaults to
    `kernel_width(x)`. With `tol` = 0 the result is within 0.0001 bit of a float64 eigensolver's.
    A larger `tol` is the error in bits that is allowed; random probes, drawn from `seed`, then
    take far less time and memory.

    >>> round(entropy([0, 0, 100, 100, 200, 200, 300, 300], sigma=1), 4)
    2.0
    """
    return _entropies_of([as_samples("x", x)], [native_width(sigma)], [[0]], alpha, tol, seed)[0]


def entropies(xs: ArrayLike, alpha: float = DEFAULT_ALPHA, sigma: float | None = None) -> Array:
    """The exact `entropy` of each of K sets of samples: xs (K, B, d) gives (K,).

    Small sets are reduced side by side, one to a vector lane. Each has its own default width.
    """
    sets = [as_samples("xs", xs, batched=True)]
    alpha = positive("alpha", alpha)
    return exact.group_entropies(sets, [native_width(sigma)], [[0]], alpha, exact.cores())[:, 0]


def joint_entropy(
    x: ArrayLike,
    y: ArrayLike,
    alpha: float = DEFAULT_ALPHA,
    sigma: Widths = None,
    tol: float = 0.0,
    *,
    seed: Seed = 0,
) -> float:
    """S(x, y) for paired samples x (B, d) and y (B, e). See `entropy`."""
    return _entropies_of(_pair(x, y), _widths(sigma), [[0, 1]], alpha, tol, seed)[0]


def conditional_entropy(
    x: ArrayLike,
    y: ArrayLike,
    alpha: float = DEFAULT_ALPHA,
    sigma: Widths = None,
    tol: float = 0.0,
    *,
    seed: Seed = 0,
) -> float:
    """S(x | y) = S(x, y) - S(y). See `entropy`; `tol` bounds the error of the difference."""
    joint, given = _entropies_of(_pair(x, y), _widths(sigma), [[0, 1], [1]], alpha, tol, seed)
    return joint - given


def mutual_information(
    x: ArrayLike,
    y: ArrayLike,
    alpha: float = DEFAULT_ALPHA,
    sigma: Widths = None,
    tol: float = 0.0,
    *,
    seed: Seed = 0,
) -> float:
    """I(x; y) = S(x) + S(y) - S(x, y). See `entropy`; `tol` bounds the error of the sum.

    >>> round(mutual_information([0, 0, 9, 9], [0, 0, 5j, 5j], sigma=0.1), 4)
    1.0
    """
    return measures(x, y, alpha, sigma, tol, seed=seed).mutual_information


def measures(
    x: ArrayLike,
    y: ArrayLike,
    alpha: float = DEFAULT_ALPHA,
    sigma: Widths = None,
    tol: float = 0.0,
    *,
    seed: Seed = 0,
) -> Measures:
    """Every quantity of a pair, for the cost of `mutual_information`. Each is within `tol`."""
    groups = [[0], [1], [0, 1]]
    return Measures(*_entropies_of(_pair(x, y), _widths(sigma), groups, alpha, tol, seed))


def _pair(x: ArrayLike, y: ArrayLike) -> list[Array]:
    pair = [as_samples("x", x), as_samples("y", y)]
    if len(pair[0]) != len(pair[1]):
        raise InputError(
            f"x has {len(pair[0]):,} samples and y has {len(pair[1]):,}; they must be equally many"
        )
    return pair


def native_width(sigma: float | None) -> float:
    return 0.0 if sigma is None else positive("sigma", sigma)


def _widths(sigma: Widths) -> list[float]:
    if not isinstance(sigma, tuple | list):
        return [native_width(sigma)] * 2
    if len(sigma) != 2:
        raise InputError(f"give one sigma, or one for x and one for y; not {len(sigma)}")
    return [native_width(value) for value in sigma]


def _entropies_of(
    variables: list[Array],
    sigmas: list[float],
    groups: list[list[int]],
    alpha: float,
    tol: float,
    seed: Seed,
) -> list[float]:
    """The entropy of each group, with errors that sum to at most `tol`."""
    alpha = positive("alpha", alpha)
    if finite("tol", tol) < 0:
        raise InputError(f"tol must be zero or more, not {tol:g}")
    samples = len(variables[0])
    if samples <= _ALWAYS_EXACT:
        sets = [variable[None] for variable in variables]
        return exact.group_entropies(sets, sigmas, groups, alpha, exact.cores())[0].tolist()
    if samples > MAX_SAMPLES:
        raise InputError(
            f"{samples:,} samples are too many: their Gram matrix would not fit in memory, and "
            f"with a tol above zero the limit is {MAX_SAMPLES:,}; take a random subset"
        )
    # A product of Gaussian kernels is the kernel of the joined coordinates: one matrix will do.
    scaled = [_native.standardise(*pair)[0] for pair in zip(variables, sigmas, strict=True)]
    rng = np.random.default_rng(seed)
    return [
        _large_entropy(np.hstack([scaled[i] for i in group]), alpha, tol / len(groups), rng)
        for group in groups
    ]


def _large_entropy(scaled: Array, alpha: float, tol: float, rng: np.random.Generator) -> float:
    threads, samples = exact.cores(), len(scaled)
    if alpha == 2:
        # Σ λ² is the sum of the squared elements.
        return max(0.0, -math.log2(_native.Gram64(scaled, False, threads).squared_norm))
    if tol > _EXACT_ERROR:
        bits = estimate(scaled, alpha, tol, rng)
        if bits is not None:
            return bits
        if not exact.fits(samples):
            raise InputError(
                f"the entropy of these {samples:,} samples at alpha={alpha:g} cannot be found to "
                f"{tol:g} bit within the memory limit; allow a larger tol, or give fewer samples"
            )
    return exact.group_entropies([scaled[None]], [1.0], [[0]], alpha, threads).item()
