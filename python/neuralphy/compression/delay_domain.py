"""The classical compressors, which send taps of the impulse response."""

from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ramps
from neuralphy.compression.base import Compressor
from neuralphy.compression.fitting import error_of
from neuralphy.compression.quantiser import Quantiser
from neuralphy.compression.subspace import Pose, Subspace, SubspaceCompressor
from neuralphy.errors import InputError
from neuralphy.models import Parts
from neuralphy.ofdm.grid import Grid

_SEARCH_RESPONSES = 2000


class TapsCompressor(Compressor):
    """Sends each response's strongest DFT taps: which of `delays` each is, and its rounded value.

    The taps are picked one by one from what the earlier ones leave, and their values are fitted
    together, so that empty guard carriers do not smear them.

    Tensors: `delays` in samples, and the quantiser's `widths` and `levels`. Config: `grid`.
    """

    kind = "compressor.taps"

    def __init__(self, grid: Grid, delays: Array, quantiser: Quantiser) -> None:
        self._count, place_bits = len(quantiser.widths) // 2, len(delays).bit_length() - 1
        if len(quantiser.widths) % 2 or np.shape(delays) != (1 << max(place_bits, 0),):
            raise InputError("each tap needs two numbers, and the delays must be a power of two")
        super().__init__(grid, [*[place_bits] * self._count, *quantiser.widths])
        self.delays, self.quantiser = np.array(delays, np.float32), quantiser
        self._atoms = _atoms(grid, self.delays)

    def encode(self, x: Array) -> Array:
        places, values = _strongest(x, self._atoms, self._count)
        return np.hstack([places, self.quantiser.encode(values)])

    def decode(self, fields: Array) -> Array:
        values = self.quantiser.decode(fields[:, self._count :]).view(np.complex64)
        return (values[:, None] @ self._atoms[fields[:, : self._count]])[:, 0]

    def parts(self) -> Parts:
        tensors = {"delays": self.delays} | self.quantiser.tensors()
        return tensors, {"grid": self.grid.config()}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "TapsCompressor":
        quantiser = Quantiser(tensors["widths"], tensors["levels"])
        return cls(Grid(**config["grid"]), tensors["delays"], quantiser)


class TruncationCompressor(SubspaceCompressor):
    """Sends the same DFT taps of every response, with no separate delay or phase.

    In place of codebooks it has a scalar quantiser's `widths` and `levels`.
    """

    kind = "compressor.truncation"

    @staticmethod
    def _quantiser(tensors: dict[str, Array]) -> Quantiser:
        return Quantiser(tensors["widths"], tensors["levels"])


def fit_taps(grid: Grid, x: Array, bits: int) -> TapsCompressor:
    """Tries each number of taps, and each number of delays to pick them from, for `x`."""
    sample, size = x[:_SEARCH_RESPONSES], grid.fft_len
    ranked = _delays_by_power(grid, x)

    def fit(rows: Array, place_bits: int, count: int) -> TapsCompressor:
        delays = ranked[: 1 << place_bits]
        _, values = _strongest(rows, _atoms(grid, delays), count)
        return TapsCompressor(grid, delays, Quantiser.fit(values, bits - count * place_bits))

    errors = {}
    for place_bits in range(size.bit_length()):
        for count in range(
            1, min(1 << place_bits, len(grid.carriers), bits // (place_bits + 2)) + 1
        ):
            errors[place_bits, count] = error_of(fit(sample, place_bits, count), sample)
            if errors[place_bits, count] > errors.get((place_bits, count - 1), np.inf):
                break
    return fit(x, *min(errors, key=errors.__getitem__))


def fit_truncation(grid: Grid, x: Array, bits: int) -> TruncationCompressor:
    """Keeps the taps with the most power in `x`, and shares the bits among them."""
    count = len(grid.carriers)
    taps = _atoms(grid, _delays_by_power(grid, x)[: min(count, bits)])
    # Without the guard carriers the taps are not orthogonal, so each codes what it adds.
    axes = np.linalg.qr(taps.T)[0].T
    axes = np.ascontiguousarray(np.stack([axes, 1j * axes], axis=1)).view(np.float32)
    axes = axes.reshape(-1, 2 * count)
    quantiser = Quantiser.fit(x.view(np.float32) @ axes.T, bits)
    mean = np.zeros(2 * count, np.float32)
    subspace = Subspace(mean, axes[quantiser.widths > 0], quantiser.without_idle())
    return TruncationCompressor(grid, Pose(grid, np.zeros(1), 0), subspace)


def _delays_by_power(grid: Grid, x: Array) -> Array:
    """Every delay of the DFT, the one with the most power in `x` first."""
    delays = np.arange(grid.fft_len) - grid.fft_len // 2
    taps = x[:_SEARCH_RESPONSES] @ _atoms(grid, delays).conj().T
    return delays[np.argsort(-np.mean(np.abs(taps) ** 2, axis=0))]


def _atoms(grid: Grid, delays: Array) -> Array:
    """The response of each delay, of unit length: (delays, carriers)."""
    return ramps(delays[:, None], np.array(grid.carriers), grid.fft_len) / len(grid.carriers) ** 0.5


def _strongest(x: Array, atoms: Array, count: int) -> tuple[Array, Array]:
    """Orthogonal matching pursuit: places (frames, count), and real values (frames, 2 count)."""
    taps, overlaps = x @ atoms.conj().T, atoms @ atoms.conj().T
    places, left = np.empty((len(x), 0), np.intp), taps
    for found in range(1, count + 1):
        size = np.abs(left)
        np.put_along_axis(size, places, -1, axis=1)
        places = np.hstack([places, size.argmax(axis=1)[:, None]])
        gram = overlaps[places[:, None], places[:, :, None]] + np.float32(1e-3) * np.eye(
            found, dtype=np.float32
        )
        values = np.linalg.solve(gram, np.take_along_axis(taps, places, axis=1)[..., None])[..., 0]
        left = taps - (values[:, None] @ overlaps[places])[:, 0]
    return places, np.ascontiguousarray(values).view(np.float32)
