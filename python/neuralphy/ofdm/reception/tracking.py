"""Following a frame's phase, gain and sample clock."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.link.batches import size_class
from neuralphy.link.maths import TINY, oscillators, power
from neuralphy.ofdm.layout import Layout

_CLOCK_SPREAD = 50e-6  # What crystals are good to. A short or noisy frame cannot tell better.
_AROUND = np.array([[-1], [0], [1]])
_REACHES = np.array([1 << 30, 64, 16, 4, 1])  # In symbols on each side.
_DOUBT = 1.5  # A shorter reach must make the frame this much likelier, in nats.
_FAR = 1e-6  # Where nothing near is known, the whole frame's phase stands in.
_WANDER = 3  # Beyond this many times the noise, neighbours are no guide to a symbol's phase.


@dataclass(slots=True)
class Drift:
    offset: Array
    """More carrier offset, in cycles a sample: (frames,)."""
    clock: Array
    """More clock error, as a fraction."""
    correction: Array
    """What to multiply the cells by: (frames, 1, symbols, fft_len or 1)."""
    wanders: Array
    """Whether each frame's phase strays from a straight line."""


class Tracker:
    """Fits a straight line to the phase and to the timing, then follows the phase's wander.

    The wander is averaged over as many symbols as best predict each one from its neighbours.
    """

    def __init__(self, fft_len: int, cp_len: int, phase: bool = True, clock: bool = True) -> None:
        self.fft_len, self.symbol_len = fft_len, fft_len + cp_len
        self._phase, self._clock = phase, clock
        self._carriers = np.arange(fft_len, dtype=np.float32) - fft_len // 2

    def by_pilots(
        self, cells: Array, known: Array, channel: Array, n0: Array, head: int, columns: Array
    ) -> Drift:
        """The drift that the first `head` symbols show, and then the `columns` that hold pilots.

        `cells` is (frames, antennas, symbols, fft_len), `known` (frames, symbols, fft_len),
        `channel` (frames, antennas, fft_len), and `n0` (frames, antennas).
        """
        first = _moments(cells[:, :, :head], known[:, :head], None, channel, n0, self._carriers)
        pilots = cells[:, :, head:].take(columns, axis=3), known[:, head:].take(columns, axis=2)
        rest = _moments(*pilots, None, channel[..., columns], n0, self._carriers[columns])
        sums, weights = (np.concatenate(pair, axis=1) for pair in zip(first, rest, strict=True))
        return self._fit(sums, weights, head, follow_gain=False)

    def by_decisions(
        self, cells: Array, mean: Array, variance: Array | None, channel: Array, n0: Array
    ) -> Drift:
        """The drift that all cells show, given what they are believed to hold."""
        sums, weights = _moments(cells, mean, variance, channel, n0, self._carriers)
        return self._fit(sums, weights, 0, follow_gain=True)

    def after_estimate(
        self, cells: Array, sent: Array, channel: Array, n0: Array, columns: Array | None = None
    ) -> Drift:
        """The drift that `sent` shows, on some `columns`, since the symbol that gave `channel`."""
        snrs = (power(channel) / n0[..., None]).sum(axis=1)
        first = (snrs @ self._carriers[:, None] ** np.arange(3, dtype=np.float32))[:, None]
        at = slice(None) if columns is None else columns
        sums, weights = _moments(
            cells[..., at], sent[..., at], None, channel[..., at], n0, self._carriers[at]
        )
        drift = self._fit(np.hstack([first[..., :2], sums]), np.hstack([first, weights]), 1, False)
        drift.correction = drift.correction[:, :, 1:]
        return drift

    def _fit(self, sums: Array, weights: Array, head: int, follow_gain: bool) -> Drift:
        count, symbols = sums.shape[:2]
        matches, weight = sums[..., 0], weights[..., 0]
        slopes, undo, wanders = np.zeros(count), np.ones_like(matches), np.zeros(count, bool)
        if self._phase:
            slopes = _frequencies(matches)
            undo = oscillators(-slopes, symbols)
            steady = matches * undo
            reaches = _best_reaches(steady, weight)
            local, wanders = _smoothed(steady, reaches), reaches < _REACHES[0]
            sizes = np.abs(local) + np.float32(TINY)
            undo *= local.conj() / sizes
        if not self._clock:
            return Drift(slopes / self.symbol_len, np.zeros(count), undo[:, None, :, None], wanders)

        # A clock error turns carrier k of symbol s by -k · time[s] · clock, in turns. The channel
        # estimate has taken up the turn at the time where its evidence lay.
        times = np.arange(symbols) * (self.symbol_len / self.fft_len)
        centres = weights[..., 1] / (weight + TINY)
        tilts = ((sums[..., 1] - centres * matches) * undo).imag
        spreads = np.maximum(weights[..., 2] - centres * weights[..., 1], 0)
        lever = times - times[min(head, symbols) // 3]
        doubt = 1 / (2 * (2 * np.pi * _CLOCK_SPREAD) ** 2)
        clock = -(tilts @ lever) / (spreads @ lever**2 + doubt) / (2 * np.pi)

        if follow_gain and self._phase:
            undo *= np.minimum(_smoothed(weight, reaches) / sizes, 100)
        payload = weights[:, head:].sum(axis=1)
        centre = payload[:, 1] / (payload[:, 0] + TINY)
        slides = clock.astype(np.float32)[:, None] * (self._carriers - centre[:, None])
        correction = _ramps(slides, lever[0], self.symbol_len / self.fft_len, symbols)
        correction *= undo[:, :, None]
        offset = slopes / self.symbol_len + centre * clock / self.fft_len
        return Drift(offset, clock, correction[:, None], wanders)


def clock_of(channel: Array, n0: Array, layout: Layout) -> Array:
    """The clock error that moves the mean delay of a `channel`, (frames, antennas, symbols, K)."""
    slopes = np.einsum("fask,fask->fas", channel[..., 1:], channel[..., :-1].conj())
    slopes = (slopes / (n0[..., None] + TINY)).sum(axis=1)
    weights, times = np.abs(slopes) + TINY, np.arange(slopes.shape[1]) * layout.symbol_len
    delays = np.angle(slopes * slopes.sum(axis=1, keepdims=True).conj()) * (
        -layout.fft_len / 2 / np.pi
    )
    times = times - (weights @ times / weights.sum(axis=1))[:, None]
    return (weights * times * delays).sum(axis=1) / (weights * times**2).sum(axis=1)


def _ramps(rates: Array, first: float, step: float, count: int) -> Array:
    """exp(2πj rates (first + s step)) for `count` s: (frames, count, fft_len), by doubling."""
    out = np.empty((len(rates), count, rates.shape[1]), np.complex64)
    out[:, 0], turn = phasors(rates * np.float32(first)), phasors(rates * np.float32(step))[:, None]
    done = 1
    while done < count:
        np.multiply(out[:, : min(done, count - done)], turn, out=out[:, done : 2 * done])
        done, turn = 2 * done, turn * turn
    return out


def _best_reaches(matches: Array, weight: Array) -> Array:
    """How many neighbours on each side best predict each frame's matches."""
    symbols = matches.shape[1]
    reaches = _REACHES[(symbols > _REACHES) | (_REACHES[0] == _REACHES)]
    others = _neighbourhoods(matches, reaches) - matches[:, None] * np.float32(1 - _FAR)
    explained = (matches[:, None] * others.conj()).real / (np.abs(others) + np.float32(TINY))
    # Twice this is the log-likelihood that is lost to phase errors. Noise costs 1/4 a symbol.
    lost = (np.abs(matches)[:, None] - explained).sum(axis=2)
    lengths = symbols - (weight[:, ::-1] > 0).argmax(axis=1)
    costs = 2 * lost + _DOUBT * np.arange(len(reaches))
    best = reaches[np.where(reaches < lengths[:, None], costs, costs[:, :1]).argmin(axis=1)]
    return best * (lost.min(axis=1) < _WANDER * np.count_nonzero(weight, axis=1) / 4)


def _smoothed(values: Array, reaches: Array) -> Array:
    """Each of (frames, symbols) summed with those within its frame's reach."""
    distinct, choices = np.unique(reaches, return_inverse=True)
    return _neighbourhoods(values, distinct)[np.arange(len(values)), choices]


def _neighbourhoods(values: Array, reaches: Array) -> Array:
    """The sums within each of `reaches`: (frames, reaches, symbols)."""
    count, symbols = values.shape
    totals = np.zeros((count, symbols + 1), np.result_type(values, np.float64))
    np.cumsum(values, axis=1, dtype=totals.dtype, out=totals[:, 1:])
    at, reaches = np.arange(symbols), reaches[:, None]
    after = totals + _FAR * totals[:, -1:]
    sums = after.take(at + reaches + 1, axis=1, mode="clip")
    sums -= totals.take(at - reaches, axis=1, mode="clip")
    return sums.astype(values.dtype)


def _moments(
    cells: Array, mean: Array, variance: Array | None, channel: Array, n0: Array, carriers: Array
) -> tuple[Array, Array]:
    """Σ kⁿ y conj(hx) / n0 for n = 0, 1 and Σ kⁿ |hx|² / n0 for n = 0, 1, 2, over each symbol."""
    powers = carriers[:, None] ** np.arange(3, dtype=np.float32)
    matched = channel.conj() * (1 / n0[..., None])
    snrs = (matched * channel).real.sum(axis=1)
    sent = power(mean) if variance is None else power(mean) + variance
    products = cells * mean[:, None].conj()
    products *= matched[:, :, None]
    # One tall product is much quicker than one for each frame.
    frames, antennas, symbols, width = cells.shape
    sums = products.reshape(frames * antennas * symbols, width) @ powers[:, :2].astype("c8")
    weights = (sent * snrs[:, None]).reshape(frames * symbols, width) @ powers
    return sums.reshape(frames, antennas, symbols, 2).sum(axis=1), weights.reshape(
        frames, symbols, 3
    )


def _frequencies(values: Array) -> Array:
    """The strongest frequency of each row, in cycles an entry."""
    size = 8 * int(size_class(values.shape[1]))
    spectra = np.abs(fft.fft(values, size))
    peaks = spectra.argmax(axis=1)
    before, at, after = spectra[np.arange(len(peaks)), (peaks + _AROUND) % size]
    bins = peaks + (after - before) / (4 * at - 2 * (after + before) + TINY)
    return (bins / size + 0.5) % 1 - 0.5
