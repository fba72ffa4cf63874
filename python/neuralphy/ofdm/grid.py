"""Which carriers of an OFDM symbol hold pilots, and which are to be estimated."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer

MAX_FFT_LEN = 8192
_RANGE = re.compile(r"([+-]?\d+)(?:\.\.([+-]?\d+)(?:/([1-9]\d*))?)?")


@dataclass(frozen=True, init=False)
class Grid:
    """Pilots and carriers, as signed carrier numbers: array index = carrier + fft_len // 2.

    Each is a list of numbers, or text such as "-26..-1,1..26" or "-32..28/4" (every fourth).
    The pilots are always among the carriers; without `carriers` they are all of them.

    >>> print(Grid(64, range(-32, 32, 4), "-32..31"))
    FFT 64, pilots -32..28/4, carriers -32..31
    """

    fft_len: int
    pilots: tuple[int, ...]
    carriers: tuple[int, ...]

    def __init__(
        self, fft_len: int, pilots: Iterable[int] | str, carriers: Iterable[int] | str = ()
    ) -> None:
        fft_len = integer("the FFT size", fft_len, 4, MAX_FFT_LEN)
        known = _numbers("pilot", pilots, fft_len)
        if len(known) < 2:
            raise InputError(f"a channel estimator needs at least two pilots, not {len(known)}")
        wanted = known | _numbers("carrier", carriers, fft_len)
        vars(self).update(
            fft_len=fft_len, pilots=tuple(sorted(known)), carriers=tuple(sorted(wanted))
        )

    @cached_property
    def pilot_index(self) -> Array:
        return np.array(self.pilots) + self.fft_len // 2

    @cached_property
    def carrier_index(self) -> Array:
        return np.array(self.carriers) + self.fft_len // 2

    @cached_property
    def pilot_places(self) -> Array:
        """Where the pilots stand among the carriers."""
        return np.searchsorted(self.carriers, self.pilots)

    @cached_property
    def longest_delay(self) -> float:
        """The latest path, in samples, that the pilots tell safely from an early one."""
        return 0.6 * self.fft_len / float(np.median(np.diff(self.pilots)))

    def delay_window(self, cp_len: int | None = None) -> tuple[float, float]:
        """The delays to expect, in samples, when only the prefix (default fft_len / 4) is known.

        That is a quarter of a prefix early to a whole one late, or what the pilots can resolve.
        """
        prefix = self.fft_len / 4 if cp_len is None else integer("cp_len", cp_len, 0, self.fft_len)
        late = min(max(prefix, 1), self.longest_delay)
        return -late / 4, late

    def spread(self, on_carriers: Array) -> Array:
        """(frames, carriers) to (frames, fft_len), with zeros off the carriers."""
        if len(self.carriers) == self.fft_len:
            return on_carriers
        out = np.zeros((len(on_carriers), self.fft_len), on_carriers.dtype)
        out[:, self.carrier_index] = on_carriers
        return out

    def interpolate(self, at_pilots: Array) -> Array:
        """(frames, pilots) to (frames, carriers): linear, and level beyond the outer pilots."""
        if len(self.pilots) == len(self.carriers):
            return at_pilots
        below, share = self._neighbours
        return (
            at_pilots.take(below, axis=1) * (1 - share) + at_pilots.take(below + 1, axis=1) * share
        )

    @cached_property
    def _neighbours(self) -> tuple[Array, Array]:
        """The pilot below each carrier, and the share of the one above."""
        place = np.interp(self.carriers, self.pilots, np.arange(len(self.pilots)))
        below = np.minimum(place.astype(int), len(self.pilots) - 2)
        return below, (place - below).astype(np.float32)

    def interpolation(self) -> Array:
        """`interpolate` as a matrix: complex64 (pilots, carriers)."""
        return self.interpolate(np.eye(len(self.pilots), dtype=np.complex64))

    def serves(self, other: "Grid") -> bool:
        """Whether an estimator for this grid takes the pilots and gives the carriers of `other`."""
        same_input = (self.fft_len, self.pilots) == (other.fft_len, other.pilots)
        return same_input and set(other.carriers) <= set(self.carriers)

    def config(self) -> dict[str, Any]:
        """The arguments that build this grid, as plain values."""
        return {
            "fft_len": self.fft_len,
            "pilots": _text(self.pilots),
            "carriers": _text(self.carriers),
        }

    def __str__(self) -> str:
        return "FFT {fft_len}, pilots {pilots}, carriers {carriers}".format(**self.config())


def _numbers(name: str, given: Iterable[int] | str, fft_len: int) -> set[int]:
    low = -(fft_len // 2)

    def checked(number: object) -> int:
        return integer(f"with FFT size {fft_len}, a {name}", number, low, low + fft_len - 1)

    if not isinstance(given, str):
        return {checked(number) for number in given}
    numbers: set[int] = set()
    for piece in given.replace(",", " ").split():
        match = _RANGE.fullmatch(piece)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(
                f"cannot read the {name}s {piece!r}; write numbers and rising ranges, "
                "such as -26..-1,1..26 or -32..28/4 for every fourth"
            )
        first, last = checked(int(match[1])), checked(int(match[2] or match[1]))
        numbers.update(range(first, last + 1, int(match[3] or 1)))
    return numbers


def _text(numbers: tuple[int, ...]) -> str:
    """The shortest plain text for `_numbers`: each run of three or more becomes a range."""
    pieces, start = [], 0
    while start < len(numbers):
        steps = (b - a for a, b in itertools.pairwise(numbers[start:]))
        step, run = next(itertools.groupby(steps), (1, iter(())))
        end = start + sum(1 for _ in run)
        if end - start < 2:
            end = start
            pieces.append(str(numbers[start]))
        else:
            pieces.append(f"{numbers[start]}..{numbers[end]}" + (f"/{step}" if step > 1 else ""))
        start = end + 1
    return ",".join(pieces)


PREAMBLE_64 = Grid(64, "-26..-1,1..26")
"""The 52 carriers of 802.11a and of GNU Radio's default frame, all known."""
COMB16_64 = Grid(64, "-32..28/4", "-32..31")
"""Pilots on every fourth of 64 carriers."""
