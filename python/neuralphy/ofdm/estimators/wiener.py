"""The two-dimensional Wiener filter, for any pattern of known cells.

The prior is separable, E[h hᴴ] = R_time ⊗ R_frequency. If the weights of the cells were separable
too, the filter would be diagonal in the product of two small eigenbases. They nearly are, so that
filter preconditions conjugate gradients, which reach the exact estimate in two to four steps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.link.maths import TINY, power
from neuralphy.ofdm.estimators.axes import Axis

_QUIETEST = 1e-6  # Of the received power. Float32 sums can tell no less.
_TOLERANCE = 0.01  # Stop when the fit can improve by no more than this share: 0.04 dB.
_MOST_STEPS = 16
_ALIAS = 2 / 13  # In cycles a symbol: where the default layout's moving pilots repeat a late path.
_OFFSETS = _ALIAS * (np.arange(42) / 42 - 0.5)


class Tiles:
    """Rectangles of cells, y = h x + noise, reduced to what the filter needs.

    `matched` is y conj(E[x]), complex64 (tiles, antennas, symbols, carriers). `weights` is E[|x|²],
    (tiles, symbols, carriers), and zero where nothing is known. `energy` is Σ|y|² over the other
    cells, (tiles, antennas). `centre` is the middle of the delays, in cycles a carrier.

    Each antenna is scaled to unit power, and each tile's mean Doppler shift is taken out.
    """

    def __init__(
        self,
        matched: Array,
        weights: Array,
        energy: Array,
        time: Axis,
        frequency: Axis,
        centre: float,
    ) -> None:
        self.time, self.frequency = time, frequency
        self.matched, self.weights = matched, weights
        self._pairs = weights.repeat(2, axis=2)[:, None]
        ramp = phasors(centre * np.arange(frequency.length))
        self._to_carriers = frequency.basis.T * ramp
        self._from_carriers = self._to_carriers.conj().T.copy()

        by_symbol = weights @ np.ones(frequency.length, np.float32)
        by_carrier = np.ones(time.length, np.float32) @ weights
        self.energy = by_symbol.sum(axis=1, keepdims=True)
        """(tiles, 1): Σ|y|² after the scaling."""
        self.known = np.array([[np.count_nonzero(tile)] for tile in weights], np.float32)
        self.power = energy / (self.energy + TINY)
        """(tiles, antennas): of the channel and the noise, before the scaling."""
        self.grams = time.gram(by_symbol), frequency.gram(by_carrier / (self.energy + TINY))

        rows = matched @ self._from_carriers
        rows *= ((self.power + TINY) ** -0.5)[:, :, None, None]
        self.offset = _mean_shift(rows, by_symbol)
        """(tiles,), in cycles a symbol."""
        self._turns = phasors(self.offset[:, None] * np.arange(time.length))[:, None, :, None]
        self.evidence = _real_product(time.basis.T, rows * self._turns.conj())
        """(tiles, antennas, rank, rank): `matched` in the axes' bases."""

    def weighed(self, coefficients: Array) -> Array:
        """The `evidence` that a channel of these coefficients would give without noise."""
        cells = self.time.basis @ (coefficients @ self._to_carriers).view(np.float32)
        cells *= self._pairs
        return (self.time.basis.T @ cells).view(np.complex64) @ self._from_carriers

    def synthesise(self, coefficients: Array) -> Array:
        """The channel on every cell, with its own power and Doppler shift."""
        rows = _real_product(self.time.basis, coefficients)
        rows *= self._turns * np.sqrt(self.power)[:, :, None, None]
        return rows @ self._to_carriers

    def on_carriers(self, modes: Array) -> Array:
        """Frequency modes (tiles, 1, rank, rank) as responses (tiles, carriers, rank)."""
        return self._to_carriers.T @ modes[:, 0]

    def analyse(self, cells: Array) -> Array:
        """The adjoint of `synthesise`."""
        rows = cells @ self._from_carriers
        rows *= self._turns.conj() * np.sqrt(self.power)[:, :, None, None]
        return _real_product(self.time.basis.T, rows)


