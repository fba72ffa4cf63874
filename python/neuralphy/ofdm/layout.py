"""Where a frame's sync words, pilots and data lie, in the terms of `digital.ofdm_tx`."""

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer
from neuralphy.ofdm.grid import MAX_FFT_LEN

CarrierSets: TypeAlias = Sequence[Sequence[int]]
PilotSets: TypeAlias = Sequence[Sequence[complex]]


def _pilot_polarities() -> list[int]:
    """The 127 signs of 802.11a's pilots: x^7 + x^4 + 1 from all ones."""
    bits = [1] * 7
    for _ in range(127):
        bits.append(bits[-7] ^ bits[-4])
    return [1 - 2 * bit for bit in bits[7:]]


PILOT_CARRIERS = ((-21, -7, 7, 21),)
OCCUPIED_CARRIERS = (tuple(k for k in range(-26, 27) if k and k not in PILOT_CARRIERS[0]),)
PILOT_SYMBOLS = tuple((sign, sign, sign, -sign) for sign in _pilot_polarities())
_SYNC_SEED = 42


class Layout:
    """The carriers of a frame. Columns are in centred order: carrier + fft_len / 2.

    Symbols count from the first one after the sync words, and take the given sets in turn.
    """

    def __init__(
        self,
        fft_len: int,
        cp_len: int,
        occupied_carriers: CarrierSets,
        pilot_carriers: CarrierSets,
        pilot_symbols: PilotSets,
        sync_word1: ArrayLike | None,
        sync_word2: ArrayLike | None,
    ) -> None:
        self.fft_len = integer("fft_len", fft_len, 16, MAX_FFT_LEN)
        if self.fft_len % 2:
            raise InputError(f"fft_len must be even, not {fft_len}")
        self.cp_len = integer("cp_len", cp_len, 1, self.fft_len)
        self.symbol_len = self.fft_len + self.cp_len
        self.carriers = np.arange(self.fft_len) - self.fft_len // 2

        data = carrier_columns("occupied_carriers", occupied_carriers, self.fft_len)
        pilots = carrier_columns("pilot_carriers", pilot_carriers, self.fft_len)
        if not all(map(len, data)):
            raise InputError("every set of occupied_carriers needs at least one carrier")
        for symbol in range(math.lcm(len(data), len(pilots))):
            both = np.intersect1d(data[symbol % len(data)], pilots[symbol % len(pilots)])
            if len(both):
                raise InputError(f"carrier {self.carriers[both[0]]} is both occupied and a pilot")
        self.used = np.unique(np.concatenate(data + pilots))
        self.pilot_columns = np.unique(np.concatenate(pilots))
        self.first_set_size = len(data[0])
        self._set_ends = np.cumsum([0, *map(len, data)])
        self._cycle = np.concatenate([row * self.fft_len + set_ for row, set_ in enumerate(data)])
        self._pilot_rows = pilot_cycle(pilots, pilot_symbols, self.fft_len)
        self.sync_words = self._sync_words(np.union1d(data[0], pilots[0]), sync_word1, sync_word2)

    def cells_in(self, symbols: Any) -> Any:
        """How many data cells the first `symbols` symbols hold. Takes arrays too."""
        cycles, rest = np.divmod(symbols, len(self._set_ends) - 1)
        return cycles * len(self._cycle) + self._set_ends[rest]

    def symbols_for(self, cells: Any) -> Any:
        """How many symbols `cells` data cells take. Takes arrays too."""
        cycles, rest = np.divmod(cells, len(self._cycle))
        return cycles * (len(self._set_ends) - 1) + np.searchsorted(self._set_ends, rest)

    def cells(self, symbols: int) -> Array:
        """Where the data go, in order, as flat indices of a (symbols, fft_len) array."""
        starts = np.arange(0, symbols, len(self._set_ends) - 1) * self.fft_len
        return (starts[:, None] + self._cycle).reshape(-1)[: self.cells_in(symbols)]

    def pilots(self, symbols: int) -> Array:
        """Complex64 (symbols, fft_len), zero off the pilots."""
        return self._pilot_rows.take(np.arange(symbols), axis=0, mode="wrap")

    def has_cells_of(self, other: "Layout") -> bool:
        """Whether the data and pilots are the same, whatever the prefix and the sync words."""
        return np.array_equal(self._cycle, other._cycle) and np.array_equal(
            self._pilot_rows, other._pilot_rows
        )

    def _sync_words(self, active: Array, word1: ArrayLike | None, word2: ArrayLike | None) -> Array:
        # Stock draws one sign for each of these carriers in FFT order, from NumPy's old generator.
        bins = np.sort((active + self.fft_len // 2) % self.fft_len)

        def drawn(where: Array, size: float) -> Array:
            word = np.zeros(self.fft_len)
            word[where] = size * (
                1 - 2 * np.random.RandomState(_SYNC_SEED).randint(2, size=len(where))
            )
            word[0] = 0
            return np.fft.fftshift(word)

        first = (
            drawn(bins[bins % 2 == 1], 2**0.5) if word1 is None else _finite("sync_word1", word1)
        )
        second = drawn(bins, 1) if word2 is None else _finite("sync_word2", word2)
        words = [first, second] if len(second) else [first]
        for number, word in enumerate(words, 1):
            if len(word) != self.fft_len or np.count_nonzero(word) < 2:
                raise InputError(
                    f"sync_word{number} must have fft_len = {self.fft_len} values, two or more of "
                    f"them not zero; it has {len(word)}, and {np.count_nonzero(word)}"
                )
        if first[::2].any() and first[1::2].any():
            raise InputError("sync_word1 must be zero on every second carrier")
        return np.array(words, np.complex64)


@functools.cache
def default_layout() -> Layout:
    """That of `digital.ofdm_tx`, whose carriers and pilots are those of 802.11a."""
    return Layout(64, 16, OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS, None, None)


def carrier_columns(name: str, sets: CarrierSets, fft_len: int) -> list[Array]:
    """The centred columns of each set of carriers."""
    half = fft_len // 2
    columns = []
    for carriers in _sets(name, sets):
        numbers = [integer(f"each of {name}", k, -fft_len, fft_len) for k in carriers]
        columns.append((np.array(numbers, np.intp) + half) % fft_len)
        if len(np.unique(columns[-1])) < len(numbers):
            raise InputError(f"with fft_len {fft_len}, {name} names a carrier twice")
    return columns


def pilot_cycle(pilots: list[Array], pilot_symbols: PilotSets, fft_len: int) -> Array:
    """Complex64 (symbols, fft_len), until the sets of columns and of values both repeat."""
    values = [_finite("pilot_symbols", set_) for set_ in _sets("pilot_symbols", pilot_symbols)]
    rows = np.zeros((math.lcm(len(pilots), len(values)), fft_len), np.complex64)
    for symbol, row in enumerate(rows):
        columns, value = pilots[symbol % len(pilots)], values[symbol % len(values)]
        if len(columns) != len(value):
            raise InputError(
                f"symbol {symbol} has {len(columns)} pilot_carriers, but {len(value)} pilot_symbols"
            )
        row[columns] = value
    return rows


def _sets(name: str, sets: Any) -> list[list[Any]]:
    try:
        rows = [list(row) for row in sets]
    except TypeError:
        rows = []
    if not rows:
        raise InputError(f"{name} must be a list of lists, such as ((1, 2, 3),), or ((),) for none")
    return rows


def _finite(name: str, values: Any) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iufc" or not np.isfinite(array).all():
        raise InputError(f"{name} must hold finite numbers")
    return array
