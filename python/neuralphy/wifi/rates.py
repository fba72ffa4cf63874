"""The eight data rates: their modems, codes and RATE fields."""

import itertools

import numpy as np

from neuralphy.link.codec import Mode
from neuralphy.modem import Constellation
from neuralphy.wifi.code import DataCode

# Mb/s in a 20 MHz channel: the bits of a carrier, the code's rate, and the RATE field from R1 on.
_TABLE = {
    6: (1, "1/2", 0b1101),
    9: (1, "3/4", 0b1111),
    12: (2, "1/2", 0b0101),
    18: (2, "3/4", 0b0111),
    24: (4, "1/2", 0b1001),
    36: (4, "3/4", 0b1011),
    48: (6, "2/3", 0b0001),
    54: (6, "3/4", 0b0011),
}
RATES = tuple(_TABLE)
"""In Mb/s, for a 20 MHz channel. A 10 or 5 MHz channel has a half or a quarter of each."""


def _modem(bits: int, name: str) -> Constellation:
    """The first half of a label's bits give I in Gray code, and the rest give Q."""
    count = 1 << max(bits // 2, 1)
    steps = np.arange(count)
    levels = np.empty(count)
    levels[steps ^ steps >> 1] = 2 * steps - (count - 1)
    points = np.array(list(itertools.product(levels, levels if bits > 1 else [0])))
    modem = Constellation(points / np.sqrt(np.mean(np.sum(points**2, axis=1))))
    modem.name = name
    return modem


_MODEMS = {
    bits: _modem(bits, name)
    for bits, name in {1: "bpsk", 2: "qpsk", 4: "qam-16", 6: "qam-64"}.items()
}
MODES = {
    rate: Mode(_MODEMS[bits], code, DataCode(code, bits))
    for rate, (bits, code, _) in _TABLE.items()
}
RATE_FIELDS = {MODES[rate]: field for rate, (_, _, field) in _TABLE.items()}


def rate_of(mode: Mode) -> int:
    """The rate of a frame's `mode`, in Mb/s for a 20 MHz channel."""
    return int(12 * mode.efficiency)
