"""Modems to and from `digital.constellation`."""

from typing import Any

import numpy as np
from gnuradio import digital

from neuralphy.arrays import to_samples
from neuralphy.modem import Constellation, Modem


class StockConstellation(digital.constellation_calcdist):
    """A modem's points, unscaled, for stock blocks. Our blocks use the `modem` that it carries."""

    def __init__(self, modem: Modem) -> None:
        # No symbol map: stock soft decoding would apply it and stock hard decoding would not.
        super().__init__(
            to_samples(modem.points).reshape(-1).tolist(),
            [],
            1,
            modem.samples_per_symbol,
            digital.constellation.NO_NORMALIZATION,
        )
        self.modem = modem

    def __repr__(self) -> str:
        return self.modem.name


def modem_of(constellation: Any) -> Modem:
    """A stock constellation's points, labelled in their order as the stock encoder does."""
    if isinstance(constellation, StockConstellation):
        return constellation.modem
    return Constellation(np.reshape(constellation.points(), (constellation.arity(), -1)))
