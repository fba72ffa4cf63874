"""Bit labels under which near points differ in few bits."""

import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment

from neuralphy.arrays import Array, to_bits
from neuralphy.modem.base import bits_for
from neuralphy.modem.search.geometry import energies, squared_distances, squared_gaps


def label_signs(m: int) -> Array:
    """Each label's bits as ±1: (M, bits)."""
    return 2.0 * to_bits(np.arange(m), bits_for(m)) - 1


def gray_layout(m: int, n: int, rng: np.random.Generator) -> Array:
    """A random product of Gray-labelled lines and rings, with a near-Gaussian spread: (m, n).

    Label bit k is the sign of coordinate k, for as many leading bits as there are coordinates.
    """
    signs = label_signs(m)
    bits = signs.shape[1]
    columns = [list(range(axis, bits, n)) for axis in range(n)]
    points = np.zeros((m, n))
    for axis in range(0, min(n, bits), 2):
        pair = [column for column in columns[axis : axis + 2] if column]
        rest = list(itertools.chain(*(column[1:] for column in pair)))
        if len(pair) == 2 and rest and rng.random() < 0.6:
            ring_bits = int(np.clip(len(rest) // 2 + rng.integers(-1, 2), 0, len(rest)))
            radius = np.sqrt(-np.log(1 - 0.85 * _gray_place(signs[:, rest[:ring_bits]])))
            angle = np.pi / 2 * _gray_place(signs[:, rest[ring_bits:]])
            sizes = [radius * np.cos(angle), radius * np.sin(angle)]
        else:
            sizes = [np.arctanh(0.7 * _gray_place(signs[:, column[1:]])) * 1.6 for column in pair]
        for offset, size in enumerate(sizes):
            points[:, axis + offset] = signs[:, axis + offset] * size
    return points


def relabel(points: Array, rng: np.random.Generator) -> Array:
    """The points (M, N), reordered so that the row index is a good label, if M is a power of 2."""
    return points[label_order(points, rng)]


def label_order(points: Array, rng: np.random.Generator) -> Array:
    """For each label in turn, the row of `points` that should carry it.

    The cost is the Hamming distance between two labels, weighted by the chance that noise confuses
    their points. Gray layouts, turned and matched to the points, start a tabu search over swaps.
    """
    m, n = points.shape
    if m.bit_count() > 1:
        return np.arange(m)
    gaps = squared_gaps(points)
    confusion = np.exp(-np.minimum(2 * gaps / np.median(gaps.min(axis=1)), 50))
    signs = label_signs(m)
    starts = np.array([_matched_labels(points, rng) for _ in range(min(48, max(4, 4096 // m)))])
    agreement = np.sum(signs[starts] * (confusion @ signs[starts]), axis=(1, 2))
    walkers = int(np.clip(65536 // m**2, 1, 16))
    steps = int(min(12 * m * min(n, 4), 4e8 / (walkers * m * m)))
    labels = _tabu_search(confusion, starts[np.argsort(-agreement)[:walkers]], steps, rng)
    return np.argsort(labels)


def _gray_place(signs: Array) -> Array:
    """Where each row of bits stands in the Gray sequence, from 0 to 1."""
    return (1 + np.cumprod(-signs, axis=1) @ -(0.5 ** np.arange(1, signs.shape[1] + 1))) / 2


def _matched_labels(points: Array, rng: np.random.Generator) -> Array:
    m, n = points.shape
    layout = gray_layout(m, n, rng)
    layout *= np.sqrt(energies(points).sum() / energies(layout).sum())
    labels = rng.permutation(m)
    for _ in range(3):
        left, _, right = np.linalg.svd(layout[labels].T @ points)
        labels = linear_sum_assignment(squared_distances(points, layout @ left @ right))[1]
    return labels


def _tabu_search(confusion: Array, labels: Array, steps: int, rng: np.random.Generator) -> Array:
    """The best labels (M,) met by walkers (W, M) that always take their best allowed swap."""
    walkers, m = labels.shape
    rows = np.arange(walkers)
    confusion, all_signs = confusion.astype(np.float32), label_signs(m).astype(np.float32)
    free_at = np.zeros((walkers, m), int)
    best, record = labels[0].copy(), -np.inf
    for step in range(steps + 1):
        signs = all_signs[labels]
        pull = confusion @ signs
        held = np.einsum("wmb,wmb->wm", pull, signs)
        totals = held.sum(axis=1)
        if totals.max() > record:
            best, record = labels[totals.argmax()].copy(), totals.max()
        # The gain of swapping i and j is (pull_i - pull_j)·(s_j - s_i) - confusion_ij·|s_i - s_j|².
        own = (-held - 1e3 * (free_at > step).astype(np.float32))[..., None]
        one = np.ones_like(own)
        gain = np.dstack([pull, signs, own, one]) @ np.dstack([signs, pull, one, own]).swapaxes(
            1, 2
        )
        gain -= confusion * squared_distances(signs, signs)
        gain[:, range(m), range(m)] = -np.inf
        i, j = np.divmod(gain.reshape(walkers, -1).argmax(axis=1), m)
        labels[rows, i], labels[rows, j] = labels[rows, j], labels[rows, i]
        free_at[rows, i], free_at[rows, j] = step + rng.integers(1, 3 + m // 4, (2, walkers))
    return best