class Filter:
    """The Wiener filter for `tiles`, given a square root of each axis's covariance.

    The coefficients are modes[0] @ amplitudes @ modes[1]ᵀ. The amplitudes are independent with
    unit variance, and the known cells see each with about the energy `gains`.
    """

    def __init__(self, tiles: Tiles, roots: tuple[Array, Array]) -> None:
        self.tiles = tiles
        (time, first), (frequency, second) = map(_diagonalised, roots, tiles.grams)
        self.modes = time[:, None], frequency[:, None]
        self.gains = (first[:, :, None] * second[:, None, :])[:, None]
        self._adjoints = self.modes[0].conj().swapaxes(2, 3), self.modes[1].conj()

    def coefficients(self, amplitudes: Array) -> Array:
        return self.modes[0] @ amplitudes @ self.modes[1].swapaxes(2, 3)

    def solve(self, evidence: Array, ridge: Array, energy: Array) -> tuple[Array, Array]:
        """The amplitudes that minimise misfit + `ridge` |amplitudes|², and that misfit.

        `ridge` is noise over channel power, (tiles, antennas), and `energy` the misfit of zero.
        """
        ridges = ridge[:, :, None, None]
        preconditioner = 1 / (self.gains + ridges)
        residual = self.projected(evidence)
        amplitudes, direction = np.zeros_like(residual), residual * preconditioner
        cost, left = energy, _inner(residual, direction)
        for _ in range(_MOST_STEPS):
            # Those that are done stand still, so that no tile's result depends on its batch.
            active = left > _TOLERANCE * np.maximum(cost, _QUIETEST * energy)
            if not active.any():
                break
            image = self.projected(self.tiles.weighed(self.coefficients(direction)))
            image += ridges * direction
            step = active * left / (_inner(direction, image) + TINY)
            amplitudes += step[:, :, None, None] * direction
            residual -= step[:, :, None, None] * image
            cost = cost - step * left
            scaled = residual * preconditioner
            before, left = left, _inner(residual, scaled)
            direction = scaled + (active * left / (before + TINY))[:, :, None, None] * direction
        return amplitudes, cost - ridge * _inner(amplitudes, amplitudes)

    def fit(self, ridge: Array) -> "Fit":
        """The estimate, and the noise that it leaves."""
        tiles = self.tiles
        amplitudes, misfit = self.solve(tiles.evidence, ridge, tiles.energy)
        shares = self.shares(ridge)
        spent = np.einsum("taij,taij->ta", shares, 2 - shares)
        freedom = np.maximum(tiles.known - spent, 0.05 * tiles.known) + TINY
        return Fit(self, amplitudes, ridge, np.maximum(misfit / freedom, _QUIETEST))

    def shares(self, ridge: Array) -> Array:
        """How much of each amplitude the filter lets through."""
        return self.gains / (self.gains + ridge[:, :, None, None])

    def projected(self, evidence: Array) -> Array:
        return self._adjoints[0] @ evidence @ self._adjoints[1]


@dataclass(frozen=True)
class Fit:
    filter: Filter
    amplitudes: Array
    ridge: Array
    noise: Array
    """(tiles, antennas), as a share of `Tiles.power`."""

    @property
    def next_ridge(self) -> Array:
        """Noise over channel power, as this fit measured them."""
        tiles = self.filter.tiles
        return self.noise / np.maximum(1 - self.noise * tiles.known / (tiles.energy + TINY), 0.02)

    def channel(self) -> Array:
        """Complex64 (tiles, antennas, symbols, carriers)."""
        return self.filter.tiles.synthesise(self.filter.coefficients(self.amplitudes))

    @cached_property
    def delay_modes(self) -> Array:
        """U (tiles, carriers, rank), with nearly orthogonal columns. U Uᴴ is the prior's."""
        return self.filter.tiles.on_carriers(self.filter.modes[1])

    def error(self) -> Array:
        """The variance of `channel`, with the weights taken as separable."""
        tiles, modes = self.filter.tiles, self.filter.modes
        time = power(_real_product(tiles.time.basis, modes[0]))
        frequency = power(self.delay_modes)[:, None]
        noise = (self.noise * tiles.power)[:, :, None, None]
        variances = noise / (self.filter.gains + self.ridge[:, :, None, None])
        return time @ (variances @ frequency.swapaxes(2, 3))


def _diagonalised(root: Array, gram: Array) -> tuple[Array, Array]:
    """P and g, such that P Pᴴ = root rootᴴ and Pᴴ gram P = diag(g)."""
    gains, rotation = np.linalg.eigh(root.conj().swapaxes(-1, -2) @ gram @ root)
    return (root @ rotation).astype(np.complex64), np.maximum(gains, 0).astype(np.float32)


def _mean_shift(rows: Array, by_symbol: Array) -> Array:
    """The centre of the Doppler spectrum of `rows`, (tiles, antennas, symbols, any)."""
    # The head is fully known, and would outweigh the rest of the frame.
    even = (
        rows
        * (1 / (by_symbol + 0.05 * by_symbol.max(axis=1, keepdims=True) + TINY))[:, None, :, None]
    )
    waves = phasors(np.outer(-_OFFSETS, np.arange(rows.shape[2])))
    parts = (waves @ even).view(np.float32)
    spectra = np.einsum("tavk,tavk->tv", parts, parts)
    # Shifts count nearly alike however strong they are, so that the weak edges stay in the band.
    floor = np.sort(spectra, axis=1)[:, len(_OFFSETS) // 5, None]
    occupied = np.log(np.maximum(spectra / (2 * floor + TINY), 1))
    # A mean on the circle, which leans to zero when all of it is occupied.
    mean = occupied @ (phasors(_OFFSETS / _ALIAS) + 0.1) + 0.1
    return np.angle(mean) * (_ALIAS / 2 / np.pi)


def _real_product(matrix: Array, values: Array) -> Array:
    """`matrix` @ `values` for a real matrix, at half the cost of a complex one."""
    return (matrix @ values.view(np.float32)).view(np.complex64)


def _inner(first: Array, second: Array) -> Array:
    """The real inner product over the last two axes."""
    return np.einsum("taij,taij->ta", first.view(np.float32), second.view(np.float32))
