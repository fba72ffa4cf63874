"""Equalising OFDM frames with the estimate that their first symbol is tagged with."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array, phasors
from neuralphy.blas import one_thread
from neuralphy.blocks.estimation import (
    CARRIER_OFFSET,
    NOISE,
    TAPS,
    add_tags,
    buffer_items,
    has_room,
    taps_of,
    taps_values,
)
from neuralphy.errors import InputError, integer
from neuralphy.link.batches import groups, slices
from neuralphy.models import ModelLike, resolve
from neuralphy.ofdm.equaliser import STRETCH, Allocation, Equaliser, plane_points
from neuralphy.ofdm.estimators import LeastSquares
from neuralphy.ofdm.grid import Grid
from neuralphy.ofdm.layout import (
    OCCUPIED_CARRIERS,
    PILOT_CARRIERS,
    PILOT_SYMBOLS,
    CarrierSets,
    PilotSets,
)
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block

_Tags: TypeAlias = dict[Any, dict[int, Any]]  # Values by key and place. Keys are interned.
_ZERO, _UNTOLD = pmt.from_long(0), pmt.from_double(np.nan)


class _Starts(NamedTuple):
    """Frames, and what their first symbols are tagged with. Each field has a row for each."""

    places: Array
    lengths: Array
    taps: Array
    noise: Array
    offsets: Array


@dataclass
class _Batch:
    """Whole frames of one length, or a single frame that is still arriving."""

    equaliser: Equaliser
    offsets: Array
    length: int
    done: int = 0


class equaliser(Block):
    """Takes the place of `digital.ofdm_frame_equalizer_vcvc`, but keeps the channel estimate.

    Tagged frames of OFDM symbols come in, and go out equalised, not decided, with the carrier
    offset removed. A second output gives the noise power of each carrier, for soft demapping.

    A frame is `fixed_frame_len` symbols long, or else as its length tag says. `symbols_skipped`
    is how many lie between it and the sync words. With `propagate_channel_state`, as for a header,
    the estimate is passed on, turned to the phase of the frame's last symbol. A frame with no
    estimate of its own takes the last one that came, and at first a flat channel.
    """

    def __init__(
        self,
        modem: ModelLike,
        fft_len: int = 64,
        cp_len: int = 16,
        occupied_carriers: CarrierSets = OCCUPIED_CARRIERS,
        pilot_carriers: CarrierSets = PILOT_CARRIERS,
        pilot_symbols: PilotSets = PILOT_SYMBOLS,
        symbols_skipped: int = 0,
        length_tag_key: str = "frame_len",
        propagate_channel_state: bool = False,
        fixed_frame_len: int = 0,
    ) -> None:
        cells = Allocation(fft_len, cp_len, occupied_carriers, pilot_carriers, pilot_symbols)
        size, items = cells.fft_len, buffer_items(cells.fft_len)
        outputs = gr.py_io_signature(1, 2, [(np.complex64, size), (np.float32, size)])
        super().__init__(
            "neuralphy_equaliser",
            [(np.complex64, size)],
            outputs,
            input_items=items,
            output_items=items,
        )
        self._allocation, self._propagate = cells, propagate_channel_state
        self._skipped = integer("symbols_skipped", symbols_skipped, 0, 1 << 30)
        self._fixed = integer("fixed_frame_len", fixed_frame_len, 0, 1 << 30)
        if not (length_tag_key or self._fixed):
            raise InputError("give a length_tag_key or a fixed_frame_len")
        self._length_key = pmt.intern(length_tag_key) if length_tag_key else None
        used = cells.used if len(cells.used) > 1 else np.arange(size)
        self._least_squares = LeastSquares(Grid(size, used - size // 2))
        self._arriving: _Batch | None = None
        self._needed = 1
        self._last_taps, self._expects_taps = next(taps_values(np.ones((1, size)))), False
        self._symbols, self._noise = Outbox(self), Outbox(self, 1)
        self.set_modem(modem)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def set_modem(self, modem: ModelLike) -> None:
        """The points that were sent, from the next frame on. Safe while running."""
        resolved = resolve(modem, "modem")
        self._points, self.modem = plane_points(resolved), resolved

    def begin_stream(self) -> None:
        self._arriving, self._needed = None, 1

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        if self._symbols.size:
            return [0]
        batch = self._arriving
        return [min(batch.length - batch.done, STRETCH) if batch else self._needed]

    @one_thread()
    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._symbols.size:
            symbols = inputs[0]
            if has_room(symbols, outputs[0]):
                taken, made = self._take(symbols[: len(outputs[0])], outputs)
                self.consume_each(taken)
                return made
            out = [np.empty(symbols.shape, port.dtype) for port in outputs]
            taken, made = self._take(symbols, out)
            self.consume_each(taken)
            for outbox, items in zip(self.outboxes, out, strict=False):
                outbox.add(items[:made])
        if len(outputs) > 1:
            self._noise.drain(outputs[1])
        return self._symbols.drain(outputs[0])

    def _take(self, symbols: Array, out: list[Array]) -> tuple[int, int]:
        """How many symbols were taken, and how many were put in `out`.

        Only whole stretches are taken, so that the result is the same however the input arrives.
        """
        read, found = self.nitems_read(0), defaultdict[Any, dict[int, Any]](dict)
        passed, length_key, self._needed = [], self._length_key, 1
        for tag in self.get_tags_in_range(0, read, read + len(symbols)):
            place, key = tag.offset - read, tag.key
            found[key][place] = tag.value
            if key is not TAPS and key is not length_key:
                passed.append(tag)
        if not self._arriving and (skipped := self._remnant(found, len(symbols))):
            return skipped, 0

        taken = self._carry_on(symbols, 0, out)
        if not self._arriving and taken < len(symbols):
            taken = self._new_frames(self._starts(found, taken, len(symbols)), symbols, out)

        # The two counts are equal, unless a remnant was skipped.
        shift, add_tag = self.nitems_written(0) - read, self.gateway.detail().add_item_tag
        for tag in passed:
            if tag.offset < read + taken:
                if shift:
                    tag.offset += shift
                add_tag(0, tag)
        return taken, taken

    def _new_frames(self, starts: _Starts, symbols: Array, out: list[Array]) -> int:
        """Equalise frames that follow each other, and return how far. The last may be cut."""
        whole = np.count_nonzero(starts.places + starts.lengths <= len(symbols))
        for length, rows in groups(starts.lengths[:whole].tolist()):
            for part in slices(len(rows), length * symbols.shape[1]):
                batch, places = self._begin(starts, rows[part]), starts.places[rows[part]]
                self._equalise(batch, symbols, places, length, out)
        if whole == len(starts.places):
            return len(symbols)
        # A batch of one is slow, so a short frame waits until it is whole.
        place = int(starts.places[-1])
        if len(symbols) - place < STRETCH:
            self._needed = min(int(starts.lengths[-1]), STRETCH)
            return place
        self._arriving = self._begin(starts, np.array([whole]))
        return self._carry_on(symbols, place, out)

    def _remnant(self, found: _Tags, available: int) -> int:
        """After a restart, how many items are left of a frame whose start was lost."""
        key = self._length_key if not self._fixed else TAPS if self._expects_taps else None
        return 0 if self.starts < 2 or key is None else min(found[key], default=available)

    def _starts(self, found: _Tags, first: int, available: int) -> _Starts:
        if self._fixed:
            edges = list(range(first, available + self._fixed, self._fixed))
        else:
            edges = [first]
            while edges[-1] < available:
                edges.append(edges[-1] + self._length_at(found, edges[-1]))
        places, values = edges[:-1], [self._last_taps]
        for value in map(found[TAPS].get, places):
            values.append(values[-1] if value is None else value)
        self._last_taps, self._expects_taps = values[-1], self._expects_taps or bool(found[TAPS])
        taps = taps_of(values[1:], self._allocation.fft_len)
        told = map(found[NOISE].get, places, itertools.repeat(_UNTOLD))
        noise = np.fromiter(map(pmt.to_double, told), float)
        # The stock estimator gives no noise power, but leaves the noise in its taps.
        if (untold := np.isnan(noise)).any():
            noise[untold] = self._least_squares.noise(taps[untold])
        told = map(found[CARRIER_OFFSET].get, places, itertools.repeat(_ZERO))
        offsets = np.fromiter(map(pmt.to_long, told), int)
        return _Starts(np.array(places), np.diff(edges), taps, noise, offsets)

    def _length_at(self, found: _Tags, place: int) -> int:
        if place not in (lengths := found[self._length_key]):
            item = self.nitems_read(0) + place
            raise InputError(f"the frame at item {item} has no {self._length_key} tag")
        value = lengths[place]
        length = pmt.to_long(value) if pmt.is_integer(value) else pmt.to_python(value)
        return integer("a frame's length", length, 1, 1 << 62)

    def _begin(self, starts: _Starts, rows: Array) -> _Batch:
        taps, n0 = starts.taps[rows], starts.noise[rows]
        equaliser = Equaliser(self._allocation, self._points, taps, n0, self._skipped)
        return _Batch(equaliser, starts.offsets[rows], int(starts.lengths[rows[0]]))

    def _carry_on(self, symbols: Array, place: int, out: list[Array]) -> int:
        """Equalise what has come of the arriving frame from `place` on. Returns where that ends."""
        if not (batch := self._arriving):
            return place
        count, available = batch.length - batch.done, len(symbols) - place
        if count > available:
            count = available - available % STRETCH
        if count:
            self._equalise(batch, symbols, np.array([place]), count, out)
        if batch.done == batch.length:
            self._arriving = None
        return place + count

    def _equalise(
        self, batch: _Batch, symbols: Array, places: Array, count: int, out: list[Array]
    ) -> None:
        """The next `count` symbols of each frame, which lie at `places` in `symbols` and `out`."""
        items, size = places[:, None] + np.arange(count), self._allocation.fft_len
        is_run = places[-1] - places[0] == count * (len(places) - 1)
        at = slice(places[0], places[-1] + count) if is_run else items.ravel()
        rows, equaliser = symbols[at].reshape(-1, count, size), batch.equaliser
        # A whole-carrier offset moves the symbol, and turns its phase during each prefix.
        turns = batch.offsets[:, None] * self._allocation.cp_len / size
        if batch.offsets.any():
            columns = (np.arange(size) + batch.offsets[:, None, None]) % size
            rows = np.take_along_axis(rows, columns, axis=2)
            rows *= phasors(-turns * (batch.done + np.arange(1, count + 1)))[:, :, None]
        # The tag must go with the first item, so it cannot wait for more than one stretch.
        first = count if batch.done else min(count, STRETCH)
        equalised = out[0][at].reshape(rows.shape)  # A copy, unless the frames are a run.
        equaliser.process(rows[:, :first], equalised[:, :first])
        if not batch.done:
            firsts = (self.nitems_written(0) + places).tolist()
            if self._length_key is not None:
                add_tags(
                    self, firsts, self._length_key, [pmt.from_long(batch.length)] * len(firsts)
                )
            if self._propagate:
                add_tags(
                    self,
                    firsts,
                    TAPS,
                    taps_values(equaliser.channel * phasors(turns * batch.length)),
                )
        if first < count:
            equaliser.process(rows[:, first:], equalised[:, first:])
        if not is_run:
            out[0][at] = equalised.reshape(-1, size)
        if len(out) > 1:
            out[1][items] = equaliser.noise[:, None]
        batch.done += count
