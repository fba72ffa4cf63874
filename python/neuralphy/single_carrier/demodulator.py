"""The single-carrier receiver's stages, in order.

| Stage | Module | Gives |
|---|---|---|
| Detection | `detector` | Where an up-chirp seems to be |
| Acquisition | `acquisition` | The time and the carrier offset |
| Timing | `timing` | The sampling phase and the clock error |
| Matched filter | `matched_filter` | One value a symbol for each antenna |
| Channel | `channel` | Echoes, DC and the noise covariance |
| Equaliser | `equaliser` | One value a symbol |
| Tracking | `tracker` | Phase and amplitude through the frame |

`payload` runs the last three, and runs them again with the decoder's soft symbols. A frame
that still fails, and whose channel has moved, is read by the `adaptive` equaliser.
"""

from dataclasses import replace

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.link.batches import size_class, slices
from neuralphy.link.history import History
from neuralphy.link.waveform import Demodulator, Sightings
from neuralphy.single_carrier import acquisition
from neuralphy.single_carrier.channel import PRECURSORS, TAPS
from neuralphy.single_carrier.detector import Detector
from neuralphy.single_carrier.layout import LAYOUTS, Layout, layout_for
from neuralphy.single_carrier.matched_filter import SLIP, Blocks, MatchedFilter, Timing
from neuralphy.single_carrier.payload import Payload
from neuralphy.single_carrier.pulse import Pulse
from neuralphy.single_carrier.reception import Header
from neuralphy.single_carrier.timing import MAX_CLOCK_ERROR, recover_timing

# A longer frame could slip too far, so its clock is first measured on this share of it.
_LONGEST_AT_ONCE, _FOLLOWED_SHARE = int(SLIP / MAX_CLOCK_ERROR), 0.5


class Bursts(Sightings):
    """Adds the index in `LAYOUTS`, the fields of `Timing`, and the antennas' whitener."""

    def __init__(self, count: int, antennas: int) -> None:
        super().__init__(count)
        self.layout = np.zeros(count, np.int64)
        self.time, self.clock, self.offset = np.zeros((3, count))
        self.dc = np.zeros((count, antennas), np.complex64)
        self.whitener = np.zeros((count, antennas, antennas), np.complex64)

    @property
    def timing(self) -> Timing:
        return Timing(self.time, self.clock, self.offset, self.dc)

    @timing.setter
    def timing(self, timing: Timing) -> None:
        self.time, self.clock = timing.time, timing.clock
        self.offset, self.dc = timing.offset, timing.dc


