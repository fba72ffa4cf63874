"""OFDM channel estimation, from a preamble or from comb pilots."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.blocks.base import Block
from neuralphy.blocks.messages import model_from_message, value_of
from neuralphy.blocks.outbox import Outbox
from neuralphy.errors import InputError, integer, positive
from neuralphy.ofdm.estimators import METHODS, EstimatorLike, estimator_for
from neuralphy.ofdm.estimators.noise_tracker import NoiseTracker
from neuralphy.ofdm.estimators.preamble import Preamble, known_symbols
from neuralphy.ofdm.grid import Grid

TAPS = pmt.intern("ofdm_sync_chan_taps")
CARRIER_OFFSET = pmt.intern("ofdm_sync_carr_offset")
NOISE = pmt.intern("ofdm_sync_noise")
BUFFER_SAMPLES = 1 << 18
WORK_CALLED_PRODUCE = -2


def taps_value(taps: Array) -> Any:
    return pmt.init_c32vector(len(taps), taps.tolist())


class EstimatorBlock(Block):
    """Vectors in, one or two streams of vectors out, and an estimator that may change."""

    def __init__(
        self, name: str, grid: Grid, method: EstimatorLike, n0: float | None, cp_len: int | None
    ) -> None:
        vector, items = (np.complex64, grid.fft_len), BUFFER_SAMPLES // grid.fft_len
        outputs = gr.py_io_signature(1, 2, [vector, vector])
        super().__init__(name, [vector], outputs, input_items=items, output_items=items)
        self.grid, self._cp_len = grid, cp_len
        self.set_method(method)
        self.set_n0(n0)
        self.listen("method", self._on_method)

    def set_method(self, method: EstimatorLike) -> None:
        """Change to "auto", "learned", "lmmse", "ls", "paper" or a model. Safe while running."""
        self.estimator = estimator_for(method, self.grid, self._cp_len)

    def set_n0(self, n0: float | None) -> None:
        """The noise power of an input carrier, or None to estimate it. Safe while running."""
        self.n0 = None if n0 is None else positive("n0", n0)

    def _on_method(self, message: Any) -> None:
        value = value_of(message)
        is_method = pmt.is_symbol(value) and str(value) in METHODS
        self.set_method(str(value) if is_method else model_from_message(message, "estimator"))


class channel_estimator(EstimatorBlock):
    """A replacement for `digital.ofdm_chanest_vcvc`, with its arguments, ports and tags.

    Frames of sync symbols and `n_data_symbols` come in, and the data symbols go out unchanged.
    The first has the tags `ofdm_sync_chan_taps` and `ofdm_sync_carr_offset`, those of the sync
    symbols, and `ofdm_sync_noise`, the noise power of a carrier. A second output gives each
    frame's taps. `eq_noise_red_len` has no effect, as in the stock block.
    """

    def __init__(
        self,
        sync_symbol1: ArrayLike,
        sync_symbol2: ArrayLike = (),
        n_data_symbols: int = 1,
        eq_noise_red_len: int = 0,
        max_carr_offset: int = -1,
        force_one_sync_symbol: bool = False,
        method: EstimatorLike = "auto",
        n0: float | None = None,
        cp_len: int | None = None,
    ) -> None:
        preamble = Preamble(sync_symbol1, sync_symbol2, max_carr_offset, force_one_sync_symbol)
        super().__init__("neuralphy_channel_estimator", preamble.grid, method, n0, cp_len)
        self._preamble, self._words = preamble, len(preamble.words)
        self._data = integer("n_data_symbols", n_data_symbols, 1, 1 << 30)
        self._period = self._words + self._data
        self._outboxes = Outbox(), Outbox()
        self.declare_rate(self._data, self._period)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        if any(outbox.size for outbox in self._outboxes):
            return [0]
        return [1 if self.nitems_read(0) % self._period else self._words + 1]

    @one_thread()
    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not any(outbox.size for outbox in self._outboxes):
            self.consume_each(self._take(inputs[0], wants_taps=len(outputs) > 1))
        for port, out in enumerate(outputs):
            self.produce(port, self._outboxes[port].drain(out))
        return WORK_CALLED_PRODUCE

    def _take(self, symbols: Array, wants_taps: bool) -> int:
        """Handle all but sync symbols whose first data symbol is yet to come; return how many."""
        read, words, period = self.nitems_read(0), self._words, self._period
        unfinished = (read + len(symbols)) % period
        count = len(symbols) - (unfinished if unfinished <= words else 0)
        self._outboxes[0].add(symbols[:count][(read + np.arange(count)) % period >= words])
        for tag in self.get_tags_in_range(0, read, read + count):
            frame, place = divmod(tag.offset, period)
            tag.offset = frame * self._data + max(place - words, 0)
            self.gateway.add_item_tag(0, tag)

        starts = np.arange(-read % period, count, period)
        taps, offsets, noise = self._estimate(symbols[starts[:, None] + np.arange(words)])
        places = ((read + starts) // period * self._data).tolist()
        for place, row, offset, level in zip(
            places, taps, offsets.tolist(), noise.tolist(), strict=True
        ):
            self.add_item_tag(0, place, CARRIER_OFFSET, pmt.from_long(offset))
            self.add_item_tag(0, place, TAPS, taps_value(row))
            self.add_item_tag(0, place, NOISE, pmt.from_double(level))
        if wants_taps:
            self._outboxes[1].add(taps)
        return count

    def _estimate(self, sync: Array) -> tuple[Array, Array, Array]:
        """The taps, carrier offset and noise power of each frame of `sync`."""
        preamble, estimator, n0 = self._preamble, self.estimator, self.n0
        sync[~np.isfinite(sync).all(axis=(1, 2))] = 0
        ls, offsets = preamble.measure(sync)
        noise = preamble.noise(sync, offsets) if n0 is None else np.full(len(ls), n0)
        if noise is None:
            noise = estimator.noise(ls) / preamble.noise_gain
        return estimator.estimate(ls, noise * preamble.noise_gain), offsets, noise


class comb_estimator(EstimatorBlock):
    """OFDM symbols with pilots in; the channel response of each one out, in centred order.

    `pilot_carriers` are numbered from DC, and `pilot_symbols` are the values sent on them, or one
    value for all. `carriers` are those to estimate: by default, all. A second output gives each
    symbol divided by its response.
    """

    def __init__(
        self,
        fft_len: int = 64,
        pilot_carriers: Iterable[int] = range(-32, 32, 4),
        pilot_symbols: ArrayLike = (1,),
        carriers: Iterable[int] | str | None = None,
        method: EstimatorLike = "auto",
        n0: float | None = None,
        cp_len: int | None = None,
    ) -> None:
        numbers = list(pilot_carriers)
        size = Grid(fft_len, numbers).fft_len
        grid = Grid(size, numbers, np.arange(size) - size // 2 if carriers is None else carriers)
        sent = known_symbols("pilot_symbols", np.atleast_1d(pilot_symbols))
        if len(numbers) != len(grid.pilots):
            raise InputError("pilot_carriers names a carrier twice")
        if len(sent) not in (1, len(numbers)) or not sent.all():
            raise InputError(f"pilot_symbols must be 1 or {len(numbers)} values, and none zero")
        super().__init__("neuralphy_comb_estimator", grid, method, n0, cp_len)
        self._inverse = np.zeros(size, np.complex64)
        self._inverse[np.array(numbers, int) + size // 2] = 1 / sent
        self._noise_gain = float(np.mean(np.abs(sent) ** -2.0))
        self._tracker = NoiseTracker()

    @one_thread()
    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        count = min(map(len, inputs + outputs))
        symbols, estimator, n0 = inputs[0][:count], self.estimator, self.n0
        with np.errstate(invalid="ignore", over="ignore"):
            ls = symbols * self._inverse
            noise = self._tracker(estimator, ls) if n0 is None else n0 * self._noise_gain
            outputs[0][:count] = taps = estimator.estimate(ls, noise)
            if len(outputs) > 1:
                outputs[1][:count] = np.divide(symbols, taps, np.zeros_like(taps), where=taps != 0)
        self.consume_each(count)
        return count
