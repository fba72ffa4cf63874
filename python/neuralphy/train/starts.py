"""The constellations that training starts from. A gradient rarely reorders points."""

import numpy as np

from neuralphy.arrays import Array, to_bits, to_coordinates
from neuralphy.modem.base import bits_for


def starting_points(m: int, n: int, count: int, gray: bool, rng: np.random.Generator) -> Array:
    """`count` rivals (count, M, N) of mean energy 1/2 a dimension, the most promising first.

    With `gray`, grids and rings whose neighbours differ in one bit; else evenly filled balls.
    """
    if gray:
        starts = _gray_layouts(bits_for(m), n, count, rng)
    else:
        starts = [_sunflower(m)] if n == 2 else []
        starts += [_ball(m, n, rng) for _ in range(count)]
    points = np.array(starts[:count])
    points /= np.sqrt(2 * np.mean(points**2, axis=(1, 2), keepdims=True))
    # Symmetry would hold a start on a saddle, and an unused dimension at zero.
    return points + 0.05 * m ** (-1 / n) * rng.standard_normal(points.shape)


def _gray_layouts(bits: int, n: int, count: int, rng: np.random.Generator) -> list[Array]:
    samples = (n + 1) // 2
    per_axis = [bits // n + (axis < bits % n) for axis in range(n)]
    grid = np.column_stack([2 * place - 1 for place in _places(bits, per_axis)])
    layouts = [_rounded(grid), grid] if bits > n else [grid]
    if n % 2 == 0:
        per_sample = [bits // samples + (k < bits % samples) for k in range(samples)]
        for fewer in (1, 2, 0):
            ring_bits = [max(0, share // 2 - fewer) for share in per_sample]
            layouts.insert(1 if fewer == 1 else len(layouts), _rings(per_sample, ring_bits))
    signs = 2.0 * to_bits(np.arange(2**bits), bits) - 1
    while len(layouts) < count:
        mixed = signs @ rng.standard_normal((bits, n))
        layouts.append(mixed / mixed.std() + 0.2 * rng.standard_normal(mixed.shape))
    return layouts


def _places(bits: int, groups: list[int]) -> list[Array]:
    """For each group of a label's bits, its place from 0 to 1 along a Gray sequence."""
    digits = np.split(to_bits(np.arange(2**bits), bits), np.cumsum(groups)[:-1], axis=1)
    weights = [0.5 ** np.arange(1, size + 1) for size in groups]
    return [
        (np.cumsum(group, axis=1) % 2) @ weight + 0.5 ** (len(weight) + 1)
        for group, weight in zip(digits, weights, strict=True)
    ]


def _rings(per_sample: list[int], ring_bits: list[int]) -> Array:
    groups = [size for b, r in zip(per_sample, ring_bits, strict=True) for size in (r, b - r)]
    places = np.column_stack(_places(sum(per_sample), groups))
    samples = np.sqrt(places[:, ::2]) * np.exp(2j * np.pi * places[:, 1::2])
    return to_coordinates(samples, len(groups))


def _rounded(grid: Array) -> Array:
    """A cube's shells pressed into spheres."""
    return grid * (np.abs(grid).max(axis=1) / np.linalg.norm(grid, axis=1))[:, None]


def _sunflower(m: int) -> Array:
    turns = np.arange(m)
    return to_coordinates(np.sqrt(turns + 0.5) * np.exp(1j * np.pi * (3 - 5**0.5) * turns), 2)


def _ball(m: int, n: int, rng: np.random.Generator) -> Array:
    points = rng.standard_normal((m, n + 2))
    return (points / np.linalg.norm(points, axis=1, keepdims=True))[:, :n]
