"""From a frame's samples to its cells."""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.history import History, windows
from neuralphy.ofdm.reception.maths import oscillators
from neuralphy.ofdm.reception.tones import shows_tone, strongest_tones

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
            rows, tones = strongest_tones(*self._led(history, toned), self._occupancy, True)
            x[toned[rows]] -= tones[:, TONE_LEAD:]
        return x

    def toned(self, history: History) -> Array:
        """The rows in which `samples` would find a tone, if it looked."""
        return shows_tone(*self._led(history, np.arange(len(self._frames))), self._occupancy)

    def _led(self, history: History, rows: Array) -> tuple[Array, Array]:
        """Frames with the samples before them and without their DC, and which samples count."""
        frames = self._frames[rows]
        x = history.rows(frames.window - TONE_LEAD, TONE_LEAD + self._width)
        lengths = ends(frames, self._layout) - frames.window
        # Zeros stand for samples that are missing.
        counted = (x != 0) & (np.arange(-TONE_LEAD, self._width) < lengths[:, None])
        return x - frames.dc[:, None], counted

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
