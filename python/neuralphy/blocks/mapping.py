"""Labels to samples and back, for any modem."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.blocks.symbol_block import LENGTH_KEYS, SymbolBlock
from neuralphy.errors import positive
from neuralphy.models import ModelLike
from neuralphy.modem import Modem


class mapper(SymbolBlock):
    """One label a byte in; ceil(N/2) complex samples a symbol out.

    A label of M or more is logged and ends the flowgraph.
    """

    def __init__(self, modem: ModelLike, length_tag_key: str | Sequence[str] = LENGTH_KEYS) -> None:
        super().__init__("neuralphy_mapper", np.uint8, np.complex64, modem, length_tag_key)

    def items_per_symbol(self, modem: Modem) -> tuple[int, int]:
        return 1, modem.samples_per_symbol

    def convert(self, modem: Modem, items: Array, out: Array) -> None:
        modem.modulate(items, out)


class demapper(SymbolBlock):
    """Complex samples in; the most likely label of each symbol out, one a byte."""

    def __init__(self, modem: ModelLike, length_tag_key: str | Sequence[str] = LENGTH_KEYS) -> None:
        super().__init__("neuralphy_demapper", np.complex64, np.uint8, modem, length_tag_key)

    def items_per_symbol(self, modem: Modem) -> tuple[int, int]:
        return modem.samples_per_symbol, 1

    def convert(self, modem: Modem, items: Array, out: Array) -> None:
        out[:] = modem.decide(items)


class soft_demapper(SymbolBlock):
    """Complex samples in; ln(P(1)/P(0)) of each bit out, most significant first.

    `n0` is the noise power a complex sample.
    """

    def __init__(
        self, modem: ModelLike, n0: float, length_tag_key: str | Sequence[str] = LENGTH_KEYS
    ) -> None:
        super().__init__("neuralphy_soft_demapper", np.complex64, np.float32, modem, length_tag_key)
        self.set_n0(n0)

    def set_n0(self, n0: float) -> None:
        """Change the noise power. Safe while running."""
        self.n0 = positive("n0", n0)

    def items_per_symbol(self, modem: Modem) -> tuple[int, int]:
        return modem.samples_per_symbol, modem.bits_per_symbol

    def convert(self, modem: Modem, items: Array, out: Array) -> None:
        modem.llr(items, self.n0, out.reshape(-1, modem.bits_per_symbol))
