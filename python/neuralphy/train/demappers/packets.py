"""Known symbols from packets that passed their CRC."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from neuralphy.arrays import Array

if TYPE_CHECKING:
    from neuralphy.link import Packet

# Equalising a faded carrier multiplies its noise, which would swamp the fit.
_MOST_NOISE = 4


def known_symbols(packets: Sequence["Packet"]) -> tuple[Array, Array, Array]:
    """Samples (n, samples a symbol), labels (n,) and n0 (n,), without those in deep fades.

    The packets come from a receiver with `keep_symbols`.
    """
    samples, labels, n0 = (
        np.concatenate([getattr(packet, name) for packet in packets])
        for name in ("symbols", "labels", "noise")
    )
    clear = n0 <= _MOST_NOISE * np.median(n0)
    return samples.reshape(len(labels), -1)[clear], labels[clear], n0[clear]
