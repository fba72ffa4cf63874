"""From a frame's samples to its cells."""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.history import History, windows
from neuralphy.ofdm.reception.maths import oscillators
from neuralphy.ofdm.reception.tones import stands_out, strongest_tones

MAX_CLOCK = 1e-3
TONE_LEAD = 768
"""A tone is also measured on this many samples before a frame, where the air may be quiet."""


def ends(frames: Frames, layout: Layout) -> Array:
    """The position after the last FFT window that each frame's next stage reads."""
    last = np.rint((frames.symbols - 1) * layout.symbol_len * (1 + frames.clock))
    return frames.window + last.astype(np.int64) + layout.fft_len


class Demodulator:
    """The FFT windows of some frames, padded with zeros to `symbols`, at their offset and clock."""

    def __init__(self, layout: Layout, frames: Frames, symbols: int) -> None:
        self._layout, self._frames = layout, frames
        self._occupancy = len(layout.used) / layout.fft_len
        self._within = np.arange(symbols) < frames.symbols[:, None]
        exact = np.arange(symbols) * layout.symbol_len * (1 + frames.clock[:, None])
        times = np.rint(exact).astype(np.int64)
        self._width = int(symbols * layout.symbol_len * (1 + 2 * MAX_CLOCK))
        self._places = times + self._width * np.arange(len(frames))[:, None]
        # Half a cycle a sample puts the carriers in centred order.
        self._mixers = oscillators(0.5 - frames.offset, layout.fft_len)[:, None, :]
        turns = (phasors(-frames.offset[:, None] * times) * frames.gain[:, None]) * self._within
        self._turns = turns[:, :, None]
        if frames.clock.any():
            late = ((exact - times) / layout.fft_len).astype(np.float32)
            self._turns = self._turns * phasors(late[:, :, None] * layout.carriers.astype("f4"))

    def samples(self, history: History) -> Array:
        """Each frame from its first window on, without its DC and its tone."""
        frames = self._frames
        x = history.rows(frames.window, self._width)
        x -= frames.dc[:, None]
        if frames.toned.any():
            toned = np.flatnonzero(frames.toned)
            wide = history.rows(frames.window[toned] - TONE_LEAD, TONE_LEAD + self._width)
            # Zeros stand for samples that are missing.
            counted = np.hstack([wide[:, :TONE_LEAD] != 0, self._own()[toned]])
            wide -= frames.dc[toned, None]
            rows, tones = strongest_tones(wide, counted, self._occupancy, TONE_LEAD)
            x[toned[rows]] -= tones[:, TONE_LEAD:]
        return x

    def shows_tone(self, history: History) -> Array:
        """Whether one frequency stands out over the whole of each frame."""
        x = history.rows(self._frames.window, self._width) - self._frames.dc[:, None]
        return stands_out(x * self._own(), self._occupancy)

    def _own(self) -> Array:
        """Which of `samples` belong to their frame."""
        lengths = ends(self._frames, self._layout) - self._frames.window
        return np.arange(self._width) < lengths[:, None]

    def cells(self, x: Array) -> Array:
        """Complex64 (frames, symbols, fft_len), centred. White noise keeps its power."""
        bodies = windows(x, self._layout.fft_len)[self._places]
        bodies *= self._mixers
        cells = fft.fft(bodies, norm="ortho", overwrite_x=True)
        cells *= self._turns
        return cells

    def cells_of_dc(self) -> Array:
        """What `cells` gives for samples that are all 1."""
        return fft.fft(self._mixers, norm="ortho") * self._turns

    def tones(self, residuals: Array) -> Array:
        """The tone in each frame's samples, or zeros, from the errors that it left in the cells."""
        bodies = fft.ifft(residuals * self._turns.conj(), norm="ortho", overwrite_x=True)
        bodies *= self._mixers.conj() / self._frames.gain[:, None, None] ** 2
        x = np.zeros((len(bodies), self._width), np.complex64)
        counted = np.zeros(x.shape, bool)
        windows(x, self._layout.fft_len)[self._places] = bodies
        windows(counted, self._layout.fft_len)[self._places[self._within]] = True
        rows, tones = strongest_tones(x, counted, self._occupancy)
        x[:] = 0
        x[rows] = tones
        return x
