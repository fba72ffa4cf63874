"""Equalising the frames whose channel moves."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.maths import power
from neuralphy.ofdm.estimators import ChannelEstimate
from neuralphy.ofdm.frame_map import FrameMap
from neuralphy.ofdm.reception.chain import Chain, constellation, has_enough_pilots
from neuralphy.ofdm.reception.decisions import estimate_by_decisions
from neuralphy.ofdm.reception.equalised import Equalised
from neuralphy.ofdm.reception.frames import Frames


def read_moving(
    chain: Chain, frames: Frames, frame_map: FrameMap, cells: Array, known: Array
) -> "MovingPayload":
    """From the pilots if they are enough, and otherwise from decisions too."""
    mode, places = frames.mode[0], frame_map.payload_places(cells.shape[2])[: frames.cells.max()]
    decidable = "decisions" in chain.stages and mode.modem.samples_per_symbol == 1
    if decidable and not has_enough_pilots(frame_map):
        points = constellation(mode)
        estimate = estimate_by_decisions(
            chain.time_frequency, cells, known, frames.symbols, places, points
        )
    else:
        estimate = chain.time_frequency.estimate(cells, known, None, frames.symbols)
    return MovingPayload(chain, frame_map, frames, cells, known, estimate)


class MovingPayload(Equalised):
    """The estimate holds the frame's phase and timing too, so nothing else tracks them."""

    def __init__(
        self,
        chain: Chain,
        frame_map: FrameMap,
        frames: Frames,
        cells: Array,
        known: Array,
        estimate: ChannelEstimate,
    ) -> None:
        places = frame_map.payload_places(cells.shape[2])[: frames.cells.max()]
        channel = estimate.channel[:, :, frame_map.head_symbols // 2]
        frames = frames.replaced(channel=channel, n0=estimate.noise + np.float32(1e-9))
        noise = cell_noise(estimate, float(np.mean(power(frames.mode[0].points))))
        super().__init__(chain, frame_map, frames, cells, known, places, estimate.channel, noise)

    def refined(self, rows: Array, mean: Array, variance: Array) -> "MovingPayload":
        chain, (frames, cells, known) = self.chain, self.taken(rows)
        sent, doubt = self.beliefs(known, mean, variance)
        if cells.shape[1] > 1:
            response = self.response[rows, :, : known.shape[1]]
            frames, cells = chain.decorrelated(frames, cells, response, sent)
        estimate = chain.time_frequency.estimate(cells, sent, doubt, frames.symbols)
        return MovingPayload(chain, self.frame_map, frames, cells, known, estimate)

    def measured(
        self, rows: Array | slice, frames: Frames, mean: Array, variance: Array | None, step: int
    ) -> tuple[Frames, Array, Array]:
        layout, response = (
            self.chain.layout,
            self.response[rows, :, ::2].take(self.chain.layout.used, axis=3),
        )
        energy = np.mean(power(frames.mode[0].points)) * 2 * power(response).sum(axis=(2, 3))
        turn = np.einsum("fask,fask->fa", response[:, :, 1:], response[:, :, :-1].conj())
        offset = np.angle((turn / frames.n0).sum(axis=1)) / (4 * np.pi * layout.symbol_len)
        return frames.replaced(offset=frames.offset + offset), frames.channel, energy


def cell_noise(estimate: ChannelEstimate, energy: float) -> Array:
    """The noise of cells that have this mean energy, with the estimate's own error counted in."""
    return estimate.error * np.float32(energy) + (
        estimate.noise[..., None, None] + np.float32(1e-9)
    )
