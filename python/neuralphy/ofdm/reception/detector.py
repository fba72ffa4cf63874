"""Finding where a stream repeats itself, as the start of a frame does."""

import math

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.history import History
from neuralphy.link.maths import TINY, power, window_sums
from neuralphy.link.parallel import in_parallel
from neuralphy.link.whitening import whiteners
from neuralphy.ofdm.frame_map import Preamble
from neuralphy.ofdm.layout import Layout

_FALSE_ALARMS = 3e-4  # For each window of noise. They cost only time.
_FALL = 0.7
_ROUNDING = 1e-5  # Of a sum of products, from which DC or a tone is then taken.
_TONE_MEMORY = 64  # In symbols.
_WHITENING_SYMBOLS = 4
_MOST_TOGETHER = 0.4
_STRETCH = 1 << 17


class Detector:
    """Proposes the starts of frames, to within a fraction of a symbol.

    The score is the squared correlation coefficient of a window and the one a period later
    (Schmidl and Cox), which DC does not change. A steady tone holds it high, so it counts only
    where it falls again. With `notch`, where it has been held high it is also taken behind a
    one-tap prediction filter, which cancels the tone. With several antennas it is the best one's
    score, or that of all together, whitened with the covariance of the samples just before.
    """

    def __init__(self, layout: Layout, preamble: Preamble, notch: bool = True) -> None:
        self._lag = lag = preamble.period
        self._notch = notch
        window = preamble.periodic_words * layout.symbol_len - lag
        longest = max(lag // 4, window // 16, 1)
        self._hop = hop = max(hop for hop in range(1, longest + 1) if lag % hop == 0)
        self._window = window // hop
        self._reach = self._window // 2
        snr = preamble.weakest_snr * len(layout.used) / layout.fft_len
        self._threshold = max(
            -math.expm1(math.log(_FALSE_ALARMS) / (self._window * hop)), (snr / (1 + snr)) ** 2
        )
        self._memory = _TONE_MEMORY * layout.symbol_len
        self._ones = np.ones(hop, np.complex64)
        self._lead = (self._window + self._reach) * hop + 1
        self._block = _WHITENING_SYMBOLS * layout.symbol_len
        self.behind = self._lead + 2 * self._block
        self.ahead = (2 * self._window + self._reach) * hop + lag
        self.position = -self._reach * hop
        self._last_tone = 0

    def scan(self, history: History, end: int) -> Array:
        """The starts from `position` to about `end`. It reads `ahead` samples past that."""
        hop, stop = self._hop, end - (end - self.position) % self._hop
        firsts = range(self.position, stop, _STRETCH // hop * hop)
        spans = [
            (first - self._lead, min(first + firsts.step, stop) + self.ahead) for first in firsts
        ]
        found = [np.empty(0, np.int64)]
        plains = in_parallel(lambda span: self._plain(history, *span), spans)
        for span, plain in zip(spans, plains, strict=True):
            x = history.between(*span)
            hops = (x.shape[1] - self._lead - self.ahead) // hop
            found.append(self.position + hop * self._peaks(self._scores(x, plain, hops), hops))
            self.position += hops * hop
        return np.concatenate(found)

    def _plain(self, history: History, start: int, end: int) -> Array:
        now = self._centred(history.between(start + 1, end))
        energy, floor = self._energy(now, now)
        scores = _coefficients(self._covariance(now, now, self._lag), energy + floor)
        if len(now[0]) > 1:
            weighted, ranks = self._weighted(history, start + 1, end)
            first = self._centred(weighted)
            energy, floor = (part.sum(axis=0, keepdims=True) for part in self._energy(first, now))
            repeated = self._covariance(first, now, self._lag).sum(axis=0, keepdims=True)
            together = _coefficients(repeated, energy + floor)
            # This meets the threshold where noise would, and leaves a strong frame to one antenna.
            together *= ranks[:: self._hop][: len(scores)] * np.float32(self._threshold)
            scores = np.maximum(scores, np.minimum(np.sqrt(together), _MOST_TOGETHER))
        return scores

    def _weighted(self, history: History, start: int, end: int) -> tuple[Array, Array]:
        """R⁻¹x for each sample, and the rank of R, which is that of the block before its own."""
        block, first = self._block, start - start % self._block
        blocks = history.rows(np.arange(first - block, end, block), block)
        matrices, ranks = whiteners(blocks[:-1])
        inverses = matrices.conj().swapaxes(1, 2) @ matrices
        inverses /= np.einsum("baa->b", inverses).real[:, None, None] + TINY
        weighted = (inverses @ blocks[1:]).swapaxes(0, 1).reshape(blocks.shape[1], -1)
        wanted = slice(start - first, end - first)
        return weighted[:, wanted], ranks.astype(np.float32).repeat(block)[wanted]

    def _scores(self, x: Array, plain: Array, hops: int) -> Array:
        """From `reach` hops before `position` to `reach` hops after the next `hops`."""
        window, scores = self._window, self._falling(plain)
        if not self._notch:
            return scores
        # One preamble cannot raise the score both a window before and a window after, and noise
        # does not keep it up in between.
        sides = np.minimum(plain[: -2 * window], plain[2 * window :])
        held = np.minimum(sides, plain[window:-window]) > self._threshold
        first = self.position - self._reach * self._hop
        if held.any() or first - self._last_tone < self._memory:
            positions = first + self._hop * np.arange(len(held))
            last_tones = np.maximum.accumulate(np.where(held, positions, self._last_tone))
            self._last_tone = int(last_tones[hops - 1])
            notched = self._falling(self._notched(x))
            scores = np.maximum(scores, notched * (positions - last_tones < self._memory))
        return scores

    def _notched(self, x: Array) -> Array:
        """The scores of x[n] - a x[n - 1], where a best predicts each window's samples."""
        lag, now, before = self._lag, self._centred(x[:, 1:]), self._centred(x[:, :-1])
        repeated, (energy, floor) = self._covariance(now, now, lag), self._energy(now, now)
        neighbours = self._halves(self._covariance(before, now, 0))
        a = neighbours / (self._energy(before, before)[0] + floor)
        repeated = repeated + power(a) * self._covariance(before, before, lag)
        repeated -= a * self._covariance(now, before, lag)
        repeated -= a.conj() * self._covariance(before, now, lag)
        return _coefficients(repeated, np.abs(energy - (a * neighbours.conj()).real) + floor)

    def _centred(self, x: Array) -> tuple[Array, ...]:
        return x, x.conj(), self._sums(x)

    def _covariance(self, first: tuple[Array, ...], second: tuple[Array, ...], lag: int) -> Array:
        """Σ conj(first[n]) · second[n + lag] over each window, both less their means."""
        (_, conjugates, first_sums), (x, _, second_sums) = first, second
        sums = self._sums(conjugates[:, : x.shape[1] - lag] * x[:, lag:])
        means = first_sums[:, : sums.shape[1]].conj() * np.float32(1 / (self._window * self._hop))
        return sums - means * second_sums[:, lag // self._hop :]

    def _energy(self, first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, Array]:
        """The real part of Σ conj(first) · second about the means, and how much may be rounding."""
        (_, conjugates, first_sums), (x, _, second_sums) = first, second
        whole = self._halves(self._sums(conjugates * x).real)
        steady = self._halves((first_sums.conj() * second_sums).real)
        steady *= np.float32(1 / (self._window * self._hop))
        return whole - steady, _ROUNDING * np.abs(whole) + TINY

    def _halves(self, sums: Array) -> Array:
        shift = self._lag // self._hop
        return (sums[:, :-shift] + sums[:, shift:]) * np.float32(0.5)

    def _sums(self, values: Array) -> Array:
        return window_sums(values.reshape(len(values), -1, self._hop) @ self._ones, self._window)

    def _falling(self, scores: Array) -> Array:
        now, later = scores[self._window : -self._window], scores[2 * self._window :]
        return now * (later < _FALL * now)

    def _peaks(self, scores: Array, hops: int) -> Array:
        reach = self._reach
        high = np.flatnonzero(scores[reach : reach + hops] > self._threshold)
        around = scores[high[:, None] + np.arange(2 * reach + 1)]
        return high[around.argmax(axis=1) == reach]


def _coefficients(covariances: Array, energies: Array) -> Array:
    """The score of the best antenna: (antennas, n) to (n,)."""
    scores = np.square(np.abs(covariances) / energies)
    return scores[0] if len(scores) == 1 else scores.max(axis=0)
