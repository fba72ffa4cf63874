"""Gray-labelled PSK and QAM, at unit mean energy."""

import re

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import integer
from neuralphy.modem.base import MAX_POINTS, bits_for
from neuralphy.modem.constellation import Constellation

COMMON_NAMES = ("bpsk", "qpsk", "8psk", "qam-16", "qam-64", "qam-256")
_ALIASES = {"bpsk": "2psk", "qpsk": "4psk"}
_NAME = re.compile(r"(psk|qam)[-_ ]?(\d{1,9})|(\d{1,9})[-_ ]?(psk|qam)")


def psk(m: int) -> Constellation:
    """Gray M-PSK. BPSK sends bit 0 as -1; QPSK is 4-QAM."""
    m = integer("M", m, 2, MAX_POINTS)
    if m <= 4:
        return _named(qam(m).points, "bpsk" if m == 2 else "qpsk")
    return _named(np.exp(2j * np.pi * _gray_positions(bits_for(m)) / m), f"{m}psk")


def qam(m: int) -> Constellation:
    """Gray M-QAM: the high bits choose I and the low bits Q. An odd count makes a 2:1 rectangle."""
    bits = bits_for(integer("M", m, 2, MAX_POINTS))
    i, q = (2 * _gray_positions(k) - (2**k - 1) for k in (bits - bits // 2, bits // 2))
    points = (i[:, None] + 1j * q).reshape(-1)
    return _named(points / np.sqrt(np.mean(np.abs(points) ** 2)), f"qam-{m}")


def by_name(name: str) -> Constellation | None:
    """The constellation for a name such as "qpsk", "8psk", "qam-16" or "16qam", if it is one."""
    match = _NAME.fullmatch(_ALIASES.get(name, name))
    if not match:
        return None
    family = psk if (match[1] or match[4]) == "psk" else qam
    return family(int(match[2] or match[3]))


def _gray_positions(bits: int) -> Array:
    """For each label, its place in the Gray sequence."""
    places = np.arange(2**bits)
    return np.argsort(places ^ (places >> 1))


def _named(points: Array, name: str) -> Constellation:
    constellation = Constellation(points)
    constellation.name = name
    return constellation