class SingleCarrierDemodulator(Demodulator):
    alternatives = 1

    def __init__(self, pulse: Pulse, antennas: int, stages: frozenset[str]) -> None:
        self._pulse, self._rate = pulse, pulse.samples_per_symbol
        self._antennas, self._stages = antennas, stages
        self._detector, self._filter = Detector(pulse, antennas), MatchedFilter(pulse)
        self._waiting = {layout: np.empty(0) for layout in LAYOUTS}
        # Beyond the detector's reach lie a carrier offset's shift and the filter's first block.
        reach = LAYOUTS[-1].chirp_length + self._filter.margin + PRECURSORS
        self.lookback = self._detector.lookback + reach * self._rate
        self.resolution = LAYOUTS[0].head_length * self._rate

    @property
    def position(self) -> int:
        first = np.concatenate(list(self._waiting.values())).min(initial=self._detector.position)
        return int(first)

    def detect(self, history: History, end: int) -> Bursts:
        for layout, found in self._detector.scan(history).items():
            self._waiting[layout] = np.concatenate([self._waiting[layout], found])
        frames = []
        for layout, waiting in self._waiting.items():
            width = layout.head_length * self._rate
            arrived = waiting.astype(np.int64) + width <= end
            ready, self._waiting[layout] = waiting[arrived], waiting[~arrived]
            frames += [
                self._located(history, layout, ready[rows]) for rows in slices(len(ready), width)
            ]
        return Bursts(0, self._antennas).joined(*frames)

    def header(self, history: History, frames: Bursts) -> Header:
        layout, timing = LAYOUTS[frames.layout[0]], frames.timing
        count = layout.head_length + TAPS
        y = self._filter.symbols(history, timing, -PRECURSORS, count, frames.end)
        present, offset = acquisition.confirm(y[..., PRECURSORS:], layout)
        y *= phasors(-offset[:, None] * (np.arange(count) - PRECURSORS))[:, None]
        timing = replace(timing, offset=timing.offset + offset / self._rate)

        header = Header(y, timing, frames.end - frames.start, self._rate, self._stages)
        header.read(layout)
        header.present = present
        frames.timing = replace(timing, dc=header.channel.dc)
        frames.whitener, frames.quality = header.channel.whitener, 1 / header.noise[:, 0]
        return header

    def is_frame(self, header: Header, rows: Array) -> Array:
        return header.present[rows]

    def expect_payload(self, frames: Bursts) -> None:
        layout = layout_for(frames.mode[0])  # If the chirps were another's, the payload just fails.
        frames.layout[:], symbols = LAYOUTS.index(layout), layout.length(frames.cells)
        self._expect(frames, (symbols <= _LONGEST_AT_ONCE) | ("clock" not in self._stages))

    def follow(self, history: History, frames: Bursts, header: Array) -> None:
        count = int((frames.end - frames.start).max()) // self._rate
        frames.timing = self._timed(history, frames, count)[1]
        self._expect(frames, np.ones(len(frames), bool))

    def payload(self, history: History, frames: Bursts, header: Array) -> Payload:
        layout = LAYOUTS[frames.layout[0]]
        count = layout.padded_length(int(frames.cells.max())) + TAPS
        blocks, timing = self._timed(history, frames, count)
        y = self._filter.sample(blocks, timing, -PRECURSORS, count)
        lengths = self._pulse.length(layout.length(frames.cells)) * (1 + timing.clock)
        payload = Payload(y, timing, np.rint(lengths).astype(np.int64), self._rate, self._stages)
        payload.read(layout, frames.mode[0], header, frames.cells)
        return payload

    def shortened(self, frames: Bursts, missing: Array) -> Bursts:
        """The last pulse's tail can be done without."""
        return frames.replaced(end=frames.end - missing)[missing <= self._pulse.delay]

    def _located(self, history: History, layout: Layout, apparent: Array) -> Bursts:
        end = apparent.astype(np.int64) + layout.head_length * self._rate
        frames = Bursts(len(apparent), self._antennas)
        frames.timing = acquisition.locate(history, self._filter, layout, apparent, end)
        frames.start = np.rint(frames.time).astype(np.int64) - self._pulse.delay
        frames.end = frames.start + self._pulse.length(layout.head_length)
        frames.layout[:] = frames.group[:] = LAYOUTS.index(layout)
        return frames

    def _expect(self, frames: Bursts, whole: Array) -> None:
        symbols = LAYOUTS[frames.layout[0]].length(frames.cells)
        # The last symbol of the tail is not waited for, since the timing may be a little late.
        samples = self._pulse.length(symbols - 1) * (1 + frames.clock)
        frames.end = frames.start + (samples * np.where(whole, 1, _FOLLOWED_SHARE)).astype(np.int64)
        frames.whole, frames.group = whole, size_class(symbols) * len(LAYOUTS) + frames.layout

    def _timed(self, history: History, frames: Bursts, count: int) -> tuple[Blocks, Timing]:
        blocks = self._filter.blocks(history, frames.timing, -PRECURSORS, count, frames.end)
        if "clock" not in self._stages:
            return blocks, frames.timing
        return blocks, recover_timing(
            self._filter, blocks, frames.timing, -PRECURSORS, frames.whitener
        )
