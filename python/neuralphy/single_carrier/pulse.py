"""The root-raised-cosine pulse, which turns symbols into samples and back."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array
from neuralphy.errors import InputError, finite, integer

MAX_SAMPLES_PER_SYMBOL = 64
MIN_ROLLOFF = 0.05

_BLOCK = 16  # Symbols that one row of a matrix product makes.


@dataclass(frozen=True)
class Pulse:
    """A root-raised-cosine pulse, cut off `span` symbols either side of its peak.

    >>> pulse = Pulse(samples_per_symbol=4, rolloff=0.25)
    >>> symbols = np.array([1, -1j, -1], np.complex64)
    >>> pulse.shape(symbols).shape, pulse.delay
    ((76,), 32)
    >>> bool(np.allclose(pulse.matched(pulse.shape(symbols)), symbols, atol=0.01))
    True
    """

    samples_per_symbol: int = 4
    rolloff: float = 0.25

    def __post_init__(self) -> None:
        rate = integer("samples_per_symbol", self.samples_per_symbol, 2, MAX_SAMPLES_PER_SYMBOL)
        rolloff = finite("rolloff", self.rolloff)
        if not MIN_ROLLOFF <= rolloff <= 1:
            raise InputError(f"rolloff must be from {MIN_ROLLOFF} to 1, not {rolloff:g}")
        object.__setattr__(self, "samples_per_symbol", rate)
        object.__setattr__(self, "rolloff", rolloff)

    @property
    def span(self) -> int:
        """A smaller roll-off rings for longer."""
        return max(math.ceil(2 / self.rolloff), 6)

    @property
    def delay(self) -> int:
        """The sample of a burst at which its first symbol peaks."""
        return self.span * self.samples_per_symbol

    @property
    def band_edge(self) -> float:
        """The highest frequency, in cycles a sample."""
        return (1 + self.rolloff) / (2 * self.samples_per_symbol)

    @functools.cached_property
    def taps(self) -> Array:
        """float32 (2 * delay + 1,). Symbols of unit power give samples of unit power."""
        rate = self.samples_per_symbol
        taps = self.at(np.arange(-self.delay, self.delay + 1) / rate)
        return (taps * np.sqrt(rate / np.sum(taps**2))).astype(np.float32)

    def at(self, time: Array) -> Array:
        """The uncut pulse of unit energy, at times in symbols from its peak.

        This is the spectrum's flat part and its two cosine flanks, each transformed by itself,
        which unlike the usual quotient has no 0/0.
        """
        beta = self.rolloff
        flanks = sum(
            np.sinc(beta * time + side / 4) * np.cos(np.pi * (time + side / 4)) for side in (-1, 1)
        )
        return (1 - beta) * np.sinc((1 - beta) * time) + beta * flanks

    def length(self, symbols: Any) -> Any:
        """The samples of a burst of so many symbols, with both tails. Takes an array too."""
        return (symbols + 2 * self.span) * self.samples_per_symbol

    def shape(self, symbols: Array) -> Array:
        """Symbols (..., n) to complex64 samples (..., length(n)): x[t] = Σ s[k]·taps[t - k·sps]."""
        *frames, count = symbols.shape
        memory = 2 * self.span
        blocks = -(-(count + memory) // _BLOCK)
        padded = np.zeros((*frames, blocks * _BLOCK + memory), np.complex64)
        padded[..., memory : memory + count] = symbols
        rows = sliding_window_view(padded, _BLOCK + memory, -1)[..., ::_BLOCK, :]
        samples = rows.reshape(-1, _BLOCK + memory) @ self._toeplitz
        return samples.reshape(*frames, -1)[..., : self.length(count)]

    def matched(self, samples: Array) -> Array:
        """Aligned samples (..., length(n)) through the matched filter, to symbols (..., n)."""
        rate = self.samples_per_symbol
        rows = sliding_window_view(samples[..., : 1 - rate], len(self.taps), -1)
        return rows[..., ::rate, :] @ (self.taps / np.float32(rate))

    @functools.cached_property
    def _toeplitz(self) -> Array:
        """The convolution as a matrix, since BLAS is several times quicker than any filter."""
        rate, memory = self.samples_per_symbol, 2 * self.span
        lags = np.arange(_BLOCK * rate) - rate * np.arange(-memory, _BLOCK)[:, None]
        inside = (lags >= 0) & (lags < len(self.taps))
        return np.where(inside, self.taps.take(lags, mode="clip"), 0).astype(np.complex64)
