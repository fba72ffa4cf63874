"""The eigenmodes of a channel covariance, as a grid's pilots see them."""

import functools
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import uniform_correlation
from neuralphy.ofdm.estimators.axes import Stretch
from neuralphy.ofdm.grid import Grid

BAND_PILOTS = 256
_WHOLE_PILOTS = 1024


@dataclass(frozen=True)
class Modes:
    """The linear MMSE estimate is ((y @ analysis) * powers / (powers + n0)) @ synthesis."""

    analysis: Array
    """Complex (pilots, modes), with orthonormal columns."""
    powers: Array
    """(modes,), falling."""
    synthesis: Array
    """Complex (modes, carriers): each mode, continued to the carriers between the pilots."""

    @classmethod
    def of(cls, correlation: Array, pilots: Array, carriers: Array, weakest: float) -> "Modes":
        """For a stationary channel. Modes whose power is under `weakest` are left out."""
        powers, vectors = np.linalg.eigh(_covariance(correlation, pilots, pilots))
        keep = np.flatnonzero(powers > min(weakest, powers[-1] / 2))[::-1]
        powers, vectors = powers[keep], vectors[:, keep]
        return cls(
            vectors.conj().astype(np.complex64),
            powers.astype(np.float32),
            (_covariance(correlation, carriers, pilots) @ vectors / powers).T.astype(np.complex64),
        )


def banded_modes(correlation: Array, grid: Grid, most_pilots: int) -> list[tuple[slice, Modes]]:
    """The pilots and the modes of overlapping bands, whose outputs are the carriers in turn.

    The cost of modes grows with the cube of their band, and bands of one pattern share theirs.
    """
    pilots, carriers = np.array(grid.pilots), np.array(grid.carriers)
    edges = [0, *grid.pilot_places[1:].tolist(), len(carriers)]

    @functools.cache
    def modes_of(known: tuple[int, ...], wanted: tuple[int, ...]) -> Modes:
        return Modes.of(correlation, np.array(known), np.array(wanted), weakest=1e-7)

    bands = []
    for read, kept in _bands(len(pilots), most_pilots):
        known, wanted = pilots[read], carriers[edges[kept.start] : edges[kept.stop]]
        bands.append((read, modes_of(tuple(known - known[0]), tuple(wanted - known[0]))))
    return bands


def quiet_modes(grid: Grid) -> list[tuple[slice, Array]]:
    """Bands of pilots, each with orthonormal columns that the usual delays hardly reach."""
    correlation = uniform_correlation(*grid.delay_window(), grid.fft_len)
    pilots = np.array(grid.pilots)

    @functools.cache
    def quiet(known: tuple[int, ...]) -> Array:
        powers, vectors = np.linalg.eigh(_covariance(correlation, *np.array([known, known])))
        count = max(np.count_nonzero(powers < 1e-4), (len(powers) + 3) // 4)
        return vectors[:, :count].conj().astype(np.complex64)

    bands = _bands(len(pilots), BAND_PILOTS if len(pilots) > _WHOLE_PILOTS else len(pilots))
    return [(read, quiet(tuple(pilots[read] - pilots[read.start]))) for read, _ in bands]


def _bands(pilots: int, most: int) -> list[Stretch]:
    """Bands at equal steps, so that most have one pattern."""
    margin = most // 10
    if pilots <= most:
        return [Stretch(slice(0, pilots), slice(0, pilots))]
    seams = [0, *range(most - margin, pilots - margin, most - 2 * margin), pilots]
    starts = np.clip(np.array(seams[:-1]) - margin, 0, pilots - most).tolist()
    return [
        Stretch(slice(start, start + most), slice(low, high))
        for start, low, high in zip(starts, seams[:-1], seams[1:], strict=True)
    ]


def _covariance(correlation: Array, rows: Array, columns: Array) -> Array:
    """E[H[row] conj(H[column])], from E[H[k + m] conj(H[k])] for m = 0 ... fft_len - 1."""
    two_sided = np.concatenate([correlation, correlation[:0:-1].conj()])
    return two_sided[np.subtract.outer(rows, columns)]
