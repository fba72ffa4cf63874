"""What every modem offers, and the checks on what it is given."""

import inspect
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, to_coordinates, to_samples
from neuralphy.errors import InputError
from neuralphy.models import Model
from neuralphy.modem.soft_symbols import moments

MAX_POINTS = 1 << 16
MAX_DIMENSIONS = 256
_PIECE = 1 << 16


def bits_for(m: int) -> int:
    """The bits that label `m` points."""
    if m & (m - 1):
        raise InputError(f"M = {m} is not a power of two, so its symbols do not carry whole bits")
    return m.bit_length() - 1


class Modem(Model):
    """M points in N real dimensions, and a decoder for them.

    `points` is real (M, N), exactly as given. The row index is the bit label, most significant
    bit first. A subclass defines the decoder, as `_decide` and `_llr`.
    Two labels may share a point; `decide` then gives the lower.
    """

    for_carriers = True
    """False if our training fitted the decoder to a channel other than an equalised OFDM carrier.

    The OFDM receiver then decides by distance, and says so.
    """

    def __init__(self, points: ArrayLike) -> None:
        super().__init__()
        self.points = _checked_points(points)
        self.m: int = self.points.shape[0]
        self.n: int = self.points.shape[1]
        self.samples_per_symbol = (self.n + 1) // 2
        self._samples = to_samples(self.points).astype(np.complex64)
        self._takes_priors = "priors" in inspect.signature(self._llr).parameters

    @property
    def has_bits(self) -> bool:
        """Whether M is a power of two, as `bits_per_symbol` and `llr` need."""
        return self.m.bit_count() == 1

    @property
    def bits_per_symbol(self) -> int:
        return bits_for(self.m)

    @property
    def energy(self) -> float:
        """The mean energy of a symbol."""
        return float(np.mean(np.sum(self.points**2, axis=1)))

    def n0_at(self, snr_db: float) -> float:
        """The noise power a complex sample that gives `snr_db` in each used real dimension."""
        return 2 * self.energy / self.n * 10 ** (-snr_db / 10)

    def modulate(self, labels: ArrayLike, out: Array | None = None) -> Array:
        """Labels (n,) to complex64 samples (n * samples_per_symbol,), into `out` if given."""
        labels = self.checked_labels(labels).reshape(-1)
        if out is None:
            out = np.empty(len(labels) * self.samples_per_symbol, np.complex64)
        rows = out.reshape(-1, self.samples_per_symbol)
        # NumPy widens the labels to 64 bits first, so they go in pieces that stay in the cache.
        for start in range(0, len(labels), _PIECE):
            piece = slice(start, start + _PIECE)
            # Only a mode that cannot fail lets NumPy write straight into `out`.
            self._samples.take(labels[piece], 0, rows[piece], "wrap")
        return out

    def decide(self, y: ArrayLike) -> Array:
        """The most likely label of each symbol: (n,). A NaN or infinite symbol gives label 0.

        `y` is real (n, N), or complex samples as `modulate` gives them: (n,) for N = 2.
        """
        return self._decide(self.checked_symbols(y))

    def llr(
        self, y: ArrayLike, n0: ArrayLike, out: Array | None = None, priors: ArrayLike | None = None
    ) -> Array:
        """ln(P(1)/P(0)) for each bit, most significant first: float32 (n, bits).

        `n0` is the noise power a complex sample: one value, or one for each symbol.
        A NaN or infinite symbol gives zeros. `priors`, (n, bits), are LLRs from elsewhere, such as
        a decoder. The result is then extrinsic: it uses the priors of a symbol's other bits only.
        """
        symbols = self.checked_symbols(y)
        noise = np.array(n0, np.float64).reshape(-1)
        if len(noise) not in (1, len(symbols)):
            raise InputError(f"n0 has {len(noise)} values for {len(symbols)} symbols")
        usable = (noise > 0) & (noise < np.inf)
        if not usable.all():
            raise InputError(f"n0 must be finite and greater than zero, not {noise[~usable][0]:g}")
        if out is None:
            out = np.empty((len(symbols), self.bits_per_symbol), np.float32)
        known = None if priors is None else self._checked_llrs("priors", priors)
        if known is not None and len(known) != len(symbols):
            raise InputError(f"priors have {len(known)} rows for {len(symbols)} symbols")
        self._llr(symbols, noise, out, **({"priors": known} if self._takes_priors else {}))
        return out

    def soft_symbols(self, llrs: ArrayLike) -> tuple[Array, Array]:
        """The mean and the variance of each sent sample, given independent LLRs (n, bits).

        They are complex64 and float32, both (n * samples_per_symbol,). NaN counts as 0.

        >>> from neuralphy.modem import psk
        >>> psk(2).soft_symbols([[0.0], [99.0]])
        (array([0.+0.j, 1.+0.j], dtype=complex64), array([1., 0.], dtype=float32))
        """
        return moments(self._samples, self._checked_llrs("LLRs", llrs))

    @abstractmethod
    def _decide(self, y: Array) -> Array:
        """int32 labels for `y`, which is float32 or float64 (n, N) with contiguous rows."""

    @abstractmethod
    def _llr(self, y: Array, n0: Array, out: Array) -> None:
        """Fill `out`. `n0` is float64, (1,) or (n,).

        A decoder that can use priors adds the parameter `priors`: None, or float32 (n, bits).
        Without it the bits count as independent, and then priors change nothing.
        """

    def to_gnuradio(self) -> Any:
        """The points, unscaled, as a `digital.constellation` for stock blocks."""
        from neuralphy.modem.stock_constellation import StockConstellation

        return StockConstellation(self)

    def facts(self) -> dict[str, str]:
        from neuralphy.modem.metrics import geometry

        figures = {name: f"{value:.6g}" for name, value in geometry(self).items()}
        return {"points (M)": str(self.m), "real dimensions (N)": str(self.n)} | figures

    def checked_labels(self, labels: ArrayLike) -> Array:
        array = np.asarray(labels)
        if array.size == 0:
            return array.astype(np.intp)
        if array.dtype.kind not in "iu":
            raise InputError(f"labels must be integers, not {array.dtype}")
        lowest = 0 if array.dtype.kind == "u" else array.min()
        worst = lowest if lowest < 0 else array.max()
        if not 0 <= int(worst) < self.m:
            raise InputError(
                f"label {worst} is out of range: {self.name} has M = {self.m} points, "
                f"labelled 0 to {self.m - 1}"
            )
        return array

    def _checked_llrs(self, name: str, llrs: ArrayLike) -> Array:
        array = np.asarray(llrs)
        if array.dtype.kind not in "iuf" or array.shape[1:] != (self.bits_per_symbol,):
            raise InputError(
                f"{name} must be real numbers of the shape (n, {self.bits_per_symbol}), "
                f"not {array.dtype} of the shape {array.shape}"
            )
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(array, np.float32)

    def checked_symbols(self, y: ArrayLike) -> Array:
        """`y` as float32 or float64 (n, N) with contiguous rows, copied only if need be."""
        array = np.asarray(y)
        if array.dtype.kind not in "iufc":
            raise InputError(f"received symbols must be numbers, not {array.dtype}")
        if array.dtype.kind == "c":
            step = self.samples_per_symbol
            if array.shape[1:] not in ((), (step,)) or array.size % step:
                raise InputError(
                    f"complex samples of shape {array.shape} are not whole symbols of N = {self.n} "
                    f"dimensions, which take {step} a symbol"
                )
            array = to_coordinates(array, self.n)
        elif array.ndim == 1 and (self.n == 1 or array.size == 0):
            array = array.reshape(-1, self.n)
        elif array.shape[1:] != (self.n,):
            raise InputError(f"real symbols must have the shape (n, {self.n}), not {array.shape}")
        else:
            array = np.ascontiguousarray(array)
        if array.dtype not in (np.float32, np.float64) or min(array.strides) < 0:
            return array.astype(np.float64)
        return array


def _checked_points(points: ArrayLike) -> Array:
    try:
        array = np.asarray(points)
    except ValueError:
        raise InputError("every point must have the same number of coordinates") from None
    if array.dtype.kind not in "iufc" or array.ndim not in (1, 2) or array.size == 0:
        raise InputError("points must be numbers: a real array (M, N), or a complex one (M,)")
    array = array.reshape(len(array), -1)
    if array.dtype.kind == "c":
        array = to_coordinates(array, 2 * array.shape[1])
    array = np.array(array, np.float64, order="C")
    m, n = array.shape
    if not 2 <= m <= MAX_POINTS or n > MAX_DIMENSIONS:
        raise InputError(
            f"a modem has 2 to {MAX_POINTS:,} points in at most {MAX_DIMENSIONS} dimensions, "
            f"not M = {m} and N = {n}"
        )
    # Samples are complex64, so a larger coordinate would be infinite on the air.
    unusable = ~(np.abs(array) <= np.finfo(np.float32).max).all(axis=1)
    if unusable.any():
        raise InputError(f"point {unusable.argmax()} is NaN or infinite; points must be finite")
    if (array == array[0]).all():
        raise InputError(f"all {m} points are duplicates of one, so they carry nothing")
    array.flags.writeable = False
    return array
