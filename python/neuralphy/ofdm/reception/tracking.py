"""Following a frame's phase, gain and sample clock."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.ofdm.framing.base import Framing
from neuralphy.ofdm.reception.maths import TINY, energy, moving_sums, oscillators, power

_CLOCK_SPREAD = 50e-6  # What crystals are good to. A short or noisy frame cannot tell better.
_STEP = 0.4  # How much of each decision's error goes into the response.
_AROUND = np.array([[-1], [0], [1]])
_CELLS = 40  # A phase that is measured on this many cells adds 0.05 dB to the noise.
_WANDER = 2.5
_PHASE_TOLERANCE = 0.03  # In radians, for points one RMS amplitude from their neighbours.


@dataclass(slots=True)
class Drift:
    offset: Array
    """More carrier offset, in cycles a sample."""
    clock: Array
    correction: Array
    """What to multiply the cells by."""


class Tracker:
    """Fits a straight line to the phase and to the timing, then follows the phase's wander."""

    def __init__(self, framing: Framing) -> None:
        self._layout = framing.layout
        self._head = framing.head_symbols
        self._sounded_at = (len(framing.preamble) - 1) / 2
        self._carriers = self._layout.carriers.astype(np.float32)
        self._cell_energy = float(np.mean(power(framing.points)))
        # Points in two dimensions lie about this far apart, and in more dimensions further.
        spacing = 2 * min(1, framing.modem.m ** (-1 / max(framing.modem.n, 2)) * 2**0.5)
        self._tolerance = _PHASE_TOLERANCE * spacing

    def by_pilots(self, cells: Array, known: Array, channel: Array, n0: Array) -> Drift:
        """The drift that the head of each frame and its pilots show."""
        columns, head = self._layout.pilot_columns, self._head
        first = _moments(cells[:, :head], known[:, :head], channel, self._carriers)
        rest = _moments(
            cells[:, head:].take(columns, axis=2),
            known[:, head:].take(columns, axis=2),
            channel[:, columns],
            self._carriers[columns],
        )
        sums, weights = (np.concatenate(pair, axis=1) for pair in zip(first, rest, strict=True))
        return self._fit(sums, weights, channel, n0, follow_gain=False)

    def by_decisions(self, cells: Array, sent: Array, channel: Array, n0: Array) -> Drift:
        """The drift that all cells show, given what they are thought to hold."""
        sums, weights = _moments(cells, sent, channel, self._carriers)
        return self._fit(sums, weights, channel, n0, follow_gain=True)

    def _fit(
        self, sums: Array, weights: Array, channel: Array, n0: Array, follow_gain: bool
    ) -> Drift:
        layout, symbols = self._layout, sums.shape[1]
        matches, weight = sums[..., 0], weights[..., 0]
        slopes = _frequencies(matches)
        ramps = oscillators(slopes, symbols)
        steady = matches * ramps.conj()

        local, reach = self._smoothed(steady, weight, channel, n0)
        sizes = np.abs(local) + TINY
        undo = (local.conj() / sizes).astype(np.complex64) * ramps.conj()

        # A clock error turns carrier k of symbol s by -k · lever[s] · clock, in turns.
        lever = (np.arange(symbols) - self._sounded_at) * (layout.symbol_len / layout.fft_len)
        centres = weights[..., 1] / (weight + TINY)
        tilts = ((sums[..., 1] - centres * matches) * undo).imag
        spreads = np.maximum(weights[..., 2] - centres * weights[..., 1], 0)
        doubt = n0 / (2 * (2 * np.pi * _CLOCK_SPREAD) ** 2)
        clock = -(tilts @ lever) / (spreads @ lever**2 + doubt) / (2 * np.pi)

        if follow_gain:
            undo *= np.minimum(moving_sums(weight, reach) / sizes, 100).astype(np.float32)
        payload = weights[:, self._head :].sum(axis=1)
        centre = payload[:, 1] / (payload[:, 0] + TINY)
        slides = (clock[:, None] * lever).astype(np.float32)[:, :, None]
        correction = phasors(slides * (self._carriers - centre[:, None])[:, None, :])
        correction *= undo[:, :, None]
        return Drift(
            slopes / layout.symbol_len + centre * clock / layout.fft_len, clock, correction
        )

    def _smoothed(
        self, matches: Array, weight: Array, channel: Array, n0: Array
    ) -> tuple[Array, Array]:
        """Each symbol's match summed with its neighbours', and how many on each side."""
        payload = weight[:, self._head :]
        symbols = np.maximum(np.count_nonzero(payload, axis=1), 1)
        each = payload.sum(axis=1) / symbols + 1e-12

        def over(needed: Array) -> tuple[Array, Array]:
            reach = np.minimum(needed / each / 2, weight.shape[1]).astype(np.intp)
            # Where nothing near is known, the whole frame's phase stands in.
            return moving_sums(matches, reach) + 1e-6 * matches.sum(axis=1, keepdims=True), reach

        enough = _CELLS * self._cell_energy * energy(channel) / len(self._layout.used)
        local, reach = over(enough)
        # Where the phase wanders by more than noise explains, it is followed more closely.
        strays = (matches * local.conj()).imag ** 2 / (power(local) * weight + TINY)
        wanders = strays[:, self._head :].sum(axis=1) > _WANDER * symbols * n0 / 2
        if wanders.any():
            least = np.minimum(enough, n0 / (2 * self._tolerance**2))
            return over(np.where(wanders, least, enough))
        return local, reach


