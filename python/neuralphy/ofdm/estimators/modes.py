"""The eigenmodes of a channel covariance, as a grid's pilots see them."""

from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import uniform_correlation
from neuralphy.ofdm.grid import Grid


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
    def of(cls, cross: Array, grid: Grid, weakest: float) -> "Modes":
        """From `cross` = E[h y^H], (carriers, pilots). Modes under `weakest` are left out."""
        powers, vectors = np.linalg.eigh(cross[grid.pilot_places])
        keep = np.flatnonzero(powers > min(weakest, powers[-1] / 2))[::-1]
        powers, vectors = powers[keep], vectors[:, keep]
        return cls(
            vectors.conj().astype(np.complex64),
            powers.astype(np.float32),
            (cross @ vectors / powers).T.astype(np.complex64),
        )


def stationary_cross(correlation: Array, grid: Grid) -> Array:
    """E[h y^H], (carriers, pilots), from E[H[k + m] conj(H[k])] for m = 0 ... fft_len - 1."""
    two_sided = np.concatenate([correlation, correlation[:0:-1].conj()])
    return two_sided[np.subtract.outer(grid.carriers, grid.pilots)]


def quiet_modes(grid: Grid) -> Array:
    """Orthonormal columns (pilots, some) that paths in the usual delay window hardly reach."""
    correlation = uniform_correlation(*grid.delay_window(), grid.fft_len)
    powers, vectors = np.linalg.eigh(stationary_cross(correlation, Grid(grid.fft_len, grid.pilots)))
    count = max(np.count_nonzero(powers < 1e-4), (len(powers) + 3) // 4)
    return vectors[:, :count].conj().astype(np.complex64)
