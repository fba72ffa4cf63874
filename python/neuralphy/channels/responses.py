"""Frequency responses to learn from: simulated, or measured by the user."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import tables
from neuralphy.arrays import Array, Seed
from neuralphy.channels.multipath import Multipath
from neuralphy.errors import InputError
from neuralphy.files import PathLike

Channels: TypeAlias = Multipath | ArrayLike
"""An ensemble, or measured responses: complex (frames, fft_len) in centred order."""

FEWEST_RESPONSES = 20


def read_responses(path: PathLike, columns: tables.Columns = None) -> Array:
    """Complex (frames, fft_len) from a table. `columns` chooses the carriers' columns."""
    return tables.read(path, "responses", columns).values


def unit_power(responses: Array) -> Array:
    """Each row scaled to a mean power of one: complex64. No row may be all zero."""
    scaled = np.ascontiguousarray(responses) / np.abs(responses).max(axis=1, keepdims=True)
    return (scaled / np.sqrt(np.mean(np.abs(scaled) ** 2, axis=1, keepdims=True))).astype(
        np.complex64
    )


def measured_responses(responses: ArrayLike) -> Array:
    """The usable rows of a user's responses. One that is all zero or not finite is left out."""
    array = np.asarray(responses)
    if array.ndim != 2 or array.dtype.kind not in "iufc":
        raise InputError(f"responses must be numbers (frames, fft_len), not {array.shape}")
    array = array[np.isfinite(array).all(axis=1) & array.any(axis=1)]
    if len(array) < FEWEST_RESPONSES:
        raise InputError(
            f"training needs at least {FEWEST_RESPONSES} responses that are finite and not zero, "
            f"and there are {len(array)}"
        )
    return array


class Responses:
    """Draws responses on the columns `index` of an FFT, for training or for testing.

    Measured ones are scaled to unit power. Their last tenth is kept for testing, since neighbours
    in a recording are too alike for a random split to be fair.
    """

    def __init__(self, channels: Channels, fft_len: int, index: Array) -> None:
        self._fft_len, self._index = fft_len, index
        self.ensemble = channels if isinstance(channels, Multipath) else None
        if isinstance(channels, Multipath):
            return
        rows = measured_responses(channels)
        if rows.shape[1] != fft_len:
            raise InputError(f"the responses have {rows.shape[1]} columns, not {fft_len}")
        rows = rows.take(index, axis=1)
        empty = index[~rows.any(axis=0)] - fft_len // 2
        if len(empty):
            raise InputError(
                f"carrier {empty[0]} is zero in every response. Leave it out, and check that the "
                "columns are in centred order, with carrier 0 in the middle"
            )
        rows = unit_power(measured_responses(rows))
        self._training, self._testing = np.split(rows, [len(rows) * 9 // 10])

    def training(self, count: int, seed: Seed) -> Array:
        """Complex64 (count, columns). Measured responses are repeated as need be."""
        return self._draw(count, seed, testing=False)

    def testing(self, count: int, seed: Seed) -> Array:
        return self._draw(count, seed, testing=True)

    def _draw(self, count: int, seed: Seed, testing: bool) -> Array:
        rng = np.random.default_rng(seed)
        if self.ensemble:
            return self.ensemble.responses(self._fft_len, count, rng).take(self._index, axis=1)
        rows = self._testing if testing else self._training
        return rows[np.resize(rng.choice(len(rows), min(count, len(rows)), replace=False), count)]
