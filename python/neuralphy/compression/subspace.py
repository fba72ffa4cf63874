"""Compressors that send timing, phase and a few numbers for the shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ramps
from neuralphy.compression.base import Compressor
from neuralphy.compression.codebooks import Codebooks
from neuralphy.compression.quantiser import Quantiser
from neuralphy.errors import InputError, integer
from neuralphy.models import Network, Parts
from neuralphy.ofdm.grid import Grid


class Pose:
    """A response's timing, one of `delays` in samples, and its phase, one of 2^phase_bits.

    Both change from frame to frame while the room does not, and no linear subspace holds them.
    """

    def __init__(self, grid: Grid, delays: Array, phase_bits: int) -> None:
        self.delays = np.array(delays, np.float32)
        self.widths = [len(delays).bit_length() - 1, integer("phase_bits", phase_bits, 0, 10)]
        if self.delays.shape != (1 << max(self.widths[0], 0),):
            raise InputError("the number of delays must be a power of two")
        self._ramps = ramps(self.delays[:, None], np.array(grid.carriers), grid.fft_len)
        self._turns = np.exp(2j * np.pi * np.arange(1 << phase_bits) / (1 << phase_bits))
        self._turns = self._turns.astype(np.complex64)

    def find(self, x: Array, template: Array) -> Array:
        """The fields (frames, 2) that bring `template` nearest to each row of `x`."""
        match = x @ (self._ramps * template).conj().T
        count = len(self._turns)
        phases = np.rint(np.angle(match) * (count / (2 * np.pi))).astype(np.intp) % count
        delays = (match * self._turns[phases].conj()).real.argmax(axis=1)
        return np.stack([delays, phases[np.arange(len(x)), delays]], axis=1)

    def factors(self, fields: Array) -> Array:
        """Complex64 (frames, carriers): what a shape is multiplied by."""
        return self._ramps.take(fields[:, 0], axis=0) * self._turns[fields[:, 1], None]


@dataclass(frozen=True)
class Subspace:
    """Shapes near `mean`, as real vectors with each carrier's two parts in turn."""

    mean: Array
    """Float32 (2 carriers,)."""
    basis: Array
    """Float32 (numbers, 2 carriers), with orthonormal rows."""
    quantiser: Quantiser | Codebooks


class SubspaceCompressor(Compressor):
    """response = phase × delay × (mean + numbers @ basis), with each number rounded.

    Tensors: `delays`, `mean`, `basis`, and the quantiser's `widths` and `levels`. Config: `grid`
    and `phase_bits`.
    """

    kind = "compressor.subspace"

    def __init__(self, grid: Grid, pose: Pose, subspace: Subspace) -> None:
        super().__init__(grid, [*pose.widths, *subspace.quantiser.widths])
        size, numbers = 2 * len(grid.carriers), subspace.quantiser.columns
        if subspace.mean.shape != (size,) or subspace.basis.shape != (numbers, size):
            raise InputError("the shapes of the subspace, the quantiser and the grid do not agree")
        self.pose, self.subspace = pose, subspace

    def shapes(self, x: Array) -> tuple[Array, Array]:
        """The fields of each row's pose, and its shape less the mean: real (frames, 2 carriers)."""
        fields = self.pose.find(x, self.subspace.mean.view(np.complex64))
        return fields, (x * self.pose.factors(fields).conj()).view(np.float32) - self.subspace.mean

    def encode(self, x: Array) -> Array:
        fields, shapes = self.shapes(x)
        return np.hstack([fields, self.subspace.quantiser.encode(self._numbers(shapes))])

    def decode(self, fields: Array) -> Array:
        shapes = self._shapes(self.subspace.quantiser.decode(fields[:, 2:])) + self.subspace.mean
        return shapes.view(np.complex64) * self.pose.factors(fields)

    def _numbers(self, shapes: Array) -> Array:
        return shapes @ self.subspace.basis.T

    def _shapes(self, numbers: Array) -> Array:
        return numbers @ self.subspace.basis

    def facts(self) -> dict[str, str]:
        timing, phase = self.pose.widths
        shape = f"{self.bits - timing - phase} in {len(self.subspace.basis)} numbers"
        return super().facts() | {"spent on": f"timing {timing}, phase {phase}, shape {shape}"}

    def parts(self) -> Parts:
        subspace = self.subspace
        tensors = {"delays": self.pose.delays, "mean": subspace.mean, "basis": subspace.basis}
        config = {"grid": self.grid.config(), "phase_bits": self.pose.widths[1]}
        return tensors | subspace.quantiser.tensors(), config

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "SubspaceCompressor":
        return cls(*_arguments(tensors, config, Quantiser(tensors["widths"], tensors["levels"])))


class AutoencoderCompressor(SubspaceCompressor):
    """A vector-quantised autoencoder of the shape. Each half is a linear map plus a small network.

    Tensors: `delays`, `mean`, `basis`, the codebooks `book.0`, `book.1` ..., and the layers of
    `encoder` and `decoder`. Config: `grid`, `phase_bits` and the networks' activations.
    """

    kind = "compressor.autoencoder"

    def __init__(
        self, grid: Grid, pose: Pose, subspace: Subspace, encoder: Network, decoder: Network
    ) -> None:
        super().__init__(grid, pose, subspace)
        ends = (encoder.widths[-1], encoder.widths[0]), (decoder.widths[0], decoder.widths[-1])
        if set(ends) != {subspace.basis.shape}:
            raise InputError("the networks do not fit the subspace")
        self.encoder, self.decoder = encoder, decoder

    def _numbers(self, shapes: Array) -> Array:
        return super()._numbers(shapes) + self.encoder(shapes)

    def _shapes(self, numbers: Array) -> Array:
        return super()._shapes(numbers) + self.decoder(numbers)

    def facts(self) -> dict[str, str]:
        widths = self.encoder.widths + self.decoder.widths[1:]
        return super().facts() | {"network": "-".join(map(str, widths))}

    def parts(self) -> Parts:
        tensors, config = super().parts()
        for more, settings in self.encoder.parts("encoder"), self.decoder.parts("decoder"):
            tensors, config = tensors | more, config | settings
        return tensors, config

    @classmethod
    def from_parts(
        cls, tensors: dict[str, Array], config: dict[str, Any]
    ) -> "AutoencoderCompressor":
        count = sum(key.startswith("book.") for key in tensors)
        books = Codebooks([tensors[f"book.{index}"] for index in range(count)])
        encoder, decoder = (Network.from_parts(n, tensors, config) for n in ("encoder", "decoder"))
        return cls(*_arguments(tensors, config, books), encoder, decoder)


def _arguments(
    tensors: dict[str, Array], config: dict[str, Any], quantiser: Quantiser | Codebooks
) -> tuple[Grid, Pose, Subspace]:
    grid = Grid(**config["grid"])
    mean, basis = (np.array(tensors[key], np.float32) for key in ("mean", "basis"))
    return (
        grid,
        Pose(grid, tensors["delays"], config["phase_bits"]),
        Subspace(mean, basis, quantiser),
    )
