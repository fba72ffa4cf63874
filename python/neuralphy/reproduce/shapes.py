"""Measures of a constellation's shape, for points (M, N) at any scale and in any order."""

import itertools

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import linear_sum_assignment

from neuralphy.arrays import Array
from neuralphy.modem.search.geometry import energies, squared_distances, squared_gaps

# Between a triangle's side, 1, and a square's diagonal, 1.41.
_NEIGHBOUR = 1.2


def packing(points: Array) -> float:
    """The smallest squared distance over the mean energy."""
    return float(squared_gaps(points).min() / energies(points).mean())


def triangular_share(points: Array) -> float:
    """The share of the points that are corners of a small, nearly equilateral triangle."""
    gaps = np.sqrt(squared_gaps(points))
    near = (gaps < _NEIGHBOUR * np.median(gaps.min(axis=1))).astype(int)
    return float(np.mean(np.diag(near @ near @ near) > 0))


def mismatch(a: Array, b: Array) -> float:
    """The RMS distance between two plane constellations at their best rotation or reflection and
    pairing, over the smallest distance in `a`."""
    a, b = (points / np.sqrt(energies(points).mean()) for points in (a, b))
    least = np.inf
    for angle, flip in itertools.product(np.radians(np.arange(0, 360, 5)), (1, -1)):
        turn = [[np.cos(angle), np.sin(angle)], [-flip * np.sin(angle), flip * np.cos(angle)]]
        paired = b[linear_sum_assignment(squared_distances(a, b @ turn))[1]]
        least = min(least, energies(paired @ orthogonal_procrustes(paired, a)[0] - a).mean())
    return float(np.sqrt(least / squared_gaps(a).min()))


def is_centre_and_shell(points: Array) -> bool:
    """Whether one point is near the origin, and the others near one sphere about it."""
    radii = np.sort(np.sqrt(energies(points)))
    radii /= radii[1:].mean()
    return bool(radii[0] < 0.2 and np.abs(radii[1:] - 1).max() < 0.2)


def thickness(points: Array) -> float:
    """The spread along the thinnest axis over that along the widest: 0 for points in a plane."""
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return float(spreads[-1] / spreads[0])
