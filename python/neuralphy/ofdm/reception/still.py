"""Equalising the frames whose channel changes only in phase and timing."""

from neuralphy.arrays import Array
from neuralphy.link.history import History
from neuralphy.link.maths import power
from neuralphy.ofdm.frame_map import FrameMap
from neuralphy.ofdm.reception.chain import Chain, drifted, has_enough_pilots
from neuralphy.ofdm.reception.channel import least_squares
from neuralphy.ofdm.reception.equalised import Equalised
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.interference import fit_amount
from neuralphy.ofdm.reception.windows import FftWindows


def fit_still(
    chain: Chain, history: History, frames: Frames, frame_map: FrameMap, known: Array, stale: Array
) -> tuple[Frames, Array]:
    """The frames and their cells, with the drift that the pilots show taken out.

    A frame with few pilots keeps the preamble's channel. Another takes that of all its known cells,
    and is marked as `moving` if that does not fit them. `stale` marks the frames whose channel was
    measured under another estimate of a tone, or on head symbols that `known` now leaves out.
    """
    cells, head = chain.cells(history, frames), frame_map.head_symbols
    if stale.any():
        frames = frames.replaced(channel=frames.channel.copy(), n0=frames.n0.copy())
        cells[:, :, :head] *= known[:, None, :head].any(axis=3, keepdims=True)
        fit = chain.fit_known(cells[stale, :, :head], known[stale, :head])
        frames.channel[stale], frames.n0[stale] = chain.estimator.response(fit), fit.n0
    drift = chain.drift(frames, frame_map, cells, known)
    cells *= drift.correction
    frames = drifted(frames, drift)
    if has_enough_pilots(frame_map):
        fit = chain.fit_known(cells, known)
        moving = chain.is_moving(frames, fit, known)
        frames = frames.replaced(channel=chain.estimator.response(fit), n0=fit.n0, moving=moving)
    return frames, cells


class StillPayload(Equalised):
    """`rounds` counts how often these frames have been refined."""

    def __init__(
        self,
        chain: Chain,
        history: History,
        frame_map: FrameMap,
        frames: Frames,
        cells: Array,
        known: Array,
        carrier_noise: Array | None = None,
        rounds: int = 0,
    ) -> None:
        places = frame_map.payload_places(cells.shape[2])[: frames.cells.max()]
        noise = frames.n0[..., None] if carrier_noise is None else carrier_noise
        response = frames.channel[:, :, None]
        super().__init__(
            chain, frame_map, frames, cells, known, places, response, noise[:, :, None]
        )
        self._history, self._rounds = history, rounds

    def refined(self, rows: Array, mean: Array, variance: Array) -> "StillPayload":
        """Track and estimate on all cells. After the first round, fit interference too."""
        chain, (frames, cells, known) = self.chain, self.taken(rows)
        sent, doubt = self.beliefs(known, mean, variance)
        if self._rounds:
            cells = self._without_interference(frames, sent, doubt)
        drift = chain.tracker.by_decisions(cells, sent, doubt, frames.channel, frames.n0)
        cells *= drift.correction
        frames, cells = chain.decorrelated(frames, cells, frames.channel[:, :, None], sent)
        fit = least_squares(cells, sent, frames.symbols, chain.layout.used, doubt)
        frames = drifted(frames, drift).replaced(channel=chain.estimator.response(fit), n0=fit.n0)
        noise, rounds = fit.carrier_noise(), self._rounds + 1
        return StillPayload(
            chain, self._history, self.frame_map, frames, cells, known, noise, rounds
        )

    def _without_interference(self, frames: Frames, sent: Array, doubt: Array | None) -> Array:
        """The cells afresh, less the DC, the mixer's image and the tone that their errors show."""
        chain, windows = self.chain, FftWindows(self.chain.layout, frames)
        samples = chain.samples(self._history, frames, windows)
        cells = frames.steered(windows.cells(samples))
        turn = chain.tracker.by_decisions(cells, sent, doubt, frames.channel, frames.n0).correction
        for stage, interferer in ("dc", 1), ("image", samples.conj()):
            if stage in chain.stages:
                fit = least_squares(cells * turn, sent, frames.symbols, chain.layout.used, doubt)
                shape = windows.cells(interferer)
                shape = frames.steered(shape) if stage == "image" else shape
                cells -= fit_amount(fit, sent, shape * turn)[..., None, None] * shape
        if chain.tones:
            expected = frames.channel[:, :, None] * sent[:, None]
            cells -= chain.tones.in_errors(
                windows, cells - expected * turn.conj() / (power(turn) + 1e-12)
            )
        return cells
