"""What a channel is, and what lets one definition serve NumPy and torch."""

import dataclasses
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from neuralphy.arrays import Array, Seed

Signal: TypeAlias = Any
"""Complex samples, as a NumPy array or a torch tensor."""


def namespace(x: Signal) -> Any:
    """The library that `x` belongs to. Whoever holds a tensor has imported torch already."""
    return np if isinstance(x, np.ndarray | np.generic) else sys.modules["torch"]


def like(x: Signal, values: Array) -> Signal:
    """`values` in the library and precision of `x`, and on its device."""
    return values.astype(x.dtype, copy=False) if namespace(x) is np else x.new_tensor(values)


def power(x: Signal) -> Signal:
    """|x|², which unlike |x| has a gradient at zero."""
    return x.real * x.real + x.imag * x.imag


def phasor(angle: Signal) -> Signal:
    """e^(j·angle). In NumPy this is several times faster than the complex `exp`."""
    xp = namespace(angle)
    return xp.cos(angle) + 1j * xp.sin(angle)


class Channel(ABC):
    """A memoryless channel, differentiable when it is given a tensor.

    It takes complex (samples,), or (symbols, samples a symbol), and returns the same shape and
    precision. Its random draws come from a NumPy generator for both libraries, so one seed gives
    one result. `str(channel)` is the text that `parse` reads.
    """

    name: ClassVar[str]

    def __call__(self, x: Signal, seed: Seed) -> Signal:
        """What is received for `x`. Pass one generator to many calls for fresh noise in each."""
        if not hasattr(x, "requires_grad"):
            x = np.asarray(x)
            x = x.astype(np.result_type(x.dtype, np.complex64), copy=False)
        return self.apply(x, np.random.default_rng(seed))

    @abstractmethod
    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        """The channel's equation. It leaves `x` unchanged."""

    def link(self, seed: Seed = 0) -> Callable[[Signal], Signal]:
        """This channel as a function of the samples alone, with fresh noise in each call."""
        rng = np.random.default_rng(seed)
        return lambda x: self(x, rng)

    def __str__(self) -> str:
        assert dataclasses.is_dataclass(self)
        settings = ", ".join(f"{key}={value!r}" for key, value in dataclasses.asdict(self).items())
        return f"{self.name}({settings})"


class Chain(Channel):
    """Channels one after another. With none, it changes nothing."""

    def __init__(self, *stages: Channel) -> None:
        self.stages: tuple[Channel, ...] = tuple(
            part
            for stage in stages
            for part in (stage.stages if isinstance(stage, Chain) else [stage])
        )

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        for stage in self.stages:
            x = stage.apply(x, rng)
        return x

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chain) and self.stages == other.stages

    def __hash__(self) -> int:
        return hash(self.stages)

    def __str__(self) -> str:
        return ", ".join(map(str, self.stages))

    def __repr__(self) -> str:
        return f"Chain({', '.join(map(repr, self.stages))})"


def settle(channel: Channel, **checked: object) -> None:
    """Store checked settings, as plain Python numbers, in a frozen dataclass."""
    vars(channel).update(checked)
