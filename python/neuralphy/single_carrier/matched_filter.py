"""From samples to one value a symbol, by fast convolution.

A frame is cut into overlapping blocks. In each block's spectrum the matched filter is a product,
a fractional delay is a phase ramp, and sampling at the symbol rate folds the band's edges.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.link.history import History
from neuralphy.link.maths import oscillators
from neuralphy.single_carrier.pulse import Pulse

SLIP = 4
"""By how many symbols a block can be moved after it is transformed."""


@dataclass(slots=True)
class Timing:
    """Where the symbols of some frames lie in the stream. Each field has a row for each frame."""

    time: Array
    """The position of the first symbol's peak, in samples."""
    clock: Array
    """By what fraction the frame is longer than it was sent."""
    offset: Array
    """Of the carrier, in cycles a sample."""
    dc: Array
    """(frames, antennas)."""


@dataclass(slots=True)
class Blocks:
    """Filtered spectra (frames, antennas, blocks, bins), whose first samples are at `starts`."""

    spectra: Array
    starts: Array


class Band:
    """The bins that a pulse occupies in the FFT of `size` symbols, in order of frequency."""

    def __init__(self, pulse: Pulse, size: int) -> None:
        self.size, self.samples = size, size * pulse.samples_per_symbol
        self.half = min(int(size * (1 + pulse.rolloff) / 2) + 1, size)
        self.overlap = 2 * self.half - size
        """The bins at each edge that fold onto those of the other."""
        self.bins = np.arange(-self.half, self.half, dtype=np.float32)
        taps = np.roll(np.pad(pulse.taps, (0, self.samples - len(pulse.taps))), -pulse.delay)
        self.response = self.of(fft.fft(taps)).real / np.float32(pulse.samples_per_symbol**2)

    def of(self, spectra: Array) -> Array:
        return np.concatenate([spectra[..., -self.half :], spectra[..., : self.half]], axis=-1)

    def filtered(self, samples: Array) -> Array:
        """The matched filter's output (..., bins) for blocks of samples, which are overwritten."""
        spectra = self.of(fft.fft(samples, overwrite_x=True))
        spectra *= self.response
        return spectra

    def sampled(self, spectra: Array, per_symbol: int = 1) -> Array:
        """Back to time, with one or two values a symbol; two are half as large."""
        out = np.zeros((*spectra.shape[:-1], per_symbol * self.size), np.complex64)
        out[..., : self.half] = spectra[..., self.half :]
        out[..., -self.half :] += spectra[..., : self.half]
        return fft.ifft(out, overwrite_x=True)


class MatchedFilter:
    """Removes DC and the carrier offset, filters, and samples once a symbol at any timing."""

    def __init__(self, pulse: Pulse) -> None:
        self.pulse = pulse
        self.band = Band(pulse, max(256, 1 << (8 * pulse.span - 1).bit_length()))
        self.margin = pulse.span + SLIP
        self.hop = self.band.size - 2 * self.margin

    def symbols(
        self, history: History, timing: Timing, first: int, count: int, end: Array
    ) -> Array:
        """The values (frames, antennas, count) from symbol `first` on."""
        return self.sample(self.blocks(history, timing, first, count, end), timing, first, count)

    def blocks(
        self, history: History, timing: Timing, first: int, count: int, end: Array
    ) -> Blocks:
        """The spectra that `sample` needs. Samples before the frame or from `end` on are zeros."""
        width = self.band.samples
        starts = np.rint(self.block_times(timing, first, -(-count // self.hop))).astype(np.int64)
        samples = history.rows(np.minimum(starts, end[:, None]), width)
        if timing.dc.any():
            samples -= timing.dc[..., None, None]
        begin = (timing.time - self.pulse.delay).astype(np.int64)
        for bound, outside in (begin, np.less), (end, np.greater_equal):
            edge = bound[:, None] - starts
            cut = outside(0, edge) | outside(width - 1, edge)
            samples.swapaxes(1, 2)[cut] *= ~outside(np.arange(width), edge[cut][:, None, None])
        if timing.offset.any():
            samples *= oscillators(-timing.offset, width)[:, None, None]
        return Blocks(self.band.filtered(samples), starts)

    def sample(self, blocks: Blocks, timing: Timing, first: int, count: int) -> Array:
        """As `symbols`, for a timing within `SLIP` symbols of that which `blocks` was given."""
        delays = self.block_times(timing, first, blocks.starts.shape[1]) - blocks.starts
        carrier = timing.offset[:, None] * (timing.time[:, None] - blocks.starts) % 1
        turns = (delays / self.band.samples).astype(np.float32)[..., None] * self.band.bins
        turns += carrier.astype(np.float32)[..., None]
        values = self.band.sampled(blocks.spectra * phasors(turns)[:, None])
        return values[..., self.margin : -self.margin].reshape(*values.shape[:2], -1)[..., :count]

    def centres(self, first: int, count: int) -> Array:
        """The symbol in the middle of each of `count` blocks."""
        return first + self.hop * (np.arange(count) + 0.5)

    def block_times(self, timing: Timing, first: int, count: int) -> Array:
        """Where each block should start for its symbols to fall on samples: (frames, count)."""
        period = self.pulse.samples_per_symbol * (1 + timing.clock[:, None])
        return timing.time[:, None] + period * self.centres(first, count) - self.band.samples / 2
