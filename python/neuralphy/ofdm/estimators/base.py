"""What every channel estimator offers, and the checks on what it is given."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.memory import reuse_freed_memory
from neuralphy.models import Model
from neuralphy.ofdm.estimators.modes import quiet_modes
from neuralphy.ofdm.grid import Grid

_CHUNK_FRAMES = 256  # Keeps the intermediate arrays in cache, and memory flat.
_NOISE_LIMITS = 1e-12, 1e6  # Of noise over frame power; float32 can tell nothing outside them.


class Estimator(Model):
    """Estimates the response on `grid.carriers` from noisy values on `grid.pilots`.

    Each frame is scaled to unit power on the way in and back on the way out, so every estimator
    takes any gain. A subclass defines `_estimate` on the scaled frames.
    """

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.grid = grid
        reuse_freed_memory()

    def estimate(self, ls: ArrayLike, n0: ArrayLike | None) -> Array:
        """The response: complex64 (frames, fft_len) in centred order, zero off the carriers.

        `ls` is complex (frames, fft_len), received over sent; only the pilots are read. `n0` is
        the noise power of `ls`: one value, or one a frame. With None it is estimated from each
        frame, which takes any path beyond the prefix for noise.
        A frame that is all zero, or holds NaN or infinity, gives zeros.
        """
        frames = self._checked_frames(ls)
        noise = None if n0 is None else _checked_noise(n0, len(frames))
        out = np.zeros(frames.shape, np.complex64)
        for rows, y, power in self._scaled(frames):
            t = self._noise(y) if noise is None else noise[rows] / power
            t = np.fmin(np.fmax(t, _NOISE_LIMITS[0]), _NOISE_LIMITS[1]).astype(np.float32)
            h = self._estimate(y, t) * np.sqrt(power).astype(np.complex64)[:, None]
            out[rows] = self.grid.spread(h)
        return out.reshape(np.shape(ls))

    def noise(self, ls: ArrayLike) -> Array:
        """The noise power of each frame of `ls`, from that frame alone: (frames,)."""
        frames = self._checked_frames(ls)
        out = np.zeros(len(frames))
        for rows, y, power in self._scaled(frames):
            out[rows] = self._noise(y) * power
        return out

    @abstractmethod
    def _estimate(self, y: Array, t: Array) -> Array:
        """(frames, carriers) from `y`, complex64 (frames, pilots) of unit power, with noise `t`."""

    def _noise(self, y: Array) -> Array:
        """The noise power of each frame of `y`: what lies at delays where no path is expected."""
        quiet = [y[:, pilots] @ modes for pilots, modes in self._quiet_modes]
        return np.mean(np.abs(np.hstack(quiet)) ** 2, axis=1)

    @cached_property
    def _quiet_modes(self) -> list[tuple[slice, Array]]:
        return quiet_modes(self.grid)

    def _with_misfit(self, h: Array, y: Array, t: Array, spent: Array) -> Array:
        """`h`, plus the share of what it leaves of `y` that noise cannot explain (James-Stein).

        `spent` is the trace of each frame's filter. A channel unlike those that the filter expects
        then comes out no worse than least squares.
        """
        sparse = h.shape != y.shape
        left = y - (h.take(self.grid.pilot_places, axis=1) if sparse else h)
        parts = left.view(np.float32)
        expected = noise_bound(y.shape[1] - spent) * t
        parts *= (1 - expected / np.maximum(np.einsum("ij,ij->i", parts, parts), expected))[:, None]
        h += self.grid.interpolate(left)
        return h

    def facts(self) -> dict[str, str]:
        return {"grid": str(self.grid)}

    def _scaled(self, frames: Array) -> Iterator[tuple[slice | Array, Array, Array]]:
        """Chunks of the usable frames: their rows, their pilots at unit power, and their power."""
        for start in range(0, len(frames), _CHUNK_FRAMES):
            pilots = frames[start : start + _CHUNK_FRAMES].take(self.grid.pilot_index, axis=1)
            parts = pilots.astype(complex).view(float)
            power = np.einsum("ij,ij->i", parts, parts) / pilots.shape[1]
            rows: slice | Array = slice(start, start + len(power))
            if not (np.minimum.reduce(power) > 0 and np.maximum.reduce(power) < np.inf):
                usable = np.flatnonzero((power > 0) & (power < np.inf))
                rows, parts, power = start + usable, parts[usable], power[usable]
            if len(power):
                parts /= np.sqrt(power)[:, None]
                yield rows, parts.astype(np.float32).view(np.complex64), power

    def _checked_frames(self, ls: ArrayLike) -> Array:
        frames = np.asarray(ls)
        if frames.dtype.kind not in "iufc":
            raise InputError(f"ls must hold numbers, not {frames.dtype}")
        if frames.ndim not in (1, 2) or frames.shape[-1] != self.grid.fft_len:
            raise InputError(
                f"{self.name} is for FFT size {self.grid.fft_len}, so ls must have the shape "
                f"(frames, {self.grid.fft_len}), not {frames.shape}"
            )
        return frames.reshape(-1, self.grid.fft_len)


def noise_bound(dimensions: Any) -> Any:
    """What unit noise in so many complex dimensions seldom exceeds: the mean plus two σ."""
    count = abs(dimensions)  # Rounding can leave it just under zero.
    return count + (4 * count + 1) ** 0.5


def _checked_noise(n0: ArrayLike, frames: int) -> Array:
    noise = np.asarray(n0)
    if noise.dtype.kind not in "iuf":
        raise InputError(f"n0 must be a real noise power, or None; not {noise.dtype}")
    if noise.size not in (1, frames):
        raise InputError(f"n0 has {noise.size} values for {frames} frames")
    # Among many, a NaN belongs to a spoilt frame, and must not stop the others.
    if (noise < 0).any() if noise.ndim else not 0 <= noise.item() < np.inf:
        raise InputError(f"n0 must be finite and not negative, not {np.min(noise):g}")
    return noise.repeat(frames) if noise.size == 1 else noise.reshape(-1)
