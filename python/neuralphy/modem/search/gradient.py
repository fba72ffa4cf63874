"""The constrained gradient search of Liu et al., one step at a time."""

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.errors import integer, positive
from neuralphy.modem.search.geometry import energies, pair_forces, squared_gaps, typical_energy
from neuralphy.modem.search.limits import checked_size, checked_snr

PAPER_STEP = 2e-4


class GradientSearch:
    """The search of Liu et al., eq. 7 to 9.

    See "Opening the Black Box of Deep Neural Networks in Physical Layer Communication".

    Z ← Z - step · G, then Z ← Z / ‖Z‖_F, where row m of G is
    -Σ_i exp(-d²/8N0) · (1/d² + 1/4N0) · (z_m - z_i)/d, and d = |z_m - z_i|.

    `step` defaults to the paper's 2e-4, or less where the points are too dense for that to settle.
    The paper leaves N0 open: it comes from `snr_db`, or by default makes d²/8N0 about 5 between
    neighbours. No point moves more than a quarter of the spacing in one step, because the
    gradient has no bound where two points meet. The search finds a local optimum.

    >>> search = GradientSearch(4, 2)
    >>> search.advance(search.paper_steps)
    >>> print(f"{np.sum(search.points**2, axis=1).mean():.3f}")
    1.000
    """

    def __init__(
        self,
        m: int,
        n: int = 2,
        snr_db: float | None = None,
        seed: Seed = 0,
        step: float | None = None,
    ) -> None:
        self.m, self.n = checked_size(m, n)
        self._spacing = (self.m * typical_energy(self.m, self.n)) ** -0.5
        # The paper's N0 is the noise power in each real dimension, and its symbols have power 1/M.
        self.noise = self._spacing**2 / 40
        if snr_db is not None:
            self.noise = 10 ** (-checked_snr(snr_db) / 10) / (self.m * self.n)
        stable = self._spacing**3 / (2 * min(self.n, 8))
        self.step = min(PAPER_STEP, stable) if step is None else positive("step", step)
        self.paper_steps = 1000 if self.n <= 2 else 3000
        self.steps_taken = 0
        start = np.random.default_rng(seed).uniform(-1, 1, (self.m, self.n))
        self._z = start / np.linalg.norm(start)

    @property
    def points(self) -> Array:
        """The points now, (M, N), at a mean energy of 1/2 in each real dimension."""
        return self._z * np.sqrt(self.m * self.n / 2)

    def advance(self, steps: int = 1) -> None:
        for _ in range(integer("steps", steps, 0, 10**9)):
            gaps = squared_gaps(self._z)
            decay = np.exp(-np.minimum(gaps / (8 * self.noise), 600))
            push = decay * (1 / gaps + 1 / (4 * self.noise)) / np.sqrt(gaps)
            move = self.step * pair_forces(self._z, push)
            move /= np.maximum(1, 4 * np.sqrt(energies(move)) / self._spacing)[:, None]
            moved = self._z + move
            self._z = moved / np.linalg.norm(moved)
            self.steps_taken += 1
