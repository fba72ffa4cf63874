"""The preambles, headers and pilots of our own OFDM frame. See docs/frame-format.md."""

import functools
from fractions import Fraction

import numpy as np

from neuralphy.link.codec import Mode
from neuralphy.link.packet_codec import HEADER_BITS, frame_version, scrambling_bits
from neuralphy.ofdm.frame_map import FrameMap, Preamble
from neuralphy.ofdm.layout import PILOT_SYMBOLS, Layout, default_layout

_LONG_PERIODIC_WORDS, _LONG_OTHER_WORDS = 8, 4
_LONG_WORDS_FROM = 8192  # A place in the scrambling sequence that no header reaches.
_LONG_HEADER_COPIES = 6
_FEWEST_LONG = 7  # Header symbols. The detector looks that far past the long preamble.
_PILOT_SPACING, _FIRST_PILOT, _PILOT_STEP = 13, 6, 5


class OwnFrame:
    """The fewer data bits a cell holds, the weaker a frame may arrive, and the longer its head."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        once, twice, longest = (
            int(layout.symbols_for(copies * HEADER_BITS)) for copies in (1, 2, _LONG_HEADER_COPIES)
        )
        first, *rest = layout.sync_words
        # The second word carries on the first one's waveform, through its own prefix.
        again = first * np.exp(2j * np.pi * layout.carriers * layout.cp_len / layout.fft_len)
        words = np.array([first, again, *rest], np.complex64)
        short = Preamble(words, 2, layout.fft_len // 2, tuple(sorted({once, twice})))

        count, used = 1 + _LONG_OTHER_WORDS, layout.used
        bits = scrambling_bits(_LONG_WORDS_FROM + count * len(used))[_LONG_WORDS_FROM:]
        words = np.zeros((count, layout.fft_len), np.complex64)
        words[:, used] = 2.0 * bits.reshape(count, -1) - 1
        words = words.repeat([_LONG_PERIODIC_WORDS] + [1] * _LONG_OTHER_WORDS, axis=0)
        long = Preamble(
            words, _LONG_PERIODIC_WORDS, layout.symbol_len, (max(longest, _FEWEST_LONG),), 0.2
        )
        self.preambles = short, long
        self._maps: dict[tuple[int, Fraction], FrameMap] = {}

    def frame_map(self, mode: Mode) -> FrameMap:
        key = frame_version(mode.code_name), mode.efficiency
        if key not in self._maps:
            self._maps[key] = self._new_map(*key)
        return self._maps[key]

    def _new_map(self, version: int, efficiency: Fraction) -> FrameMap:
        layout, (short, long) = self._layout, self.preambles
        if version == 1:
            gain = np.clip(1 / float(efficiency), 1, 2) ** 0.5
            return FrameMap(layout, short, short.header_symbols[0], head_gain=gain)
        payload = _moving_pilots() if layout.has_cells_of(default_layout()) else layout
        if efficiency < 1:
            gain = np.clip(0.4 / float(efficiency), 1, 2) ** 0.5
            return FrameMap(layout, long, long.header_symbols[0], payload, gain)
        return FrameMap(layout, short, short.header_symbols[-1 if efficiency < 3 else 0], payload)


@functools.cache
def _moving_pilots() -> Layout:
    """The default layout, with its pilots five carriers further in each symbol."""
    fixed = default_layout()
    carriers = fixed.carriers[fixed.used].tolist()
    pilots = [
        carriers[(_FIRST_PILOT + _PILOT_STEP * symbol) % _PILOT_SPACING :: _PILOT_SPACING]
        for symbol in range(_PILOT_SPACING)
    ]
    data = [[carrier for carrier in carriers if carrier not in taken] for taken in pilots]
    return Layout(64, 16, data, pilots, PILOT_SYMBOLS, None, None)
