"""From a proposed start to a frame's timing and carrier offset."""

import math

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.ofdm.framing.base import Framing
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.history import History
from neuralphy.ofdm.reception.maths import TINY, energy, oscillators, power
from neuralphy.ofdm.reception.tones import strongest_tones

_FALSE_MATCHES = 1e-6  # For each delay and carrier offset that is tried on noise.
_SURE_MATCH = 0.4  # Of the repeating power. A wrong offset explains much less.
_WEAKEST_PATH = 0.06  # Of the strongest one's power. The preamble's own sidelobes lie below this.


class Acquisition:
    """Matches the preamble at each delay and each even number of carriers of offset."""

    def __init__(self, framing: Framing) -> None:
        self._layout = layout = framing.layout
        self._lag = layout.fft_len // 2
        self._span = framing.periodic_words * layout.symbol_len
        bodies = fft.ifft(fft.ifftshift(framing.preamble, axes=1))
        waveform = np.hstack([bodies[:, -layout.cp_len :], bodies]).reshape(-1)
        self._sign = np.sign(
            np.vdot(waveform[: self._lag], waveform[self._lag : 2 * self._lag]).real
        )

        # With no second sync word, a match half a symbol away is nearly as good as the true one.
        self.margin = framing.periodic_words * self._lag // (1 if len(layout.sync_words) > 1 else 2)
        self.ahead = len(waveform) + self.margin
        # The first prefix is left out, as the echo of a stronger frame may lie over it.
        template = waveform[layout.cp_len :] / np.linalg.norm(waveform[layout.cp_len :])
        self._length = len(template)
        self._threshold = -math.expm1(math.log(_FALSE_MATCHES) / self._length)
        most = min(layout.fft_len // 8, max(4, layout.fft_len // 128))
        self._shifts = np.array(sorted(range(-most, most + 1), key=abs)) / self._lag
        self._size = fft.next_fast_len(self._length + 2 * self.margin)
        shifted = template * oscillators(self._shifts, self._length)
        self._filters = fft.fft(shifted, self._size).conj().astype(np.complex64)

    def acquire(self, history: History, proposals: Array) -> Frames:
        """The proposals that hold a preamble."""
        frames = Frames.blank(len(proposals), self._layout.fft_len)
        x = self._cleaned(history.rows(proposals - self.margin, self.margin + self.ahead), frames)
        first, second = (
            x[:, self.margin + at :][:, : self._span - self._lag] for at in (0, self._lag)
        )
        repeated = np.einsum("fn,fn->f", first.conj(), second) * self._sign
        frames.offset[:] = np.angle(repeated) / (2 * np.pi * self._lag)
        share = np.abs(repeated) / (np.sqrt(energy(first)) * np.sqrt(energy(second)) + TINY)

        x = x[:, self._layout.cp_len :]
        matches, shifts = self._matches(x * oscillators(-frames.offset, x.shape[1]), share)
        frames.offset += shifts
        earliest, spread = self._paths(matches)
        frames.start[:] = proposals - self.margin + earliest
        # A quarter of the spare prefix guards against early paths, and the rest against late ones.
        prefix = self._layout.cp_len
        frames.window[:] = frames.start + prefix - np.maximum(prefix - spread + 2, 0) // 4
        return frames[matches.max(axis=1) > self._threshold]

    def _cleaned(self, x: Array, frames: Frames) -> Array:
        # What comes before a frame may be another, and far stronger.
        own = np.broadcast_to(np.arange(x.shape[1]) >= self.margin, x.shape)
        frames.dc[:] = x[:, self.margin :].mean(axis=1)
        x -= frames.dc[:, None]
        rows, tones = strongest_tones(x, own, len(self._layout.used) / self._layout.fft_len)
        x[rows] -= tones
        frames.toned[rows] = True
        frames.gain[:] = (energy(x[:, self.margin :]) / self.ahead + TINY) ** -0.5
        return x

    def _matches(self, x: Array, share: Array) -> tuple[Array, Array]:
        """The share of the power that the preamble explains at each delay, at the best offset."""
        delays = 2 * self.margin + 1
        steps = np.zeros((len(x), delays))
        steps[:, 0] = energy(x[:, : self._length])
        steps[:, 1:] = power(x[:, self._length :])
        steps[:, 1:] -= power(x[:, : delays - 1])
        energies = np.cumsum(steps, axis=1)
        weights = 1 / (np.maximum(energies, 1e-6 * energies[:, :1]) + TINY).astype(np.float32)
        spectra = fft.fft(x, self._size)

        def matched(rows: Array | slice, shift: int) -> Array:
            correlations = fft.ifft(spectra[rows] * self._filters[shift], overwrite_x=True)
            return power(correlations[:, :delays]) * weights[rows]

        best, shifts = matched(slice(None), 0), np.zeros(len(x))
        enough = np.maximum(_SURE_MATCH * share, 1.5 * self._threshold)
        peaks = best.max(axis=1)
        for shift in range(1, len(self._shifts)):
            rows = np.flatnonzero(peaks < enough)
            if not len(rows):
                break
            matches = matched(rows, shift)
            better = matches.max(axis=1) > peaks[rows]
            rows, matches = rows[better], matches[better]
            best[rows], shifts[rows], peaks[rows] = (
                matches,
                self._shifts[shift],
                matches.max(axis=1),
            )
        return best, shifts

    def _paths(self, matches: Array) -> tuple[Array, Array]:
        """The delay of the earliest path, and from there to the latest."""
        reach = min(self._layout.cp_len, self._lag * 3 // 4)
        strongest, peaks = matches.argmax(axis=1)[:, None], matches.max(axis=1, keepdims=True)
        floor = np.minimum(peaks, np.maximum(_WEAKEST_PATH * peaks, 0.7 * self._threshold))
        paths = (matches >= floor) & (np.abs(np.arange(matches.shape[1]) - strongest) < reach)
        earliest = paths.argmax(axis=1)
        return earliest, matches.shape[1] - 1 - paths[:, ::-1].argmax(axis=1) - earliest
