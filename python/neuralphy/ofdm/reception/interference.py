"""Taking DC, an unbalanced mixer's image and a steady tone out of frames."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.history import History, windows
from neuralphy.link.maths import TINY, energy, power
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.channel import Fit, over_symbols
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.tones import shows_tone, strongest_tones
from neuralphy.ofdm.reception.windows import FftWindows

_SIGNIFICANT = 6  # Noise alone passes this many times an estimate's variance once in 400.


def fit_amount(fit: Fit, sent: Array, shape: Array, prior: Array | float = 0) -> Array:
    """How much of the cells `shape` each antenna's frame holds, or 0 if that could be noise.

    `prior` is an amount that was taken out before `fit` was made, and is counted in.
    """
    along = over_symbols(shape * sent[:, None].conj())
    # The part of `shape` that looks like another response tells nothing.
    whole = energy(shape, 2)
    evidence = whole - (power(along) / (fit.weights + TINY)).sum(axis=2)
    evidence = np.maximum(evidence, 1e-3 * whole) + np.float32(TINY)
    more = np.einsum("fask,fask->fa", fit.residuals, shape.conj()) / evidence
    explained = power(more) * evidence / (fit.errors.sum(axis=2) + TINY)
    amount = prior + more
    return amount * (power(amount) * evidence > _SIGNIFICANT * fit.n0 * (1 - explained))


class ToneCanceller:
    """Finds one steady tone on each antenna: in a preamble, around a frame, or in its errors."""

    LEAD = 768
    """A tone is also measured on this many samples before a frame, where the air may be quiet."""

    def __init__(self, layout: Layout) -> None:
        self._fft_len, self._occupancy = layout.fft_len, len(layout.used) / layout.fft_len

    def cancel_in_preamble(self, x: Array, first: int, lines: float = 1) -> Array:
        """Measure on x[..., first:], and subtract in place. Returns the frames that had a tone.

        A tone must stand out `lines` times as far as usual.
        """
        flat = x.reshape(-1, x.shape[2])
        counted = np.broadcast_to(np.arange(flat.shape[1]) >= first, flat.shape)
        rows, tones = strongest_tones(flat, counted, self._occupancy / lines)
        flat[rows] -= tones
        return self._frames_of(rows, x)

    def cancel(self, history: History, frames: Frames, times: Array, samples: Array) -> None:
        """Subtract in place, from the windows at `times` of the frames that have a tone."""
        rows = np.flatnonzero(frames.has_tone)
        if len(rows):
            tones = self._tones(*self._surroundings(history, frames[rows]), weighted=True)
            samples[rows] -= self._windows_of(tones, times[rows] + self.LEAD)

    def shows(self, history: History, frames: Frames) -> Array:
        """The frames in which `cancel` would find a tone."""
        x, counted = self._surroundings(history, frames)
        flat, counted = x.reshape(-1, x.shape[2]), counted.reshape(-1, x.shape[2])
        return self._frames_of(shows_tone(flat, counted, self._occupancy), x)

    def in_errors(self, fft_windows: FftWindows, errors: Array) -> Array:
        """The cells of the tone that `errors`, which are cells too, hold."""
        shape = *errors.shape[:2], int(fft_windows.times.max()) + self._fft_len
        x, counted = np.zeros(shape, np.complex64), np.zeros(shape, bool)
        starts = self._starts(x, fft_windows.times)
        windows(x, self._fft_len)[starts] = fft_windows.samples_of(errors)
        windows(counted, self._fft_len)[starts] = fft_windows.within[:, None, :, None]
        return fft_windows.cells(self._windows_of(self._tones(x, counted), fft_windows.times))

    def _surroundings(self, history: History, frames: Frames) -> tuple[Array, Array]:
        """Frames with the samples before them and without their DC, and which samples count."""
        lengths = frames.end - frames.window
        x = history.rows(frames.window - self.LEAD, self.LEAD + int(lengths.max()))
        # Zeros stand for samples that are missing.
        counted = (x != 0) & (np.arange(x.shape[2]) < self.LEAD + lengths[:, None, None])
        return x - frames.dc[..., None], counted

    def _tones(self, x: Array, counted: Array, weighted: bool = False) -> Array:
        out = np.zeros((x.size // x.shape[2], x.shape[2]), np.complex64)
        flat, counted = x.reshape(out.shape), counted.reshape(out.shape)
        rows, tones = strongest_tones(flat, counted, self._occupancy, weighted)
        out[rows] = tones
        return out.reshape(x.shape)

    def _windows_of(self, x: Array, times: Array) -> Array:
        return windows(x, self._fft_len)[self._starts(x, times)]

    def _starts(self, x: Array, times: Array) -> Array:
        """Where the windows at `times`, (frames, symbols), start in `x` when it is flattened."""
        rows = np.arange(0, x.size, x.shape[2]).reshape(*x.shape[:2], 1)
        return rows + np.minimum(times, x.shape[2] - self._fft_len)[:, None]

    @staticmethod
    def _frames_of(rows: Array, x: Array) -> Array:
        return np.bincount(rows // x.shape[1], minlength=len(x)) > 0
