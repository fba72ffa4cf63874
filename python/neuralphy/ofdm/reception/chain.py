"""The stages between a frame's samples and its equalised cells."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.history import History
from neuralphy.ofdm.estimators import EstimatorLike
from neuralphy.ofdm.frame_map import FrameMap, Preamble
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.channel import ChannelEstimator, Fit, least_squares
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.interference import ToneCanceller
from neuralphy.ofdm.reception.tracking import Drift, Tracker
from neuralphy.ofdm.reception.windows import FftWindows

MAX_CLOCK = 1e-3


class Chain:
    """The stages that the header and the payload share. It keeps nothing about a frame."""

    def __init__(
        self, layout: Layout, preamble: Preamble, estimator: EstimatorLike, stages: frozenset[str]
    ) -> None:
        self.layout, self.stages = layout, stages
        self.tones = ToneCanceller(layout) if "tone" in stages else None
        self.tracker = Tracker(layout, "phase" in stages, "clock" in stages)
        self.estimator = ChannelEstimator(layout, preamble, estimator)

    def samples(self, history: History, frames: Frames, windows: FftWindows) -> Array:
        """The samples in the windows, without their DC and their tone."""
        samples = windows.samples(history)
        if self.tones:
            self.tones.cancel(history, frames, windows.times, samples)
        return samples

    def cells(self, history: History, frames: Frames) -> Array:
        windows = FftWindows(self.layout, frames)
        return windows.cells(self.samples(history, frames, windows))

    def drift(self, frames: Frames, frame_map: FrameMap, cells: Array, known: Array) -> Drift:
        """What the known cells show."""
        head, columns = frame_map.head_symbols, frame_map.payload_layout.pilot_columns
        return self.tracker.by_pilots(cells, known, frames.channel, frames.n0, head, columns)

    def fit_known(self, cells: Array, known: Array) -> Fit:
        """The least-squares fit on the cells that `known` does not leave at zero."""
        is_known = known != 0
        counts = np.count_nonzero(is_known, axis=1)
        return least_squares(cells * is_known[:, None], known, counts, self.layout.used)


def drifted(frames: Frames, drift: Drift) -> Frames:
    """`frames` with the drift in their offset and clock."""
    clock = np.clip(frames.clock + drift.clock, -MAX_CLOCK, MAX_CLOCK)
    return frames.replaced(offset=frames.offset + drift.offset, clock=clock)
