"""From a frame's cells to its samples."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.errors import integer
from neuralphy.link.codec import Mode
from neuralphy.link.level import checked_level, within_full_scale
from neuralphy.link.maths import power
from neuralphy.link.waveform import Modulator
from neuralphy.ofdm.frame_map import FrameMap, placed
from neuralphy.ofdm.layout import Layout


class OfdmModulator(Modulator):
    """An inverse FFT, a cyclic prefix, and raised-cosine flanks of `rolloff` samples.

    With no `level`, a `stock_scale` frame is left as `digital.ofdm_tx` makes it.
    """

    def __init__(
        self,
        layout: Layout,
        frame_map: Callable[[Mode], FrameMap],
        rolloff: int,
        level: float | None,
        stock_scale: bool,
    ) -> None:
        self._layout, self._frame_map = layout, frame_map
        rolloff = integer("rolloff", rolloff, 0, layout.cp_len)
        self._rise = (np.sin(np.pi / 2 * np.arange(1, rolloff) / max(rolloff, 1)) ** 2).astype("f4")
        self._level = None if level is None and stock_scale else checked_level(level)
        # Alternating signs in time undo the centred order of the carriers.
        self._signs = ((-1.0) ** np.arange(layout.fft_len)).repeat(2)

    def modulate(self, mode: Mode, header: Array, payload: Array, cells: Array) -> list[Array]:
        layout, frame_map = self._layout, self._frame_map(mode)
        symbols = frame_map.symbols(cells)
        known = frame_map.known(header, symbols)
        grid = placed(payload, frame_map.payload_places(known.shape[1])[: cells.max()], known.shape)
        grid += known
        gain = 1.0
        if self._level:
            data = layout.first_set_size * np.mean(power(mode.points))
            gain = self._level / np.sqrt(data + power(layout.pilots(1)).sum())
        bursts = self._samples(grid, gain)
        if self._level:
            within_full_scale(bursts)
        lengths = (symbols * layout.symbol_len + len(self._rise)).tolist()
        return [burst[:length] for burst, length in zip(bursts, lengths, strict=True)]

    def _samples(self, grid: Array, gain: float) -> Array:
        count, symbols, fft_len = grid.shape
        prefix, flank = self._layout.cp_len, len(self._rise)
        bodies = fft.ifft(grid, norm="forward", overwrite_x=True)
        bodies.view(np.float32)[...] *= (gain * self._signs).astype(np.float32)
        out = np.empty((count, symbols + 1, prefix + fft_len), np.complex64)
        out[:, :-1, :prefix], out[:, :-1, prefix:], out[:, -1] = bodies[..., -prefix:], bodies, 0
        if flank:
            out[..., :flank] *= self._rise
            out[:, 1:, :flank] += bodies[..., :flank] * self._rise[::-1]
        return out.reshape(count, -1)
