"""Where the preamble, header, pilots and payload of an OFDM frame lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.ofdm.layout import Layout


@dataclass(frozen=True, eq=False)
class Preamble:
    """The known symbols that begin a frame, and the headers that may follow them."""

    words: Array
    """complex64 (symbols, fft_len), centred."""
    periodic_words: int
    period: int
    """The first `periodic_words` symbols repeat in time after this many samples."""
    header_symbols: tuple[int, ...]
    """The lengths of header that a receiver tries, shortest first."""
    weakest_snr: float = 0.25
    """On a carrier. No weaker frame could be read, so none is looked for."""
    settling_words: int = 0
    """The first symbols, during which a radio's gain control may still be settling."""
    header_is_checked: bool = True
    """If not, only the preamble tells a frame from the inside of another."""


class FrameMap:
    """The cells of one kind of frame, as flat indices of a (symbols, fft_len) array.

    The header follows `layout`, and the payload carries on in `payload_layout`. The preamble and
    the header are sent `head_gain` times as strong.
    """

    def __init__(
        self,
        layout: Layout,
        preamble: Preamble,
        header_symbols: int,
        payload_layout: Layout | None = None,
        head_gain: float = 1.0,
    ) -> None:
        self.layout, self.payload_layout = layout, payload_layout or layout
        self.preamble, self.header_symbols, self.head_gain = preamble, header_symbols, head_gain
        self.head_symbols = len(preamble.words) + header_symbols
        self.header_places = preamble.words.size + layout.cells(header_symbols)
        self._skipped = self.payload_layout.cells_in(header_symbols)
        self._head = np.concatenate([preamble.words, layout.pilots(header_symbols)])

    def symbols(self, cells: Any) -> Any:
        """The symbols of a frame whose payload has so many cells. Takes an array too."""
        return len(self.preamble.words) + self.payload_layout.symbols_for(self._skipped + cells)

    def payload_places(self, symbols: int) -> Array:
        """The payload's cells in a frame's first symbols, in the order that they are filled."""
        cells = self.payload_layout.cells(symbols - len(self.preamble.words))
        return cells[self._skipped :] + self.preamble.words.size

    def known(self, header: Array | None, symbols: Array) -> Array:
        """Frames of so many symbols without their payload, and then zeros.

        `header` is (frames, header cells) if known. The result is (frames, symbols, fft_len).
        """
        longest, head = int(symbols.max()), self.head_symbols
        pilots = self.payload_layout.pilots(longest - len(self.preamble.words))
        cells = np.empty((len(symbols), longest, self.layout.fft_len), np.complex64)
        cells[:] = np.concatenate([self._head, pilots[self.header_symbols :]])
        if symbols.min() < longest:
            cells[np.arange(longest) >= symbols[:, None]] = 0
        if header is not None:
            cells.reshape(len(cells), -1)[:, self.header_places] = header
        if self.head_gain != 1:
            cells[:, :head] *= np.float32(self.head_gain)
        return cells


def placed(values: Array, places: Array, shape: tuple[int, ...], step: int = 1) -> Array:
    """(frames, n) values at their n places in frames of `shape`; each `step`th symbol of those."""
    # Gathering is three times as quick as scattering.
    sources = np.full(shape[1:], -1)
    sources.flat[places] = np.arange(len(places))
    cells = values.take(sources[::step], axis=1)
    cells *= (sources[::step] >= 0).astype(values.dtype)
    return cells
