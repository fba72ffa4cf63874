"""What a channel estimator is trained on, and how it is scored."""

from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import Paths, ramps
from neuralphy.channels.noise import complex_normal
from neuralphy.channels.responses import Channels, Responses, unit_power
from neuralphy.errors import integer
from neuralphy.ofdm.estimators import Estimator, LeastSquares
from neuralphy.ofdm.estimators.quality import nmse_at
from neuralphy.ofdm.grid import Grid

SNR_RANGE_DB = -5.0, 35.0
_UNUSUAL_SHARE = 0.15
_MOST_PATHS = 24
_LONGEST_SPAN = 96  # In resolvable paths. Longer echoes would need too many modes.


@dataclass(frozen=True)
class Batch:
    """Frames scaled as `Estimator.estimate` scales them."""

    y: Array
    """Complex (frames, pilots), of unit power."""
    t: Array
    """(frames,): the noise power in `y`."""
    h: Array
    """Complex (frames, carriers): the truth."""
    power: Array
    """(frames,): what each frame's power was."""

    @classmethod
    def of(cls, responses: Array, grid: Grid, snr_db: Array, rng: np.random.Generator) -> "Batch":
        n0 = (10 ** (-snr_db / 10)).astype(np.float32)
        noise = complex_normal(rng, (len(responses), len(grid.pilots))).astype(np.complex64)
        y = responses.take(grid.pilot_places, axis=1) + np.sqrt(n0)[:, None] * noise
        power = np.mean(y.real**2 + y.imag**2, axis=1)
        scale = power[:, None] ** -0.5
        return cls(y * scale, n0 / power, responses * scale, power)


class Syllabus:
    """The user's channels, and the unusual ones that a real receiver also meets."""

    def __init__(self, grid: Grid, channels: Channels, cp_len: int | None = None) -> None:
        self.grid = grid
        self.responses = Responses(channels, grid.fft_len, grid.carrier_index)
        self._window = grid.delay_window(cp_len)
        self._bandwidth = (grid.carriers[-1] - grid.carriers[0] + 1) / grid.fft_len

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Complex64 (count, carriers), in no order that matters."""
        responses = self.responses.training(count, rng)
        if not self.responses.ensemble:
            # No receiver times two frames alike, though the frames of a short recording may be.
            jitter = rng.normal(0, 0.5, (count, 1))
            responses *= ramps(jitter, np.array(self.grid.carriers), self.grid.fft_len)
        # Where the pilots cannot resolve the prefix, late paths would be taken for early ones.
        if self._window[1] < self.grid.longest_delay:
            unusual = int(_UNUSUAL_SHARE * count)
            responses[rng.choice(count, unusual, replace=False)] = self._unusual(unusual, rng)
        return responses

    def paths(self, count: int, rng: np.random.Generator) -> Paths:
        """Paths of the ensemble, or unusual ones: always, if the responses were measured."""
        ensemble = self.responses.ensemble
        if ensemble and rng.random() > 2 * _UNUSUAL_SHARE:
            return ensemble.paths(count, rng)
        return self._unusual_paths(count, rng)

    def _unusual(self, count: int, rng: np.random.Generator) -> Array:
        """The responses of unusual paths; half through an imperfect radio."""
        responses = self._unusual_paths(count, rng).responses(self.grid.fft_len)
        responses = responses.take(self.grid.carrier_index, axis=1)
        responses[::2] *= self._radios(len(responses[::2]), rng)
        return unit_power(responses)

    def _unusual_paths(self, count: int, rng: np.random.Generator) -> Paths:
        """A few paths or many, anywhere in the delay window."""
        early, late = self._window
        longest = min(late - early, _LONGEST_SPAN / self._bandwidth)
        span = longest * np.minimum(1.3 * rng.random((count, 1)) ** 2, 1)
        first = early + (late - early - span) * rng.random((count, 1))
        places = rng.random((count, _MOST_PATHS))
        places[:, :2] = 0, 1
        present = np.arange(1, _MOST_PATHS + 1) <= _MOST_PATHS ** rng.random((count, 1))
        gains = complex_normal(rng, places.shape) * present
        gains[:, 1:] *= 10 ** (-(rng.random((count, 1)) ** 2))
        return Paths(gains, first + span * places)

    def _radios(self, count: int, rng: np.random.Generator) -> Array:
        """Filters with tilt, ripple, an edge that rolls off and bends in phase, and a DC notch."""
        carriers = np.array(self.grid.carriers)
        x = carriers / np.abs(carriers).max()
        edge, centre = x**6, np.exp(-np.abs(carriers))
        shapes = np.stack([x, x**2, np.cos(2 * np.pi * x), 1j * x**3, 1j * x * edge, centre])
        sizes = np.array([0.1, 0.15, 0.04, 0.3, 0.15, 0.2])
        droop = rng.exponential(0.3, (count, 1)) * edge
        return np.exp((rng.standard_normal((count, len(sizes))) * sizes) @ shapes - droop)


def checked_steps(steps: int | None, grid: Grid) -> int:
    """`steps`, or by default 3,000 up to FFT size 64, falling to 300 for the largest."""
    integer("for training, the FFT size", grid.fft_len, 16, 2048)
    usual = int(np.clip(3000 * (64 / grid.fft_len) ** 0.67, 300, 3000))
    return integer("steps", usual if steps is None else steps, 1, 10**6)


def quality(model: Estimator, responses: Responses, rng: np.random.Generator) -> dict[str, float]:
    """NMSE on channels that were not trained on, beside that of least squares."""
    held_out = responses.testing(min(4000, 2**20 // len(model.grid.carriers)), rng)
    return {
        f"{prefix}nmse_db_at_snr_{snr_db}": nmse_at(estimator, held_out, snr_db, rng)
        for prefix, estimator in (("", model), ("least_squares_", LeastSquares(model.grid)))
        for snr_db in (0, 10, 20, 30)
    }
