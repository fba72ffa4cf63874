"""Received symbols whose labels are known, and the smooth functions that describe a channel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, to_coordinates, to_samples
from neuralphy.modem import Modem
from neuralphy.modem.metrics import bits_lost


@dataclass(frozen=True)
class Known:
    """`y` is float64 (n, N) and `labels` (n,). `n0` is (n,), and zero where it was not given.

    For an odd N, `y` may have one more column: the Q that was sent empty.
    """

    y: Array
    labels: Array
    n0: Array

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array | slice) -> "Known":
        return Known(self.y[rows], self.labels[rows], self.n0[rows])

    @classmethod
    def join(cls, parts: Sequence["Known"]) -> "Known":
        return cls(
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.n0 for part in parts]),
        )


def loss(modem: Modem, n0: float, known: Known) -> float:
    """The bits lost a symbol; or the error rate, where symbols carry no whole bits."""
    y = known.y if known.y.shape[1] == modem.n else to_samples(known.y)
    if not modem.has_bits:
        return float(np.mean(modem.decide(y) != known.labels))
    return float(bits_lost(modem.llr(y, known.n0 if known.n0.all() else n0), known.labels).mean())


def sums_by_label(values: Array, labels: Array, m: int) -> Array:
    """The sum of the rows of `values`, (n, D), that have each label: (M, D)."""
    return np.column_stack([np.bincount(labels, column, m) for column in values.T])


def amplifier_terms(points: Array, exponent: float) -> Array:
    """x·|x|^exponent for each complex sample of each point: (M, N)."""
    samples = to_samples(points)
    return to_coordinates(samples * np.abs(samples) ** exponent, points.shape[1])


def orthonormal(groups: Iterable[Array]) -> list[Array]:
    """For each group of columns, an orthonormal basis of what it adds to the groups before it."""
    bases: list[Array] = []
    for group in groups:
        scale = np.linalg.norm(group)
        for basis in bases:
            group = group - basis @ (basis.T @ group)
        vectors, strengths, _ = np.linalg.svd(group, full_matrices=False)
        bases.append(vectors[:, strengths > 1e-6 * scale])
    return bases
