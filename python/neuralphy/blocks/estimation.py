"""OFDM channel estimation, from a preamble or from comb pilots."""

import functools
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.blocks.messages import model_from_message, value_of
from neuralphy.errors import InputError, integer, positive
from neuralphy.ofdm.estimators import METHODS, EstimatorLike, estimator_for
from neuralphy.ofdm.estimators.noise_tracker import NoiseTracker
from neuralphy.ofdm.estimators.preamble import Preamble, known_symbols
from neuralphy.ofdm.grid import Grid
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import WORK_CALLED_PRODUCE, Block

TAPS = pmt.intern("ofdm_sync_chan_taps")
CARRIER_OFFSET = pmt.intern("ofdm_sync_carr_offset")
NOISE = pmt.intern("ofdm_sync_noise")
BUFFER_SAMPLES = 1 << 18
_integer = functools.lru_cache(maxsize=256)(pmt.from_long)


def buffer_items(fft_len: int) -> int:
    """Two Python blocks in a row take turns at the interpreter's lock, so turns must be long."""
    return min(4 * BUFFER_SAMPLES // fft_len, 1 << 14)


def has_room(symbols: Array, out: Array) -> bool:
    """Whether `out` allows a long enough turn, which saves the copy through an outbox."""
    return len(out) >= min(len(symbols), max(buffer_items(symbols.shape[1]) // 8, 128))


def add_tags(block: Block, items: list[int], key: Any, values: Iterable[Any]) -> None:
    """Tag some items of the first output, which may still be in an outbox."""
    add = block.gateway.add_item_tag
    deque(map(add, repeat(0), items, repeat(key), values, repeat(pmt.PMT_F)), maxlen=0)


def taps_values(taps: Array) -> Iterator[Any]:
    """A PMT for each row. Its serial form, a prefix and big-endian floats, is the quick way in."""
    prefix = pmt.serialize_str(pmt.make_c32vector(taps.shape[1], 0))[: -8 * taps.shape[1]]
    rows = np.ascontiguousarray(taps, ">c8").view(f"V{8 * taps.shape[1]}").ravel().tolist()
    return map(pmt.deserialize_str, map(prefix.__add__, rows))


def taps_of(values: list[Any], fft_len: int) -> Array:
    """The inverse of `taps_values`: complex64 (len(values), fft_len)."""
    expected = pmt.serialize_str(pmt.make_c32vector(fft_len, 0))
    prefix, rows = expected[: -8 * fft_len], list(map(pmt.serialize_str, values))
    if not all(row.startswith(prefix) for row in rows):
        raise InputError(f"each {TAPS} tag must be a vector of {fft_len} complex floats")
    flat = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    return flat[:, len(prefix) :].copy().view(">c8").astype(np.complex64)


class EstimatorBlock(Block):
    """Vectors in, one or two streams of vectors out, and an estimator that may change."""

    def __init__(
        self, name: str, grid: Grid, method: EstimatorLike, n0: float | None, cp_len: int | None
    ) -> None:
        vector, items = (np.complex64, grid.fft_len), buffer_items(grid.fft_len)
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
        self._place = 0  # In the frame, of the next input.
        self._symbols, self._taps = Outbox(self), Outbox(self, 1)
        self.declare_rate(self._data, self._period)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def begin_stream(self) -> None:
        self._place = 0

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        if self._symbols.size or self._taps.size:
            return [0]
        return [1 if self._place else self._words + 1]

    @one_thread()
    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        written = 0
        if not (self._symbols.size or self._taps.size):
            symbols, is_direct = inputs[0], has_room(inputs[0], outputs[0])
            if is_direct:
                frames, more = divmod(
                    max(self._place - self._words, 0) + len(outputs[0]), self._data
                )
                symbols = symbols[: frames * self._period + self._words + more - self._place]
            count, rows = self._take(symbols, wants_taps=len(outputs) > 1)
            if is_direct:
                written = len(rows)
                symbols.take(rows, 0, outputs[0][:written], "clip")
            else:
                self._symbols.add(symbols[rows])
            self.consume_each(count)
        self.produce(0, written or self._symbols.drain(outputs[0]))
        if len(outputs) > 1:
            self.produce(1, self._taps.drain(outputs[1]))
        return WORK_CALLED_PRODUCE

    def _take(self, symbols: Array, wants_taps: bool) -> tuple[int, Array]:
        """Handle all but sync symbols whose data is yet to come: how many, and which hold data."""
        read, first, words, period = self.nitems_read(0), self._place, self._words, self._period
        unfinished = (first + len(symbols)) % period
        count = len(symbols) - (unfinished if unfinished <= words else 0)
        is_data = (first + np.arange(count)) % period >= words
        # An item's tags go to the first data symbol from there on.
        places: Array = np.cumsum(is_data) - is_data
        for tag in self.get_tags_in_range(0, read, read + count):
            tag.offset = self.nitems_written(0) + int(places[tag.offset - read])
            self.gateway.add_item_tag(0, tag)

        starts = np.arange(-first % period, count, period)
        taps, offsets, noise = self._estimate(symbols[starts[:, None] + np.arange(words)])
        firsts = (self.nitems_written(0) + places[starts]).tolist()
        add_tags(self, firsts, CARRIER_OFFSET, map(_integer, offsets.tolist()))
        add_tags(self, firsts, TAPS, taps_values(taps))
        add_tags(self, firsts, NOISE, map(pmt.from_double, noise.tolist()))
        if wants_taps:
            self._taps.add(taps)
        self._place = (first + count) % period
        return count, np.flatnonzero(is_data)

    def _estimate(self, sync: Array) -> tuple[Array, Array, Array]:
        """The taps, carrier offset and noise power of each frame of `sync`."""
        preamble, estimator, n0 = self._preamble, self.estimator, self.n0
        sync[~np.isfinite(sync).all(axis=(1, 2))] = 0
        ls, offsets = preamble.measure(sync)
        noise = preamble.noise(sync, offsets) if n0 is None else np.full(len(ls), n0)
        centring = preamble.centring(ls) if self._cp_len is None else None
        if centring is not None:
            ls *= centring
        if noise is None:
            noise = estimator.noise(ls) / preamble.noise_gain
        taps = estimator.estimate(ls, noise * preamble.noise_gain)
        return taps if centring is None else taps * centring.conj(), offsets, noise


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
