"""Equalising and combining the cells of frames."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.codec import Mode
from neuralphy.link.maths import power
from neuralphy.modem import Constellation

_WEAKEST = np.float32(1e-12)  # The SNR of a carrier that holds nothing.
_STEP = 0.4  # How much of each decision's error goes into the response.


def equalise(cells: Array, channel: Array, n0: Array, places: Array) -> tuple[Array, Array]:
    """Maximum-ratio combining: Σ conj(h) y / n0 over Σ |h|² / n0, and the noise power of that.

    `cells` is (frames, antennas, symbols, fft_len), and `channel` and `n0` broadcast against it.
    Both results are (frames, places), at those flat indices of a frame.
    """
    matched = channel.conj() * (1 / n0)
    noise = 1 / ((matched * channel).real.sum(axis=1) + _WEAKEST)
    weighted = cells * (matched * noise[:, None])
    combined = weighted[:, 0] if weighted.shape[1] == 1 else weighted.sum(axis=1)
    symbols = combined.reshape(len(cells), -1).take(places, axis=1)
    return symbols, noise.reshape(len(cells), -1).take(places % noise[0].size, axis=1)


def track_by_decisions(
    cells: Array, known: Array, places: Array, channel: Array, n0: Array, mode: Mode
) -> Array:
    """`cells` as if the channel had stayed at `channel`, (frames, antennas, fft_len).

    Each symbol's decisions move the response for the next. The modem must fill one cell a symbol.
    """
    cells, nearest = cells.copy(), Constellation(mode.points)
    is_data = np.zeros(known.shape[1:], bool)
    is_data.flat[places] = True
    step = np.float32(_STEP / np.mean(power(mode.points)))
    changes, inverse = np.ones_like(channel), channel.conj() / (power(channel) + _WEAKEST)
    for symbol in range(places[0] // known.shape[2], known.shape[1]):
        now, columns = cells[:, :, symbol], np.flatnonzero(is_data[symbol])
        now *= changes.conj() / (power(changes) + _WEAKEST)
        seen = equalise(now[:, :, None], channel[:, :, None], n0[..., None, None], columns)[0]
        sent = known[:, symbol].copy()
        sent[:, columns] = mode.points[nearest.decide(seen.ravel())].reshape(seen.shape)
        errors = (now * inverse - sent[:, None]) * sent[:, None].conj() * step
        changes *= 1 + errors / np.maximum(2 * np.abs(errors), 1)
    return cells
