"""The stages between a frame's samples and its equalised cells."""

import functools

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.codec import Mode
from neuralphy.link.combining import beams, decorrelators, noise_covariance
from neuralphy.link.history import History
from neuralphy.modem import Constellation
from neuralphy.ofdm.estimators import EstimatorLike, time_frequency_estimator
from neuralphy.ofdm.frame_map import FrameMap, Preamble
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.channel import ChannelEstimator, Fit, change, least_squares
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.interference import ToneCanceller
from neuralphy.ofdm.reception.tracking import Drift, Tracker
from neuralphy.ofdm.reception.windows import FftWindows

MAX_CLOCK = 1e-3
_FEWEST_PILOT_CARRIERS = 1 / 3  # Of those in use. With fewer, paths within the prefix alias.
_HARMLESS = 0.1  # Of the noise that a mode could bear at Shannon's limit.


class Chain:
    """The stages that the header and the payload share. It keeps nothing about a frame."""

    def __init__(
        self, layout: Layout, preamble: Preamble, estimator: EstimatorLike, stages: frozenset[str]
    ) -> None:
        self.layout, self.stages = layout, stages
        self.tones = ToneCanceller(layout) if "tone" in stages else None
        self.tracker = Tracker(layout.fft_len, layout.cp_len, "phase" in stages, "clock" in stages)
        self.estimator = ChannelEstimator(layout, preamble, estimator)
        if self.estimator.is_imported:
            self.stages -= {"doppler"}
        self.time_frequency = time_frequency_estimator(estimator, layout)

    def samples(self, history: History, frames: Frames, windows: FftWindows) -> Array:
        """The samples in the windows, without their DC and their tone."""
        samples = windows.samples(history)
        if self.tones:
            self.tones.cancel(history, frames, windows.times, samples)
        return samples

    def cells(self, history: History, frames: Frames) -> Array:
        windows = FftWindows(self.layout, frames)
        return frames.steered(windows.cells(self.samples(history, frames, windows)))

    def drift(self, frames: Frames, frame_map: FrameMap, cells: Array, known: Array) -> Drift:
        """What the known cells show."""
        head, columns = frame_map.head_symbols, frame_map.payload_layout.pilot_columns
        return self.tracker.by_pilots(cells, known, frames.channel, frames.n0, head, columns)

    def fit_known(self, cells: Array, known: Array) -> Fit:
        """The least-squares fit on the cells that `known` does not leave at zero."""
        is_known = known != 0
        counts = np.count_nonzero(is_known, axis=1)
        return least_squares(cells * is_known[:, None], known, counts, self.layout.used)

    def is_moving(self, frames: Frames, fit: Fit, known: Array) -> Array:
        """Whether the channel has strayed from a still `fit` by enough to harm the frames."""
        if "doppler" not in self.stages:
            return np.zeros(len(frames), bool)
        bearable = 1 / (2 ** float(frames.mode[0].efficiency) - 1)
        return change(fit, known, frames.symbols, frames.n0) > _HARMLESS * min(bearable, 1)

    def decorrelated(
        self, frames: Frames, cells: Array, channel: Array, sent: Array
    ) -> tuple[Frames, Array]:
        """The frames and cells in new beams, where the first symbols show correlated noise.

        Those symbols are `sent`, (frames or 1, some, fft_len), through `channel`.
        """
        if cells.shape[1] == 1 or "rejection" not in self.stages:
            return frames, cells
        counted = (sent != 0).any(axis=2, keepdims=True) & sent.any(axis=1, keepdims=True)
        errors = (cells[:, :, : sent.shape[1]] - channel * sent[:, None]) * counted[:, None]
        freedom = counted.sum(axis=(1, 2)) - counted.any(axis=1).sum(axis=1)
        matrices, needed = decorrelators(noise_covariance(errors, freedom), freedom)
        if not needed.any():
            return frames, cells
        channel = beams(matrices, frames.channel)
        return frames.replaced(beams=matrices @ frames.beams, channel=channel), beams(
            matrices, cells
        )


@functools.lru_cache(maxsize=32)
def constellation(mode: Mode) -> Constellation:
    """The mode's points, on the scale of its cells. Each must fill one cell."""
    return Constellation(mode.points)


def has_enough_pilots(frame_map: FrameMap) -> bool:
    """Whether the payload's pilots alone show the whole channel, as moving ones do."""
    layout = frame_map.payload_layout
    return len(layout.pilot_columns) > _FEWEST_PILOT_CARRIERS * len(layout.used)


def drifted(frames: Frames, drift: Drift) -> Frames:
    """`frames` with the drift in their offset and clock."""
    clock = np.clip(frames.clock + drift.clock, -MAX_CLOCK, MAX_CLOCK)
    return frames.replaced(offset=frames.offset + drift.offset, clock=clock)
