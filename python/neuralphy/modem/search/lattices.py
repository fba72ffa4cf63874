"""Starts with structure: the densest lattices up to eight dimensions, and binary codes above."""

import numpy as np
from scipy.linalg import hadamard

from neuralphy.arrays import Array
from neuralphy.modem.search.geometry import energies, squared_distances, squared_gaps
from neuralphy.modem.search.optimise import fittest
from neuralphy.modem.search.power import PowerLimit

_MOST_DIMENSIONS = 8
_STACKINGS = 24


def structured_starts(
    m: int, n: int, limit: PowerLimit, count: int, rng: np.random.Generator
) -> Array:
    """Up to `count` different low-power sets of `m` points at unit spacing: (count, m, n)."""
    if n > _MOST_DIMENSIONS:
        codes = np.array([_coset_code(m, n, rng) for _ in range(8)])
        return fittest([(codes, _log_power(codes, limit))], count)[0]
    size = 4 * m + 30 * 2**n
    if n == 3:
        patches = [_stacked_layers(size, rng, turn) for turn in np.linspace(0, 1, _STACKINGS)]
    else:
        patches = [_root_lattice(n, size)]
    tries = max(96, 512 // len(patches))
    return fittest([_cuts(patch, m, limit, tries, rng) for patch in patches], count)[0]


def _cuts(
    patch: Array, m: int, limit: PowerLimit, tries: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The `m` points nearest to a centre that moves to their centroid, from random centres."""
    n = patch.shape[1]
    # Centroids of a few neighbours are the holes and edges, where the symmetric cuts lie.
    weights = rng.dirichlet(np.full(2 * n + 1, 0.4), tries)
    centres = (weights @ patch[: 2 * n + 1])[:, None] + rng.normal(0, 0.05, (tries, 1, n))
    for _ in range(6):
        nearest = squared_distances(centres[:, 0], patch).argpartition(m, axis=1)[:, :m]
        cuts = patch[nearest]
        centres = cuts.mean(axis=1, keepdims=True)
    cuts = cuts - centres
    return cuts, _log_power(cuts, limit)


def _log_power(sets: Array, limit: PowerLimit) -> Array:
    return np.log(energies(sets).sum(axis=1) / energies(limit.fit(sets)).sum(axis=1))


def _coset_code(m: int, n: int, rng: np.random.Generator) -> Array:
    """Cosets of the biorthogonal code, each the farthest of many from those before it."""
    rows = hadamard(1 << (n - 1).bit_length())[:, :n]
    words = coset = np.concatenate([rows, -rows]).astype(np.float32)
    leaders = rng.choice(np.array([-1, 1], np.float32), (8192, n))
    likeness = np.full(len(leaders), -np.inf)
    code = [coset]
    while len(code) * len(words) < m:
        likeness = np.maximum(likeness, (leaders @ coset.T).max(axis=1))
        coset = words * leaders[likeness.argmin()]
        code.append(coset)
    points = np.concatenate(code)[:m].astype(float)
    # A short code may repeat words, which a little noise tells apart.
    points += rng.normal(0, 1e-6 if squared_gaps(points).min() > 1 else 0.3, points.shape)
    return points / np.sqrt(squared_gaps(points).min())


def _root_lattice(n: int, size: int) -> Array:
    """The `size` shortest vectors of Z, A2, A3, D4, D5, E6, E7 or E8."""
    # The Dynkin diagram is a chain, with the last node joined where the family branches.
    gram = np.eye(n)
    branch = {2: 0, 3: 1, 4: 1, 5: 2}.get(n, 2)
    for node in range(1, n):
        other = node - 1 if node < n - 1 else branch
        gram[node, other] = gram[other, node] = -0.5
    basis = np.linalg.cholesky(gram)
    radius = 1.0
    while len(vectors := _vectors_within(basis, radius)) < size:
        radius *= 1.3 ** (1 / n)
    return vectors[np.argsort(energies(vectors).round(9), kind="stable")]


def _vectors_within(basis: Array, radius: float) -> Array:
    """Fincke and Pohst's enumeration: a triangular basis settles one coordinate at a time."""
    vectors = np.zeros((1, len(basis)))
    for axis in reversed(range(len(basis))):
        step = basis[axis, axis]
        span = int(radius / step) + 1
        multiples = np.arange(-span, span + 1) - np.round(vectors[:, axis, None] / step)
        vectors = (vectors[:, None] + multiples[..., None] * basis[axis]).reshape(-1, len(basis))
        vectors = vectors[energies(vectors[:, axis:]) <= radius**2]
    return vectors


def _stacked_layers(size: int, rng: np.random.Generator, turn: float) -> Array:
    """Hexagonal layers, each in the hollows of the last: cubic for `turn` 0, hexagonal for 1."""
    reach = int(size ** (1 / 3))
    layer = _root_lattice(2, 8 * reach**2)
    shifts = np.cumprod(np.where(rng.random(2 * reach + 1) < turn, -1, 1)).cumsum()
    hollows = (shifts - shifts[reach]) % 3 * 3**-0.5
    offsets = np.column_stack([0 * hollows, hollows, np.arange(-reach, reach + 1) * (2 / 3) ** 0.5])
    points = (offsets[:, None] + np.pad(layer, ((0, 0), (0, 1)))).reshape(-1, 3)
    return points[np.argsort(energies(points).round(9), kind="stable")[:size]]
