"""The constellations that training starts from. A gradient rarely reorders points."""

import numpy as np

from neuralphy.arrays import Array, to_bits, to_coordinates
from neuralphy.modem.base import bits_for
from neuralphy.modem.search.labels import gray_layout


def starting_points(m: int, n: int, count: int, gray: bool, rng: np.random.Generator) -> Array:
    """`count` rivals (count, M, N) of mean energy 1/2 a dimension, the most promising first.

    With `gray`, grids and rings whose neighbours differ in one bit; else evenly filled balls.
    """
    if gray:
        grid = _gray_grid(bits_for(m), n)
        starts = [_rounded(grid), grid, *(gray_layout(m, n, rng) for _ in range(count))]
    else:
        starts = [_sunflower(m)] if n == 2 else []
        starts += [_ball(m, n, rng) for _ in range(count)]
    points = np.array(starts[:count])
    points /= np.sqrt(2 * np.mean(points**2, axis=(1, 2), keepdims=True))
    # Symmetry would hold a start on a saddle, and an unused dimension at zero.
    return points + 0.05 * m ** (-1 / n) * rng.standard_normal(points.shape)


def _gray_grid(bits: int, n: int) -> Array:
    """Gray amplitudes on each axis, with the bits shared out among the axes."""
    axes = np.array_split(to_bits(np.arange(2**bits), bits), n, axis=1)
    halves = 0.5 ** np.arange(1, bits + 1)
    return np.column_stack(
        [(-1.0) ** axis.cumsum(axis=1) @ halves[: axis.shape[1]] for axis in axes]
    )


def _rounded(grid: Array) -> Array:
    """A cube's shells pressed into spheres."""
    return grid * (np.abs(grid).max(axis=1) / np.linalg.norm(grid, axis=1))[:, None]


def _sunflower(m: int) -> Array:
    turns = np.arange(m)
    return to_coordinates(np.sqrt(turns + 0.5) * np.exp(1j * np.pi * (3 - 5**0.5) * turns), 2)


def _ball(m: int, n: int, rng: np.random.Generator) -> Array:
    points = rng.standard_normal((m, n + 2))
    return (points / np.linalg.norm(points, axis=1, keepdims=True))[:, :n]
