"""Random multipath channels, as paths and as OFDM frequency responses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, Seed, phasors
from neuralphy.channels.fading import Fading
from neuralphy.channels.profiles import PROFILES
from neuralphy.errors import InputError, finite, one_of, positive

_SPREAD_NODES = 400


@dataclass(frozen=True)
class Paths:
    """Channels as sums of delayed copies. Both arrays are (channels, paths)."""

    gains: Array
    delays: Array
    """In samples."""

    def responses(self, fft_len: int) -> Array:
        """H[k] = sum of gain exp(-2 pi j k delay / fft_len): complex64 (channels, fft_len).

        The order is centred: column = k + fft_len // 2.
        """
        # With k = coarse + fine, a path takes 2 sqrt(fft_len) exponentials and not fft_len.
        step = math.isqrt(fft_len)
        coarse, fine = np.arange(0, fft_len, step) - fft_len // 2, np.arange(step)
        left = self.gains[:, None, :].astype(np.complex64) * ramps(
            self.delays[:, None, :], coarse[:, None], fft_len
        )
        product = left @ ramps(self.delays[:, :, None], fine, fft_len)
        return product.reshape(len(product), len(coarse) * step)[:, :fft_len]


def ramps(delays: Array, carriers: Array, fft_len: int) -> Array:
    """The response of a pure delay, exp(-2 pi j carrier delay / fft_len), broadcast: complex64."""
    return phasors(delays * (carriers / -fft_len))


@dataclass(frozen=True)
class Multipath:
    """An ensemble of fading channels of unit mean power. The defaults are ensemble E.

    Each channel takes one of `profiles`; if that is scalable, an RMS delay spread log-uniform
    over `spread_ns`; and a further delay uniform over `offset`, in samples.

    >>> Multipath(["EPA"], sample_rate=30.72e6).responses(2048, count=10, seed=0).shape
    (10, 2048)
    """

    profiles: Sequence[str] = ("TDL-A", "TDL-B", "TDL-C")
    sample_rate: float = 20e6
    spread_ns: tuple[float, float] = (20.0, 150.0)
    offset: tuple[float, float] = (0.0, 4.0)

    def __post_init__(self) -> None:
        names = [self.profiles] if isinstance(self.profiles, str) else self.profiles
        if not names:
            raise InputError(f"give at least one delay profile of {', '.join(PROFILES)}")
        checked = tuple(one_of("a delay profile", name.upper(), PROFILES) for name in names)
        object.__setattr__(self, "profiles", checked)
        positive("the sample rate", self.sample_rate)
        positive("the delay spread", self.spread_ns[0])
        for name, (low, high) in ("delay spread", self.spread_ns), ("offset", self.offset):
            if finite(f"the {name}", low) > finite(f"the {name}", high):
                raise InputError(f"the {name} must go from low to high, not {low:g} to {high:g}")

    def paths(self, count: int, seed: Seed = 0) -> Paths:
        rng = np.random.default_rng(seed)
        choice = rng.integers(len(self.profiles), size=count)
        delays, powers = self._taps(choice, rng.random(count))
        fading = rng.standard_normal((*powers.shape, 2)).view(complex)[..., 0] / np.sqrt(2)
        steady = np.array([PROFILES[name].line_of_sight for name in self.profiles])[choice]
        fading[steady, 0] /= np.abs(fading[steady, 0])
        return Paths(fading * np.sqrt(powers), delays + rng.uniform(*self.offset, (count, 1)))

    def responses(self, fft_len: int, count: int, seed: Seed = 0) -> Array:
        """Complex64 (count, fft_len), in centred order."""
        return self.paths(count, seed).responses(fft_len)

    def fading(self, seed: Seed = 0, doppler: float = 0.0) -> Fading:
        """One profile, spread and offset of the ensemble, as a channel for time samples.

        An offset below zero counts from the lowest, since no path can come early.
        """
        rng = np.random.default_rng(seed)
        profile = self.profiles[int(rng.integers(len(self.profiles)))]
        low, high = self.spread_ns
        spread = low * (high / low) ** rng.random() * 1e-9 * self.sample_rate
        delay = rng.uniform(*self.offset) - min(self.offset[0], 0)
        if PROFILES[profile].scalable:
            return Fading(profile, spread, doppler, delay)
        return Fading(profile, None, doppler, delay, self.sample_rate)

    def correlation(self, fft_len: int) -> Array:
        """E[H[k + m] conj(H[k])] for m = 0 ... fft_len - 1: the true covariance's first column."""
        quantiles = (np.arange(_SPREAD_NODES) + 0.5) / _SPREAD_NODES
        kinds = np.arange(len(self.profiles))
        delays, powers = self._taps(kinds.repeat(_SPREAD_NODES), np.tile(quantiles, len(kinds)))
        lags = Paths(powers, 2 * delays).responses(2 * fft_len)[:, fft_len:]
        return lags.mean(axis=0, dtype=complex) * uniform_correlation(*self.offset, fft_len)

    def _taps(self, choice: Array, quantiles: Array) -> tuple[Array, Array]:
        """Delays in samples, and powers, for each choice of profile and quantile of the spread."""
        low, high = self.spread_ns
        spreads = low * (high / low) ** quantiles
        profiles = [PROFILES[name] for name in self.profiles]
        delays, powers = np.zeros((2, len(choice), max(len(p.delays) for p in profiles)))
        for index, profile in enumerate(profiles):
            rows, taps = choice == index, len(profile.delays)
            unit = spreads[rows, None] if profile.scalable else 1.0
            delays[rows, :taps] = unit * np.array(profile.delays) * 1e-9 * self.sample_rate
            powers[rows, :taps] = 10 ** (np.array(profile.powers_db) / 10)
        return delays, powers / powers.sum(axis=1, keepdims=True)


def uniform_correlation(first: float, last: float, fft_len: int) -> Array:
    """`Multipath.correlation` for power spread evenly over delays of `first` to `last` samples."""
    lags = np.arange(fft_len) / fft_len
    return np.sinc(lags * (last - first)) * np.exp(-1j * np.pi * lags * (first + last))


ENSEMBLE_E = Multipath()
"""TDL-A, B or C at 20 MHz, spread over 20 to 150 ns, and 0 to 4 samples late."""
