"""Equalising the payload, and again from the decoder's soft symbols if it fails."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.history import History
from neuralphy.link.maths import power
from neuralphy.modem import Constellation
from neuralphy.ofdm.frame_map import FrameMap
from neuralphy.ofdm.reception.chain import Chain, drifted
from neuralphy.ofdm.reception.channel import least_squares
from neuralphy.ofdm.reception.equalised import Equalised
from neuralphy.ofdm.reception.equaliser import track_by_decisions
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.interference import fit_amount
from neuralphy.ofdm.reception.windows import FftWindows

_CHANGED = 2  # A payload this much noisier than its preamble suggests a changing channel.


def read_payload(
    chain: Chain, history: History, frames: Frames, frame_map: FrameMap, known: Array, stale: Array
) -> "Payload":
    """Track the pilots, and equalise with the preamble's channel or, if coded, all known cells'.

    `stale` marks the frames whose channel was measured under another estimate of a tone.
    """
    cells, head = chain.cells(history, frames), frame_map.head_symbols
    if stale.any():
        fit = chain.fit_known(cells[stale, :, :head], known[stale, :head])
        frames.channel[stale] = chain.estimator.response(fit)
    drift = chain.drift(frames, frame_map, cells, known)
    cells *= drift.correction
    frames = drifted(frames, drift)
    if "pilots" in chain.stages and frames.mode[0].is_coded:
        fit = chain.fit_known(cells, known)
        frames = frames.replaced(channel=chain.estimator.response(fit), n0=fit.n0)
    return Payload(chain, history, frame_map, frames, cells, known, frames.n0[..., None], 0)


class Payload(Equalised):
    """`rounds` counts how often these frames have been refined."""

    ALTERNATIVES = 2

    def __init__(
        self,
        chain: Chain,
        history: History,
        frame_map: FrameMap,
        frames: Frames,
        cells: Array,
        known: Array,
        carrier_noise: Array,
        rounds: int,
    ) -> None:
        places = frame_map.payload_places(cells.shape[2])[: frames.cells.max()]
        super().__init__(chain, frame_map, frames, cells, known, places, carrier_noise)
        self._history, self._rounds = history, rounds

    def refined(self, rows: Array, mean: Array, variance: Array) -> "Payload":
        """Track and estimate on all cells. After the first round, fit interference too."""
        chain, (frames, cells, known) = self.chain, self._taken(rows)
        sent, doubt = self.beliefs(known, mean, variance)
        if self._rounds:
            cells = self._without_interference(frames, sent, doubt)
        drift = chain.tracker.by_decisions(cells, sent, doubt, frames.channel, frames.n0)
        cells *= drift.correction
        fit = least_squares(cells, sent, frames.symbols, chain.layout.used, doubt)
        frames = drifted(frames, drift).replaced(channel=chain.estimator.response(fit), n0=fit.n0)
        return self._next(frames, cells, known, fit.carrier_noise(), self._rounds + 1)

    def alternative(self, number: int, rows: Array) -> "tuple[Array, Payload] | None":
        """First as if the channel changed; then with the other guess at whether there is a tone."""
        return (self._changing, self._other_tone)[number](rows)

    def _changing(self, rows: Array) -> "tuple[Array, Payload] | None":
        mode = self.frames.mode[0]
        if "decisions" not in self.chain.stages or mode.modem.samples_per_symbol > 1:
            return None
        symbols = self.symbols[rows]
        nearest = mode.cells(Constellation(mode.points).decide(symbols.ravel())).reshape(
            symbols.shape
        )
        within = np.arange(symbols.shape[1]) < self.frames.cells[rows, None]
        errors = (power(symbols - nearest) / self.noise[rows]).mean(axis=1, where=within)
        if not len(rows := rows[errors > _CHANGED]):
            return None
        frames, cells, known = self._taken(rows)
        places = self.places[: frames.cells.max()]
        cells = track_by_decisions(cells, known, places, frames.channel, frames.n0, mode)
        return rows, self._next(frames, cells, known, frames.n0[..., None], 0)

    def _other_tone(self, rows: Array) -> "tuple[Array, Payload] | None":
        """The preamble is short: it can miss a weak tone, or take a peak of the channel for one."""
        if not self.chain.tones:
            return None
        frames = self.frames[rows]
        rows = rows[frames.has_tone | self.chain.tones.shows(self._history, frames)]
        if not len(rows):
            return None
        frames, _, known = self._taken(rows)
        frames.has_tone, stale = ~frames.has_tone, np.ones(len(rows), bool)
        return rows, read_payload(self.chain, self._history, frames, self.frame_map, known, stale)

    def _without_interference(self, frames: Frames, sent: Array, doubt: Array | None) -> Array:
        """The cells afresh, less the DC, the mixer's image and the tone that their errors show."""
        chain, windows = self.chain, FftWindows(self.chain.layout, frames)
        samples = chain.samples(self._history, frames, windows)
        cells = windows.cells(samples)
        turn = chain.tracker.by_decisions(cells, sent, doubt, frames.channel, frames.n0).correction
        for stage, interferer in ("dc", 1), ("image", samples.conj()):
            if stage in chain.stages:
                fit = least_squares(cells * turn, sent, frames.symbols, chain.layout.used, doubt)
                shape = windows.cells(interferer)
                cells -= fit_amount(fit, sent, shape * turn)[..., None, None] * shape
        if chain.tones:
            expected = frames.channel[:, :, None] * sent[:, None]
            cells -= chain.tones.in_errors(
                windows, cells - expected * turn.conj() / (power(turn) + 1e-12)
            )
        return cells

    def _taken(self, rows: Array) -> tuple[Frames, Array, Array]:
        """Copies of some rows' frames, cells and known cells, no longer than they need to be."""
        frames = self.frames[rows]
        symbols = frames.symbols.max()
        return frames, self.cells[rows, :, :symbols], self.known[rows, :symbols]

    def _next(
        self, frames: Frames, cells: Array, known: Array, noise: Array, rounds: int
    ) -> "Payload":
        return Payload(
            self.chain, self._history, self.frame_map, frames, cells, known, noise, rounds
        )
