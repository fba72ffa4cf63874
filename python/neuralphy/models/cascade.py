"""A nonlinear filter with memory: the one form of amplifier models and of predistorters.

A cascade is a list of sections, and a section is a sum of branches. One branch alone is a filter,
a limiter or a look-up table. A filter followed by a table and a filter is a Wiener-Hammerstein
model, and a section of many branches is a generalised memory polynomial.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer
from neuralphy.models.model import Parts
from neuralphy.models.network import Network

MAX_MEMORY = 1024
MAX_PERIOD = 64
SOFTENING = 1e-6
"""Added to |v|² under a root, so that a sample's phase fades out at zero."""

_MAX_BRANCHES = 256
_TABLE_ENTRIES = 1 << 13
# A row of a matrix product filters this many samples. They pass in pieces that fit the cache.
_ROW, _PIECE = 32, 1 << 14


class Curve:
    """AM/AM and AM/PM: an input of amplitude `knots[k]` and phase 0 gives the complex `values[k]`.

    The curve is straight from the origin to the first knot and between knots, and flat after the
    last, so its output is bounded.

    >>> limiter = Curve([1.0], [1.0])
    >>> print(limiter.at([0.5, 3.0]).real)
    [0.5 1. ]
    """

    def __init__(self, knots: ArrayLike, values: ArrayLike) -> None:
        self.knots = np.array(knots, np.float32)
        self.values = np.array(values, np.complex64)
        if self.knots.ndim != 1 or self.values.shape != self.knots.shape or not len(self.knots):
            raise InputError(f"knots {self.knots.shape} do not fit values {self.values.shape}")
        if not (np.diff(self.knots, prepend=0) > 0).all():
            raise InputError("the amplitudes of a curve must be greater than zero, and rise")
        self._top = self.knots[-1]
        centres = (np.arange(_TABLE_ENTRIES) + 0.5) * (self._top / _TABLE_ENTRIES)
        self._table = (self.at(centres) / centres).astype(np.complex64)

    def at(self, amplitudes: ArrayLike) -> Array:
        return np.interp(np.asarray(amplitudes), np.r_[0, self.knots], np.r_[0, self.values])

    def gains(self, amplitudes: Array) -> Array:
        """`at(amplitudes) / amplitudes` as complex64, from a table."""
        share = amplitudes / self._top
        entries = (np.minimum(share, 1) * np.float32(_TABLE_ENTRIES)).astype(np.int32)
        gains = self._table.take(entries, mode="clip")
        beyond = np.flatnonzero(share > 1)
        gains[beyond] = self.values[-1] / amplitudes[beyond]
        return gains


