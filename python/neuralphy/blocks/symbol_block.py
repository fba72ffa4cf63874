"""The ports and tags that the mapper and the demappers share."""

import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blocks.messages import model_from_message
from neuralphy.errors import InputError
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Modem
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block

MAX_LABELS = 256
LENGTH_KEYS = ("packet_len", "packet_length")
"""The defaults of GRC's stock blocks, and of the OFDM blocks in Python."""
_BUFFER_ITEMS = 1 << 18
_MANY_TAGS = 64
_integer = functools.lru_cache(maxsize=1 << 12)(pmt.from_long)
_END_OF_BURST = pmt.intern("tx_eob")


class SymbolBlock(Block):
    """Turns each symbol's input items into its output items, for a modem that may change.

    A tag moves to the first output item of its symbol, and `tx_eob` to the last. The values of
    length tags are rescaled. A modem that changes the rate waits for the current packet to end.
    """

    def __init__(
        self,
        name: str,
        in_type: type,
        out_type: type,
        modem: ModelLike,
        length_tag_key: str | Sequence[str],
    ) -> None:
        super().__init__(
            name, [in_type], [out_type], input_items=_BUFFER_ITEMS, output_items=_BUFFER_ITEMS
        )
        keys = [length_tag_key] if isinstance(length_tag_key, str) else length_tag_key
        self._length_keys = {pmt.intern(key) for key in keys if key}
        self._packet_end = 0
        # What is left of a symbol that did not fit in the output buffer.
        self._remainder = Outbox(self)
        self.set_modem(modem)
        self._active = self.modem
        self.listen("modem", lambda message: self.set_modem(model_from_message(message, "modem")))

    def set_modem(self, modem: ModelLike) -> None:
        """Change to another modem: an object, a name or a path. Safe while running."""
        resolved: Modem = resolve(modem, "modem")
        if resolved.m > MAX_LABELS:
            raise InputError(
                f"labels are one a byte, so M is at most {MAX_LABELS} in a flowgraph; "
                f"{resolved.name} has M = {resolved.m}"
            )
        self.items_per_symbol(resolved)
        self.modem = resolved

    def items_per_symbol(self, modem: Modem) -> tuple[int, int]:
        """How many items one symbol takes at the input, and gives at the output."""
        raise NotImplementedError

    def convert(self, modem: Modem, items: Array, out: Array) -> None:
        """Fill `out` from `items`. Both hold the same whole number of symbols."""
        raise NotImplementedError

    def start(self) -> bool:
        self._packet_end, self._has_many_tags = 0, False
        self._tag_mover = ThreadPoolExecutor(1, "neuralphy-tags")
        return super().start()

    def stop(self) -> bool:
        self._tag_mover.shutdown()
        return super().stop()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        self._adopt_modem()
        return [0 if self._remainder.size else self.items_per_symbol(self._active)[0]]

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        items, out = inputs[0], outputs[0]
        if not self._remainder.size:
            taken, given = self.items_per_symbol(self._active)
            count = min(len(items) // taken, max(1, len(out) // given))
            if self.modem is not self._active and self._items_left_in_packet() >= taken:
                count = min(count, self._items_left_in_packet() // taken)
            fits = count * given <= len(out)
            target = out[: count * given] if fits else np.empty(given, out.dtype)
            carry_tags: Callable[[], None] = functools.partial(
                self._carry_tags, count * taken, taken, given
            )
            # Demapping releases the interpreter, so another core can move the tags meanwhile.
            if self._has_many_tags:
                carry_tags = self._tag_mover.submit(carry_tags).result
            self.convert(self._active, items[: count * taken], target)
            carry_tags()
            self.consume_each(count * taken)
            if fits:
                return count * given
            self._remainder.add(target)
        return self._remainder.drain(out)

    def _items_left_in_packet(self) -> int:
        return self._packet_end - self.nitems_read(0)

    def _adopt_modem(self) -> None:
        wanted = self.modem
        if wanted is not self._active:
            rate = self.items_per_symbol(self._active)
            if rate == self.items_per_symbol(wanted) or self._items_left_in_packet() < rate[0]:
                self._active = wanted

    def _carry_tags(self, span: int, taken: int, given: int) -> None:
        read, written = self.nitems_read(0), self.nitems_written(0)
        # Tags that stay where they are can be left to the scheduler, which is far quicker.
        unmoved = taken == given == 1 and read == written
        self.set_tag_propagation_policy(gr.TPP_ALL_TO_ALL if unmoved else gr.TPP_DONT)
        if unmoved:
            self._has_many_tags = False
            self._note_last_packet(read, read + span)
            return
        tags = self.gateway.get_tags_in_range(0, read, read + span)
        self._has_many_tags = len(tags) > _MANY_TAGS
        if not tags:
            return
        # Short packets spend most of their time here, so the arithmetic is done on arrays.
        offsets, keys = np.array([tag.offset for tag in tags]) - read, [tag.key for tag in tags]
        positions = written + offsets // taken * given
        # Symbols are interned, and pybind11 keeps one Python object for each.
        if _END_OF_BURST in set(keys):
            positions[[key is _END_OF_BURST for key in keys]] += given - 1
        self._rescale_lengths(
            tags, [key in self._length_keys for key in keys], offsets, taken, given
        )
        add_tag = self.gateway.detail().add_item_tag
        for tag, position in zip(tags, positions.tolist(), strict=True):
            tag.offset = position
            add_tag(0, tag)

    def _rescale_lengths(
        self, tags: list[Any], chosen: list[bool], offsets: Array, taken: int, given: int
    ) -> None:
        tags, starts = list(itertools.compress(tags, chosen)), offsets[chosen]
        try:
            lengths = [pmt.to_long(tag.value) for tag in tags]
        except ValueError:
            found = [_length(tag.value) for tag in tags]
            tags = [tag for tag, length in zip(tags, found, strict=True) if length is not None]
            starts = starts[[length is not None for length in found]]
            lengths = [length for length in found if length is not None]
        if tags:
            ends = starts + lengths
            self._packet_end = self.nitems_read(0) + int(ends[-1])
            rescaled = (ends // taken - starts // taken) * given
            for tag, value in zip(tags, map(_integer, rescaled.tolist()), strict=True):
                tag.value = value

    def _note_last_packet(self, start: int, end: int) -> None:
        for key in self._length_keys:
            # Fetching every tag of a stream of short packets would cost more than the mapping.
            tags = self.get_tags_in_range(0, max(start, end - 1024), end, key)
            for tag in (tags or self.get_tags_in_range(0, start, end, key))[-1:]:
                self._packet_end = tag.offset + (_length(tag.value) or 0)


def _length(value: Any) -> int | None:
    if pmt.is_integer(value):
        return pmt.to_long(value)
    return pmt.to_uint64(value) if pmt.is_uint64(value) else None
