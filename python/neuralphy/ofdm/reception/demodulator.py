"""The OFDM waveform's side of the receiver."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.link.batches import size_class, slices
from neuralphy.link.codec import Mode
from neuralphy.link.history import History
from neuralphy.link.parallel import in_parallel
from neuralphy.link.waveform import Demodulator
from neuralphy.ofdm.estimators import EstimatorLike
from neuralphy.ofdm.frame_map import FrameMap, Preamble
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.acquisition import Acquisition
from neuralphy.ofdm.reception.chain import Chain
from neuralphy.ofdm.reception.detector import Detector
from neuralphy.ofdm.reception.equalised import Equalised
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.header import read_header, words_agree
from neuralphy.ofdm.reception.interference import ToneCanceller
from neuralphy.ofdm.reception.payload import Payload, follow

# The clock is measured on this many samples, over which it cannot slip far, and then on stretches
# that grow by this factor.
_FIRST_STRETCH, _GROWTH = 5000, 4


class OfdmDemodulator(Demodulator):
    """Detection, acquisition, header and payload.

    Until its header is read, a frame's `group` is the preamble and header length that it is tried
    with. After that, it is the size class of its symbols.
    """

    alternatives = Payload.ALTERNATIVES

    def __init__(
        self,
        layout: Layout,
        preambles: Sequence[Preamble],
        frame_map: Callable[[Mode], FrameMap],
        antennas: int,
        estimator: EstimatorLike,
        stages: frozenset[str],
    ) -> None:
        self._layout, self._frame_map = layout, frame_map
        self.chain = chain = Chain(layout, preambles[0], estimator, stages)
        self._none = Frames(0, antennas, layout.fft_len)
        self._heads: list[FrameMap] = []
        self._searches: list[tuple[Detector, Acquisition, int]] = []
        for preamble in preambles:
            detector = Detector(layout, preamble, notch="tone" in stages)
            acquisition = Acquisition(layout, preamble, chain.tones)
            self._searches.append((detector, acquisition, len(self._heads)))
            self._heads += [FrameMap(layout, preamble, n) for n in preamble.header_symbols]
        before = max(search.behind + match.margin for search, match, _ in self._searches)
        self.lookback = before + ToneCanceller.LEAD + layout.cp_len
        self.resolution = layout.symbol_len

    @property
    def position(self) -> int:
        return min(detector.position for detector, _, _ in self._searches)

    def detect(self, history: History, end: int) -> Frames:
        found = []
        for detector, acquisition, group in self._searches:
            proposals = detector.scan(history, end - max(detector.ahead, acquisition.ahead))
            parts = [proposals[part] for part in slices(len(proposals), 2 * acquisition.ahead)]
            for frames in in_parallel(functools.partial(acquisition.acquire, history), parts):
                frames.group[:] = group
                frames.read_to(self._heads[group].head_symbols, self._layout)
                found.append(frames)
        return self._none.joined(*found)

    def header(self, history: History, frames: Frames) -> Equalised:
        return read_header(self.chain, history, frames, self._heads[frames.group[0]])

    def lengthen(self, frames: Frames) -> Array:
        tried, *later = self._heads[frames.group[0] :]
        longer = bool(later) and later[0].preamble is tried.preamble
        if longer:
            frames.group = frames.group + 1
            frames.read_to(later[0].head_symbols, self._layout)
        return np.full(len(frames), longer)

    def is_frame(self, header: Equalised, rows: Array) -> Array:
        return words_agree(header, rows)

    def expect_payload(self, frames: Frames) -> None:
        frame_map = self._frame_map(frames.mode[0])
        if frame_map.head_gain != 1:
            frames.ls, frames.channel = (
                response * np.float32(1 / frame_map.head_gain)
                for response in (frames.ls, frames.channel)
            )
        self._extend(frames, frame_map.head_symbols + _FIRST_STRETCH // self._layout.symbol_len)

    def follow(self, history: History, frames: Frames, header: Array) -> None:
        frame_map = self._frame_map(frames.mode[0])
        follow(self.chain, history, frames, frame_map, frame_map.known(header, frames.symbols))
        self._extend(frames, frames.symbols * _GROWTH)

    def payload(self, history: History, frames: Frames, header: Array) -> Payload:
        frame_map = self._frame_map(frames.mode[0])
        known = frame_map.known(header, frames.symbols)
        return Payload(self.chain, history, frames, frame_map, known, frames.has_tone)

    def shortened(self, frames: Frames, missing: Array) -> Frames:
        """The prefix repeats a symbol's last samples, so the windows can move back into it."""
        layout, nearly = self._layout, missing <= self._layout.cp_len
        frames, missing = frames[nearly], missing[nearly]
        turns = phasors(layout.carriers * -missing[:, None] / layout.fft_len)[:, None]
        return frames.replaced(
            window=frames.window - missing, end=frames.end - missing, channel=frames.channel * turns
        )

    def _extend(self, frames: Frames, symbols: Array | int) -> None:
        """Read about so many symbols next, or all if few would be left."""
        total = self._frame_map(frames.mode[0]).symbols(frames.cells)
        frames.whole = total < 1.5 * symbols
        frames.read_to(np.where(frames.whole, total, symbols), self._layout)
        frames.group = size_class(frames.symbols)
