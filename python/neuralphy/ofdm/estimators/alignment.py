"""Finding each frame's strongest path, so that one filter serves every timing offset."""

import numpy as np
import scipy.fft

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ramps
from neuralphy.errors import InputError
from neuralphy.ofdm.grid import Grid

_PRIOR_WEIGHT = 1.5
# Delays that the pilots cannot tell apart differ by rounding alone; the prior must outweigh that.
_LEAST_NOISE = np.float32(0.01)
_MOST_DELAYS = 1536


class Alignment:
    """Picks the most probable of `delays` for the strongest path.

    `delays` are in samples, rising, and `profile` is the mean power at each.
    """

    def __init__(self, grid: Grid, delays: Array, profile: Array) -> None:
        if not (delays.shape == profile.shape == (delays.size,) and profile.min(initial=1) > 0):
            raise InputError("the delay profile needs a positive power for each delay")
        self.delays, self.profile = np.array(delays, np.float32), np.array(profile, np.float32)
        self._prior = np.float32(_PRIOR_WEIGHT * len(grid.pilots)) * np.log(self.profile)
        self.restore = ramps(self.delays[:, None], np.array(grid.carriers), grid.fft_len)
        """(delays, carriers): the response of each delay."""
        self._remove = self.restore.take(grid.pilot_places, axis=1).conj()
        rank = np.cumsum(self.profile) / self.profile.sum()
        self.features = np.cos(np.pi * rank[:, None] * np.arange(1, 6)).astype(np.float32)
        """(delays, 5): how early or late each delay is among those expected."""

    @classmethod
    def fit(cls, grid: Grid, responses: Array) -> "Alignment":
        """Tries the delays at which `responses` (frames, carriers) have the most power."""
        bins = 1 << (2 * (grid.carriers[-1] - grid.carriers[0]) + 1).bit_length()
        padded = np.zeros((len(responses), bins), np.complex64)
        padded[:, np.array(grid.carriers) % bins] = responses
        profile = scipy.fft.fftshift(np.mean(np.abs(scipy.fft.ifft(padded)) ** 2, axis=0))
        # Two or more for each path that the pilots can resolve.
        count = min(max(5 * len(grid.pilots) // 2, 40), _MOST_DELAYS)
        best = np.sort(np.argsort(profile)[-count:])
        delays = (best / bins - 0.5) * grid.fft_len
        return cls(grid, delays, profile[best] / profile.max() + 1e-6)

    def spectrum(self, y: Array) -> Array:
        """The power of `y` (frames, pilots) at each delay."""
        squares = np.square((y @ self._remove.T).view(np.float32))
        return squares[:, ::2] + squares[:, 1::2]

    def __call__(self, y: Array, t: Array) -> tuple[Array, Array]:
        """`y` (frames, pilots), with noise `t`, moved to delay zero; and each one's delay index."""
        score = self.spectrum(y)
        score += (t[:, None] + _LEAST_NOISE) * self._prior
        bins = score.argmax(axis=1)
        return y * self._remove.take(bins, axis=0), bins
