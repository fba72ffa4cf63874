"""Where each coded bit of a frame is sent: in which symbol, and as which bit of its label.

This order is part of the frame format, so it is computed in integers.
"""

import functools
from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.coding.ldpc.graph import Graph

_GRID = 1024
_PROBES = 256


class Interleaver:
    """The permutation between the codewords of a frame's `blocks` and its sent bits."""

    def __init__(self, blocks: int, graph: Graph, ranked: Sequence[int]) -> None:
        self._n = graph.n
        self._sources = _sources(blocks, graph, ranked)
        self._places = np.empty_like(self._sources)
        self._places[self._sources] = np.arange(len(self._sources))

    def interleave(self, codewords: Array) -> Array:
        """(frames * blocks, n) to (frames, blocks * n)."""
        return codewords.reshape(-1, len(self._sources)).take(self._sources, axis=1)

    def deinterleave(self, sent: Array) -> Array:
        """The inverse. Any padding after a frame's last bit is dropped."""
        return sent.take(self._places, axis=1).reshape(-1, self._n)


def ranked_label_bits(points: Array) -> tuple[int, ...]:
    """The places in a label, 0 being the most significant, from the best protected to the worst.

    A bit's protection is the mean distance from a point to the nearest one where it differs.
    """
    m = len(points)
    grid = np.rint(points / np.abs(points).max() * _GRID).astype(np.int64)
    labels = to_bits(np.arange(m), m.bit_length() - 1).T
    protection = np.zeros(len(labels), np.int64)
    for probe in shuffled(m)[:_PROBES]:
        squares = np.sum((grid - grid[probe]) ** 2, axis=1)
        nearest = np.where(labels != labels[:, probe, None], squares, squares.max()).min(axis=1)
        protection += np.sqrt(nearest).astype(np.int64)
    return tuple(np.argsort(-protection, kind="stable").tolist())


def by_need(graph: Graph) -> Array:
    """The sent bits of a codeword, from those that gain most from a reliable label bit.

    Above rate 1/2 that is the standard's order. At lower rates the core's bits go in order of how
    few checks they have, and then come the parity bits that have only one.
    """
    if 2 * graph.k > graph.n:
        return np.arange(graph.n)
    degrees = np.bincount(graph.column)
    return np.argsort(
        np.where(degrees > 1, degrees, 99).astype(np.uint8).repeat(graph.sent), kind="stable"
    )


def _sources(blocks: int, graph: Graph, ranked: Sequence[int]) -> Array:
    """For each bit of the frame, in sent order, its index in the codewords (blocks, n)."""
    bits = len(ranked)
    symbols = blocks * graph.n // bits
    dealt = (by_need(graph) + graph.n * np.arange(blocks)[:, None]).T.reshape(-1)
    by_label_bit = dealt[: symbols * bits].reshape(bits, symbols)[np.argsort(ranked)]
    body = by_label_bit.take(shuffled(symbols), axis=1).T
    return np.concatenate([body.reshape(-1), dealt[symbols * bits :]])


def shuffled(count: int) -> Array:
    """A fixed permutation of 0 to count - 1 that has no period for a channel to share."""
    order = _hashed(max(count - 1, 1).bit_length())
    return order[order < count]


@functools.cache
def _hashed(width: int) -> Array:
    """Every integer of `width` bits, through three rounds of a mixing that loses nothing."""
    x = np.arange(1 << width, dtype=np.int64)
    for _ in range(3):
        x = (x * 0x9E3779B1 + 1) & ((1 << width) - 1)
        x ^= x >> ((width + 1) // 2)
    return x.astype(np.int32)