class Branch:
    """out[n] = Σ_d taps[(n - d) mod P, half + d] · w[n - d], for d from -half to half.

    Without a `curve`, w is the input v. With one, w[n] = v[n] · curve.gains(|v[n - lag]|).
    `taps` is (2·half + 1,), or (P, 2·half + 1) for a filter that repeats every P samples.
    """

    def __init__(self, taps: ArrayLike = (1,), curve: Curve | None = None, lag: int = 0) -> None:
        self.taps = np.array(taps, np.complex64, ndmin=2)
        if self.taps.ndim != 2 or self.taps.shape[1] % 2 == 0:
            raise InputError(f"a filter needs an odd number of taps, not {self.taps.shape}")
        self.period = integer("a filter's period", len(self.taps), 1, MAX_PERIOD)
        self.half = integer("a filter's reach", self.taps.shape[1] // 2, 0, MAX_MEMORY)
        self.curve, self.lag = curve, integer("a lag", lag, -MAX_MEMORY, MAX_MEMORY)
        self.memory = self.half + abs(self.lag)
        row = self.period * math.ceil(_ROW / self.period)
        source = np.arange(-self.half, row + self.half)[:, None]
        index = np.arange(row) - source + self.half
        inside = (index >= 0) & (index <= 2 * self.half)
        self._matrix = self.taps[source % self.period, index * inside] * inside

    def __call__(self, v: Array, amplitudes: Array | None) -> Array:
        if self.curve is not None and amplitudes is not None:
            v = v * self.curve.gains(np.roll(amplitudes, self.lag) if self.lag else amplitudes)
        if self.taps.size == 1:
            return v if self.taps[0, 0] == 1 else v * self.taps[0, 0]
        window, row = self._matrix.shape
        padded = np.zeros(math.ceil(len(v) / row) * row + 2 * self.half, np.complex64)
        padded[self.half : self.half + len(v)] = v
        rows = np.ascontiguousarray(sliding_window_view(padded, window)[::row])
        return (rows @ self._matrix).reshape(-1)[: len(v)]


class NeuralBranch:
    """out[n] = u · network(v[n + d]/u and |v[n + d]|, for d within ±memory), where u = e^(j∠v[n]).

    An amplifier does not know the carrier's phase, and dividing by u spares the network from
    learning that. Its inputs are the I and Q of each neighbour in turn, then the amplitudes.
    """

    period = 1

    def __init__(self, network: Network) -> None:
        self.network = network
        inputs, outputs = network.widths[0], network.widths[-1]
        if inputs % 6 != 3 or outputs != 2:
            raise InputError(f"a network of {inputs} inputs and {outputs} outputs is no branch")
        self.memory: int = inputs // 6

    def __call__(self, v: Array, amplitudes: Array | None) -> Array:
        assert amplitudes is not None
        phases = v / np.sqrt(amplitudes**2 + np.float32(SOFTENING))
        neighbours, sizes = (
            sliding_window_view(np.pad(signal, self.memory), 2 * self.memory + 1)
            for signal in (v, amplitudes)
        )
        turned = np.multiply(neighbours, phases.conj()[:, None], order="C").view(np.float32)
        outputs = np.ascontiguousarray(self.network(np.hstack([turned, sizes])))
        return phases * outputs.view(np.complex64)[:, 0]


class Cascade:
    """Sections one after another, each the sum of its branches.

    `memory` is how many samples on either side an output depends on. Filters repeat every
    `period` samples, counted from the first that is given.

    >>> echo, limiter = Branch([0, 1, 0.5]), Branch(curve=Curve([1.0], [1.0]))
    >>> print(Cascade([[limiter], [echo]])([0, 4, 0, 0]).real)
    [0.  1.  0.5 0. ]
    """

    def __init__(self, sections: Sequence[Sequence[Branch | NeuralBranch]]) -> None:
        self.sections = [list(section) for section in sections]
        branches = [branch for section in self.sections for branch in section]
        if not (all(self.sections) and 1 <= len(branches) <= _MAX_BRANCHES):
            raise InputError(f"a cascade has 1 to {_MAX_BRANCHES} branches, and no empty section")
        memory = sum(max(branch.memory for branch in section) for section in self.sections)
        self.memory = integer("a cascade's memory", memory, 0, MAX_MEMORY)
        period = math.lcm(*(branch.period for branch in branches))
        self.period = integer("a cascade's period", period, 1, MAX_PERIOD)

    def __call__(self, samples: ArrayLike) -> Array:
        """Complex64 of the shape of `samples`, (..., n), each row with zeros before and after.

        A NaN or infinite sample is taken as zero.
        """
        x = np.asarray(samples)
        if x.dtype.kind not in "iufc" or x.ndim == 0:
            raise InputError(f"samples must be an array of numbers, not {x.dtype} {x.shape}")
        out = np.empty(x.shape, np.complex64)
        margin = self.period * math.ceil(self.memory / self.period)
        step = self.period * (_PIECE // self.period)
        for row in np.ndindex(x.shape[:-1]):
            for start in range(0, x.shape[-1], step):
                first, count = max(start - margin, 0), min(step, x.shape[-1] - start)
                known = x[row][first : start + count + margin]
                piece = np.zeros(count + 2 * margin, np.complex64)
                with np.errstate(over="ignore", invalid="ignore"):
                    piece[first - start + margin :][: len(known)] = known
                    out[row][start : start + count] = self._piece(piece)[margin : margin + count]
        return out

    def _piece(self, v: Array) -> Array:
        if not np.isfinite(np.vdot(v, v)):
            v = np.where(np.isfinite(_amplitudes(v)), v, np.complex64(0))
        for section in self.sections:
            linear = all(isinstance(b, Branch) and b.curve is None for b in section)
            amplitudes = None if linear else _amplitudes(v)
            total = section[0](v, amplitudes)
            for branch in section[1:]:
                total = total + branch(v, amplitudes)
            v = total
        return v

    def parts(self) -> Parts:
        """A model's share of the file. Branch b of section s has its tensors under "s.b"."""
        tensors: dict[str, Array] = {}
        config: dict[str, Any] = {"sections": [len(section) for section in self.sections]}
        for s, section in enumerate(self.sections):
            for b, branch in enumerate(section):
                key = f"{s}.{b}"
                if isinstance(branch, NeuralBranch):
                    weights, settings = branch.network.parts(key)
                    tensors, config = tensors | weights, config | settings
                    continue
                tensors[f"{key}.taps"] = branch.taps[..., None].view(np.float32)
                if branch.curve is not None:
                    tensors[f"{key}.knots"] = branch.curve.knots
                    tensors[f"{key}.values"] = branch.curve.values[..., None].view(np.float32)
                    config[f"{key}.lag"] = branch.lag
        return tensors, config

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "Cascade":
        def branch(key: str) -> Branch | NeuralBranch:
            if f"{key}.activations" in config:
                return NeuralBranch(Network.from_parts(key, tensors, config))
            taps = tensors[f"{key}.taps"] @ [1, 1j]
            if f"{key}.lag" not in config:
                return Branch(taps)
            curve = Curve(tensors[f"{key}.knots"], tensors[f"{key}.values"] @ [1, 1j])
            return Branch(taps, curve, config[f"{key}.lag"])

        counts = config["sections"]
        integer("the number of branches", sum(counts), 1, _MAX_BRANCHES)
        return cls([[branch(f"{s}.{b}") for b in range(n)] for s, n in enumerate(counts)])

    def facts(self) -> dict[str, str]:
        numbers = sum(tensor.size for tensor in self.parts()[0].values())
        return {"memory": f"{self.memory} samples on either side", "parameters": f"{numbers:,}"}


def limiter(amplitude: float, gain: float = 1.0) -> Branch:
    """Draws a sample in to `amplitude` if it lies beyond, and multiplies it by `gain`."""
    return Branch(curve=Curve([amplitude], [amplitude * gain]))


def _amplitudes(v: Array) -> Array:
    """|v|, several times quicker than `np.abs`."""
    squares = np.square(v.view(np.float32))
    return np.sqrt(squares[::2] + squares[1::2])
