"""From a proposed start to a frame's timing and carrier offset."""

import math

import numpy as np
from scipy import fft, special

from neuralphy.arrays import Array
from neuralphy.link.batches import BATCH_SAMPLES
from neuralphy.link.history import History, windows
from neuralphy.link.maths import TINY, energy, oscillators, power, without_spikes
from neuralphy.link.whitening import whiteners
from neuralphy.ofdm.frame_map import Preamble
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.interference import ToneCanceller

_FALSE_MATCHES = 1e-6  # For each delay and carrier offset that is tried on noise.
_SURE_MATCH = 0.4  # Of the repeating power. A wrong offset explains much less.
_WEAKEST_PATH = 0.06  # Of the strongest one's power. The preamble's own sidelobes lie below this.
_CLEAR = 2  # Times the threshold.
_MOST_PERIODS = 4  # That a proposal may be out by.


class Acquisition:
    """Matches the preamble at each delay, and at each offset that its repeats cannot tell apart."""

    def __init__(self, layout: Layout, preamble: Preamble, tones: ToneCanceller | None) -> None:
        self._layout, self._tones, self._lag = layout, tones, preamble.period
        self._span = preamble.periodic_words * layout.symbol_len
        bodies = fft.ifft(fft.ifftshift(preamble.words, axes=1))
        waveform = np.hstack([bodies[:, -layout.cp_len :], bodies]).reshape(-1)
        self._sign = np.sign(
            np.vdot(waveform[: self._lag], waveform[self._lag : 2 * self._lag]).real
        )

        self.margin = min(preamble.periodic_words, _MOST_PERIODS) * max(
            self._lag, layout.fft_len // 2
        )
        if len(preamble.words) == preamble.periodic_words:
            self.margin //= 2  # A match a period away is nearly as good as the true one.
        self.ahead = len(waveform) + self.margin
        # The first prefix is left out, as the echo of a stronger frame may lie over it.
        # So are most repeats of a period that is short enough to pass for a path.
        is_short = self._lag < layout.fft_len // 2
        self._skipped = self._span - 3 * self._lag if is_short else layout.cp_len
        self._tonal = self._skipped * is_short  # Those repeats look like tones, too.
        self._lines = 1 + is_short  # So, less strongly, do the repeats of what follows them.
        template = waveform[self._skipped :] / np.linalg.norm(waveform[self._skipped :])
        self._length = len(template)
        is_long = preamble.periodic_words > _MOST_PERIODS and not is_short
        self._last_words = waveform[self._span :].astype(np.complex64) if is_long else None
        band = 1 if preamble.header_is_checked else len(layout.used) / layout.fft_len
        self._freedom = self._length * band
        carriers = 2 * min(layout.fft_len // 8, max(4, layout.fft_len // 128)) + 1
        most = math.ceil(carriers * self._lag / layout.fft_len - 0.5)
        self._shifts = np.arange(-most, most + 1)
        # With a whole number of periods in the FFT, an offset only slides the template's spectrum.
        self._bins = fft.next_fast_len(-(-(self._length + 2 * self.margin) // self._lag))
        self._size = self._bins * self._lag
        spectrum = fft.fft(template, self._size).conj().astype(np.complex64)
        self._recent_offset = 0.0  # Tried first, which saves time.
        self._filters = windows(np.tile(spectrum, 2), self._size)

    def acquire(self, history: History, proposals: Array) -> Frames:
        """The proposals that hold a preamble."""
        if not self._recent_offset and len(proposals) > 4:
            self.acquire(history, proposals[:4])
        x = history.rows(proposals - self.margin, self.margin + self.ahead)
        frames = Frames(len(x), x.shape[1], self._layout.fft_len)
        # What comes before a frame may be another, and far stronger.
        frames.dc = x[..., self.margin :].mean(axis=2)
        x -= frames.dc[..., None]
        if self._tones:
            frames.has_tone = self._tones.cancel_in_preamble(
                x, self.margin + self._tonal, self._lines
            )
        frames.gain = (energy(x[..., self.margin :]) / float(self.ahead) + np.float32(TINY)) ** -0.5
        x *= frames.gain[..., None]
        without_spikes(x)

        frames.offset, earliest, spread, excess = self._located(x, together=False)
        if x.shape[1] > 1 and len(weak := np.flatnonzero(excess < _CLEAR)):
            # No antenna shows it clearly, so an interferer may hide it, or only all together do.
            located = self._located(
                whiteners(x[weak, :, self.margin :])[0] @ x[weak], together=True
            )
            better = located[-1] > excess[weak]
            for values, others in zip(
                (frames.offset, earliest, spread, excess), located, strict=True
            ):
                values[weak[better]] = others[better]
        if excess.max() > _CLEAR:
            self._recent_offset = frames.offset[excess.argmax()]
        frames.start = proposals - self.margin + earliest
        # A quarter of the spare prefix guards against early paths, and the rest against late ones.
        prefix = self._layout.cp_len
        frames.window = frames.start + prefix - np.maximum(prefix - spread + 2, 0) // 4
        return frames if (excess > 1).all() else frames[excess > 1]

    def _located(self, x: Array, together: bool) -> tuple[Array, Array, Array, Array]:
        """The offset, the earliest delay, the delay spread, and the match over its threshold.

        The antennas' matches are added if they are taken `together`; else the best one counts.
        """
        # On white noise the sum of A matches is Beta(A, freedom - A). Whitened frames go beyond.
        added, chance = (x.shape[1], _FALSE_MATCHES**2) if together else (1, _FALSE_MATCHES)
        threshold = 1 - special.betaincinv(max(self._freedom - added, 1), added, chance)
        offset, share = self._repeats(x[..., self.margin :][..., : self._span])
        x = x[..., self._skipped :]
        guesses = np.rint((self._recent_offset - offset) * self._lag).astype(np.intp)
        guesses = guesses.clip(self._shifts.min(), self._shifts.max())
        enough = np.maximum(_SURE_MATCH * share, 1.5 * threshold)
        matches, shifts = self._matches(
            x * oscillators(-offset[:, None], x.shape[2]), guesses, enough, together
        )
        offset, peaks = offset + shifts, matches.max(axis=1)
        earliest, spread = self._paths(matches, threshold)
        if self._last_words is not None and len(rows := np.flatnonzero(peaks > threshold)):
            strongest = matches[rows].argmax(axis=1)
            earliest[rows] += self._slips(x[rows], offset[rows], strongest, self._last_words)
        return offset, earliest, spread, peaks / threshold

    def _slips(self, x: Array, offset: Array, strongest: Array, words: Array) -> Array:
        """The whole periods, in samples, by which the words after the repeats lie elsewhere.

        A fade during those words lets the repeats alone decide the match, and they cannot.
        """
        slips = self._lag * np.arange(-_MOST_PERIODS, _MOST_PERIODS + 1)
        delays = strongest[:, None] + slips
        starts = delays.clip(0, 2 * self.margin) + self._span - self._skipped
        pieces = np.take_along_axis(
            x[:, :, None], (starts[..., None] + np.arange(len(words)))[:, None], 3
        )
        template = (words * oscillators(offset, len(words))).conj()
        shares = power(np.einsum("fasn,fn->fas", pieces, template)) / (energy(pieces) + TINY)
        return slips[
            (shares.sum(axis=1) * (delays == delays.clip(0, 2 * self.margin))).argmax(axis=1)
        ]

    def _repeats(self, x: Array) -> tuple[Array, Array]:
        """The carrier offset, modulo 1 / period, and the share of the power that repeats."""

        def correlation(lag: int) -> Array:
            return np.einsum("fan,fan->fa", x[..., :-lag].conj(), x[..., lag:])

        lag = self._lag
        sizes = np.sqrt(energy(x[..., :-lag]) * energy(x[..., lag:])) + TINY
        repeated = correlation(lag) * self._sign / sizes
        trust = 1 / (1.001 - power(repeated))
        offset = np.angle((trust * repeated).sum(axis=1)).astype(float) / (2 * np.pi * lag)
        if (far := self._span // (4 * lag) * 2 * lag) > 2 * lag:
            turn = (trust * correlation(far)).sum(axis=1) * np.exp(-2j * np.pi * offset * far)
            offset += np.angle(turn) / (2 * np.pi * far)
        return offset, np.abs(repeated).max(axis=1)

    def _matches(
        self, x: Array, guesses: Array, enough: Array, together: bool
    ) -> tuple[Array, Array]:
        """The share of the power that the preamble explains at each delay, and the best offset.

        Other shifts are tried only where the share at a frame's guess is not `enough`.
        """
        delays = 2 * self.margin + 1
        steps = np.zeros((*x.shape[:2], delays))
        steps[..., 0] = energy(x[..., : self._length])
        steps[..., 1:] = power(x[..., self._length :])
        steps[..., 1:] -= power(x[..., : delays - 1])
        energies = np.cumsum(steps, axis=2)
        weights = 1 / (np.maximum(energies, 1e-6 * energies[..., :1]) + TINY).astype(np.float32)
        spectra = fft.fft(x, self._size)

        def matched(rows: Array | slice, shifts: Array) -> Array:
            """(rows, shifts, delays), for shifts of the shape (rows or 1, shifts)."""
            filters = self._filters[-shifts * self._bins % self._size][:, None]
            correlations = fft.ifft(spectra[rows, :, None] * filters, overwrite_x=True)
            matches = power(correlations[..., :delays]) * weights[rows, :, None]
            return matches.sum(axis=1) if together else matches.max(axis=1)

        best, shifts = matched(slice(None), guesses[:, None])[:, 0], guesses.copy()
        rows, left = np.flatnonzero(best.max(axis=1) < enough), self._shifts
        while len(rows) and len(left):
            more, left = np.split(left, [1 + BATCH_SAMPLES // spectra[0].size // len(rows)])
            matches = matched(rows, more[None])
            choices = matches.max(axis=2).argmax(axis=1)
            matches = matches[np.arange(len(rows)), choices]
            better = matches.max(axis=1) > best[rows].max(axis=1)
            best[rows[better]], shifts[rows[better]] = matches[better], more[choices[better]]
        return best, shifts / self._lag

    def _paths(self, matches: Array, threshold: float) -> tuple[Array, Array]:
        """The delay of the earliest path, and from there to the latest."""
        reach = min(self._layout.cp_len, self._layout.fft_len * 3 // 8)
        strongest, peaks = matches.argmax(axis=1)[:, None], matches.max(axis=1, keepdims=True)
        floor = np.minimum(peaks, np.maximum(_WEAKEST_PATH * peaks, 0.7 * threshold))
        paths = (matches >= floor) & (np.abs(np.arange(matches.shape[1]) - strongest) < reach)
        earliest = paths.argmax(axis=1)
        return earliest, matches.shape[1] - 1 - paths[:, ::-1].argmax(axis=1) - earliest
