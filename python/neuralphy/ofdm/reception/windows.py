"""From a frame's samples to its cells."""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.link.history import History
from neuralphy.link.maths import oscillators, without_spikes
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.frames import Frames


class FftWindows:
    """The FFT windows of some frames, at their carrier offset and clock.

    Samples and cells are complex64 (frames, antennas, symbols, fft_len). Cells are centred, and
    zero after a frame's end. White noise keeps its power, times `frames.gain` squared.
    """

    def __init__(self, layout: Layout, frames: Frames) -> None:
        self._frames, self._fft_len = frames, layout.fft_len
        symbols = np.arange(frames.symbols.max())
        self.within = symbols < frames.symbols[:, None]
        exact = symbols * layout.symbol_len * (1 + frames.clock[:, None])
        self.times = np.rint(exact).astype(np.int64)
        """(frames, symbols): where each window starts, after the first."""
        # Half a cycle a sample puts the carriers in centred order.
        mixers = oscillators(0.5 - frames.offset, layout.fft_len)[:, None, None, :]
        self._mixers = mixers * frames.gain[:, :, None, None]
        self._turns = (phasors(-frames.offset[:, None] * self.times) * self.within)[
            :, None, :, None
        ]
        if frames.clock.any():
            late = ((exact - self.times) / layout.fft_len).astype(np.float32)
            self._turns = self._turns * phasors(
                late[:, None, :, None] * layout.carriers.astype("f4")
            )

    def samples(self, history: History) -> Array:
        """The windows' samples, less `frames.dc`."""
        x = history.rows(self._frames.window[:, None] + self.times, self._fft_len)
        if self._frames.dc.any():
            x -= self._frames.dc[:, :, None, None]
        return x

    def cells(self, samples: Array | float) -> Array:
        """The cells of the windows' samples, or of a constant."""
        cells = fft.fft(without_spikes(samples * self._mixers), norm="ortho", overwrite_x=True)
        return np.multiply(cells, self._turns, out=cells if np.ndim(samples) else None)

    def samples_of(self, cells: Array) -> Array:
        """The inverse of `cells`."""
        bodies = fft.ifft(cells * self._turns.conj(), norm="ortho", overwrite_x=True)
        return bodies / self._mixers
