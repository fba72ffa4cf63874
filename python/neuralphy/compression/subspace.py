"""Compressors that send timing, phase and a few numbers for the shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ramps
from neuralphy.compression.base import Compressor
from neuralphy.compression.codebooks import TwoStages
from neuralphy.compression.quantiser import Quantiser
from neuralphy.errors import InputError, integer
from neuralphy.models import Network, Parts
from neuralphy.ofdm.grid import Grid

_POSES_TRIED, _DELAYS_TRIED = 4, 8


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

    def nearest(self, x: Array, template: Array, count: int) -> Array:
        """The fields (at most count, frames, 2) that bring `template` nearest to each row."""
        match, turns = x @ (self._ramps * template).conj().T, len(self._turns)
        delays = _largest(np.abs(match), _DELAYS_TRIED)
        match, tried = np.take_along_axis(match, delays, 1), min(count, turns)
        first = np.rint(np.angle(match) * (turns / (2 * np.pi)) - (tried - 1) / 2).astype(np.intp)
        phases = (first[..., None] + np.arange(tried)) % turns
        delays = delays.repeat(tried, axis=1)
        scores = (match[..., None] * self._turns[phases].conj()).real
        best = _largest(scores.reshape(delays.shape), count)
        fields = delays, phases.reshape(delays.shape)
        return np.stack([np.take_along_axis(field, best, 1) for field in fields]).T

    def removed(self, x: Array, fields: Array) -> Array:
        return x * self.factors(fields).conj()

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
    quantiser: Quantiser | TwoStages


class SubspaceCompressor(Compressor):
    """Sends a delay τ, a phase φ and the vector-quantised principal components c of the rest.

    H[k] = exp(jφ) · exp(-j2πkτ / fft_len) · (mean + c @ basis)[k].

    Tensors: `delays`, `mean`, `basis`, and the codebooks `coarse`, `book.0`, `book.1` ...
    Config: `grid` and `phase_bits`.
    """

    kind = "compressor.subspace"

    def __init__(self, grid: Grid, pose: Pose, subspace: Subspace) -> None:
        super().__init__(grid, [*pose.widths, *subspace.quantiser.widths])
        size, numbers = 2 * len(grid.carriers), subspace.quantiser.columns
        if subspace.mean.shape != (size,) or subspace.basis.shape != (numbers, size):
            raise InputError("the shapes of the subspace, the quantiser and the grid do not agree")
        self.pose, self.subspace = pose, subspace

    def shapes(self, x: Array) -> Array:
        """Each row's shape less the mean, in the pose that is sent: real (frames, 2 carriers)."""
        return self._posed(x, self.encode(x))

    def encode(self, x: Array) -> Array:
        # The pose that suits the mean best need not be the one whose shape is rounded best.
        codes, errors, quantiser = [], [], self.subspace.quantiser
        for pose in self.pose.nearest(x, self.subspace.mean.view(np.complex64), _POSES_TRIED):
            shapes = self._posed(x, pose)
            words = quantiser.encode(self._numbers(shapes))
            shapes -= self._shapes(quantiser.decode(words))
            codes.append(np.hstack([pose, words]))
            errors.append(np.einsum("ij,ij->i", shapes, shapes))
        return np.array(codes)[np.argmin(errors, axis=0), np.arange(len(x))]

    def decode(self, fields: Array) -> Array:
        shapes = self._shapes(self.subspace.quantiser.decode(fields[:, 2:])) + self.subspace.mean
        return shapes.view(np.complex64) * self.pose.factors(fields)

    def _posed(self, x: Array, fields: Array) -> Array:
        return self.pose.removed(x, fields).view(np.float32) - self.subspace.mean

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
        return cls(*cls._arguments(tensors, config))

    @classmethod
    def _arguments(
        cls, tensors: dict[str, Array], config: dict[str, Any]
    ) -> tuple[Grid, Pose, Subspace]:
        grid = Grid(**config["grid"])
        mean, basis = (np.array(tensors[key], np.float32) for key in ("mean", "basis"))
        pose = Pose(grid, tensors["delays"], config["phase_bits"])
        return grid, pose, Subspace(mean, basis, cls._quantiser(tensors))

    @staticmethod
    def _quantiser(tensors: dict[str, Array]) -> Quantiser | TwoStages:
        return TwoStages.from_tensors(tensors)


class AutoencoderCompressor(SubspaceCompressor):
    """A vector-quantised autoencoder of the shape. Each half is a linear map plus a small network.

    Beside a `SubspaceCompressor`'s tensors and config, it has the layers and activations of
    `encoder` and `decoder`.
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
        encoder, decoder = (Network.from_parts(n, tensors, config) for n in ("encoder", "decoder"))
        return cls(*cls._arguments(tensors, config), encoder, decoder)


def _largest(values: Array, count: int) -> Array:
    """The columns of each row's `count` largest values, in any order."""
    count = min(count, values.shape[1])
    return np.argpartition(values, -count, axis=1)[:, -count:]
