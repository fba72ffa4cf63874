"""A demapper block that learns from pilots while it runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, Seed
from neuralphy.blocks.adaptation import BACKLOG, Adaptation
from neuralphy.blocks.symbol_block import LENGTH_KEYS, SymbolBlock
from neuralphy.errors import InputError, integer
from neuralphy.files import PathLike
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Modem


class adaptive_demapper(SymbolBlock):
    """Complex samples in; LLRs out, or with `soft=False` one label a byte. Pilots come out too.

    `pilots` are the labels of the first symbols of each frame. A frame starts at each length tag,
    and every `period` symbols after that tag or the start of the stream; 0 means at tags alone.
    Other known symbols come to the port "known", as PDUs of samples with "labels" in their
    metadata. The learned modem is saved at `save_path` on a "save" message, and at the stop.
    """

    def __init__(
        self,
        modem: ModelLike,
        pilots: ArrayLike = (),
        period: int = 0,
        soft: bool = True,
        method: str = "gaussian",
        save_path: PathLike | None = None,
        force: bool = False,
        seed: Seed = 0,
        length_tag_key: str | Sequence[str] = LENGTH_KEYS,
    ) -> None:
        self._soft, self._pilots = soft, np.array(pilots).reshape(-1)
        self._period = integer("period", period, 0, 1 << 40)
        if 0 < self._period < len(self._pilots):
            raise InputError(f"{len(self._pilots)} pilots do not fit in a period of {period}")
        out_type = np.float32 if soft else np.uint8
        super().__init__(
            "neuralphy_adaptive_demapper", np.complex64, out_type, modem, length_tag_key
        )
        self.adaptation = Adaptation(self, self.modem, method, save_path, force, seed)
        self.listen("known", self._take_known)

    def save(self) -> Path:
        """Write the learned modem now, and return where."""
        return self.adaptation.saver.save()

    def held_out_gmi(self) -> float:
        """The bits a symbol that the model in use carried when it was adopted; 0 before any was."""
        learned = self.adaptation.demapper.learned
        return learned.quality.get("held_out_gmi", 0.0) if learned else 0.0

    def begin_stream(self) -> None:
        # The first symbol of the current frame, counted from the next symbol in.
        self._frame = 0 if self._period else -len(self._pilots)

    def start(self) -> bool:
        self.adaptation.start()
        return super().start()

    def stop(self) -> bool:
        self.adaptation.stop()
        return super().stop()

    def items_per_symbol(self, modem: Modem) -> tuple[int, int]:
        return modem.samples_per_symbol, modem.bits_per_symbol if self._soft else 1

    def set_modem(self, modem: ModelLike) -> None:
        """Begin again from another modem. Safe while running."""
        resolved = resolve(modem, "modem")
        resolved.checked_labels(self._pilots)
        super().set_modem(resolved)

    def convert(self, modem: Modem, items: Array, out: Array) -> None:
        if modem is not self.adaptation.demapper.start:
            self.adaptation.restart(modem)
        symbols = items.reshape(-1, modem.samples_per_symbol)
        if len(self._pilots):
            places, labels = self._find_pilots(*symbols.shape)
            self.adaptation.offer(symbols.take(places, axis=0), labels)
        if self._soft:
            self.adaptation.demapper.llr(items, out=out.reshape(-1, modem.bits_per_symbol))
        else:
            out[:] = self.adaptation.demapper.decide(items)

    def _find_pilots(self, count: int, step: int) -> tuple[Array, Array]:
        """The places and labels of the latest pilots among `count` symbols of `step` samples."""
        read, frames = self.nitems_read(0), 2 + BACKLOG // len(self._pilots)
        tagged = sorted(
            (tag.offset - read) // step
            for key in self._length_keys
            for tag in self.get_tags_in_range(0, read, read + count * step, key)[-frames:]
        )
        starts = [self._frame, *tagged]
        if self._period:
            runs = zip(starts, [*tagged, count], strict=True)
            starts = [x for run in runs for x in range(*run, self._period)[-frames:]]
        edges = np.array([*starts[-frames:], count])
        self._frame = starts[-1] - count
        places = edges[:-1, None] + np.arange(len(self._pilots))
        inside = (places >= 0) & (places < edges[1:, None])
        labels = np.broadcast_to(self._pilots, places.shape)
        return places[inside][-BACKLOG:], labels[inside][-BACKLOG:]

    def _take_known(self, message: Any) -> None:
        is_pdu = pmt.is_pair(message) and pmt.is_c32vector(pmt.cdr(message))
        meta = pmt.to_python(pmt.car(message)) if is_pdu else None
        if not isinstance(meta, dict) or "labels" not in meta:
            raise InputError('expected a PDU of complex samples with "labels" in its metadata')
        modem = self.adaptation.demapper.start
        samples = np.array(pmt.c32vector_elements(pmt.cdr(message)), np.complex64)
        labels = modem.checked_labels(meta["labels"]).reshape(-1)
        if len(samples) != len(labels) * modem.samples_per_symbol:
            raise InputError(f"there are {len(labels)} labels for {len(samples)} samples")
        self.adaptation.offer(samples.reshape(-1, modem.samples_per_symbol), labels)