def steadied(cells: Array, known: Array, channel: Array, framing: Framing) -> None:
    """Make `cells` as if the channel had stayed as it was, by following each carrier's changes.

    Each symbol's decisions move the response for the next. A modem whose symbols take several
    cells is left alone.
    """
    if framing.points.shape[1] > 1:
        return
    data = np.zeros(cells.shape[1:], bool)
    data.flat[framing.payload_cells(len(data))] = True
    step = np.float32(_STEP / np.mean(power(framing.points)))
    changes = np.ones_like(channel)
    inverse = channel.conj() / (power(channel) + 1e-12)
    for symbol in range(framing.head_symbols, len(data)):
        cells[:, symbol] *= changes.conj() / (power(changes) + 1e-12)
        seen, sent = cells[:, symbol] * inverse, known[:, symbol].copy()
        labels = framing.modem.decide(seen[:, data[symbol]].reshape(-1) / framing.scale)
        sent[:, data[symbol]] = framing.points[labels].reshape(len(sent), -1)
        errors = (seen - sent) * sent.conj() * step
        changes *= 1 + errors / np.maximum(2 * np.abs(errors), 1)


def _moments(cells: Array, sent: Array, channel: Array, carriers: Array) -> tuple[Array, Array]:
    """Σ kⁿ y conj(hx) for n = 0, 1 and Σ kⁿ |hx|² for n = 0, 1, 2, over each symbol's carriers."""
    expected = sent * channel[:, None, :]
    count, symbols, columns = expected.shape
    powers = carriers[:, None] ** np.arange(3, dtype=np.float32)
    weights = power(expected).reshape(count * symbols, columns) @ powers
    products = np.multiply(cells, expected.conj(), out=expected).reshape(count * symbols, columns)
    sums = products @ powers[:, :2].astype(np.complex64)
    return sums.reshape(count, symbols, 2), weights.reshape(count, symbols, 3)


def _frequencies(values: Array) -> Array:
    """The strongest frequency of each row, in cycles an entry."""
    size = fft.next_fast_len(8 * values.shape[1])
    spectra = np.abs(fft.fft(values, size))
    peaks = spectra.argmax(axis=1)
    before, at, after = spectra[np.arange(len(peaks)), (peaks + _AROUND) % size]
    bins = peaks + (after - before) / (4 * at - 2 * (after + before) + TINY)
    return (bins / size + 0.5) % 1 - 0.5
