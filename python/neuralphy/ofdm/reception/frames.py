"""What is known of the OFDM frames that are on their way through the receiver."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.combining import beams
from neuralphy.link.waveform import Sightings
from neuralphy.ofdm.layout import Layout


class Frames(Sightings):
    def __init__(self, count: int, antennas: int, fft_len: int) -> None:
        super().__init__(count)
        self.window = np.zeros(count, np.int64)
        """The position of the first symbol's FFT window."""
        self.symbols = np.zeros(count, np.int64)
        """How many symbols the next step reads."""
        self.offset = np.zeros(count)
        """Of the carrier, in cycles a sample."""
        self.clock = np.zeros(count)
        """By what fraction the frame is longer than it was sent."""
        self.gain: Array = np.zeros((count, antennas), np.float32)
        """Brings the preamble to about unit power."""
        self.dc = np.zeros((count, antennas), np.complex64)
        self.has_tone = np.zeros(count, bool)
        self.n0 = np.zeros((count, antennas), np.float32)
        """Of a cell."""
        self.ls = np.zeros((count, antennas, fft_len), np.complex64)
        """The least-squares response on the preamble."""
        self.channel = np.zeros((count, antennas, fft_len), np.complex64)
        self.moving = np.zeros(count, bool)
        """Whether the channel changes in more than phase and timing."""
        self.beams = np.tile(np.eye(antennas, dtype=np.complex64), (count, 1, 1))
        """From antennas to beams with independent noise. `n0`, `channel` and cells are of beams."""

    def steered(self, values: Array) -> Array:
        """The beams of `values`, (frames, antennas, ...)."""
        return values if self.beams.shape[1] == 1 else beams(self.beams, values)

    def unsteered(self, values: Array) -> Array:
        """The inverse of `steered`."""
        return (
            values if self.beams.shape[1] == 1 else beams(np.linalg.pinv(self.beams, 1e-7), values)
        )

    def read_to(self, symbols: Array | int, layout: Layout) -> None:
        """Make the next step read so many symbols."""
        self.symbols = np.broadcast_to(symbols, len(self)).astype(np.int64)
        last = np.rint((self.symbols - 1) * layout.symbol_len * (1 + self.clock))
        self.end = self.window + last.astype(np.int64) + layout.fft_len
