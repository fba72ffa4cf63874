"""What a channel is, and what lets one definition serve NumPy and torch."""

import dataclasses
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.errors import InputError, finite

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


@dataclasses.dataclass
class State:
    """What one stage carries from a piece of a stream to the next.

    It holds no setting of the stage, so the settings can change in mid-stream without a jump.
    """

    rng: np.random.Generator
    position: int = 0
    """A count of samples, for a stage that keeps one."""
    turns: float = 0.0
    """The phase that the stage has reached, in cycles."""
    past: Signal = None
    drawn: Any = None
    """What the stage drew at random, once for the whole stream."""

    def after_past(self, x: Signal, count: int) -> Signal:
        """`x` behind the `count` samples that came before it. Those before the stream are zero."""
        past = x[:0] if self.past is None else self.past[max(0, len(self.past) - count) :]
        joined = namespace(x).concatenate([like(x, np.zeros(count - len(past))), past, x])
        self.past = joined[len(x) :]
        return joined


class Channel(ABC):
    """An impairment, differentiable when it is given a tensor.

    It takes complex (samples,), or (symbols, samples a symbol), and returns the same shape and
    precision. Its random draws come from a NumPy generator for both libraries, so one seed gives
    one result. `str(channel)` is the text that `parse` reads.
    """

    name: ClassVar[str]

    @property
    def memory(self) -> int:
        """The samples by which the output outlasts the input. Pad a burst by this many."""
        return 0

    @property
    def saturated_power(self) -> float | None:
        """The most that an amplifier can put out, or None if this is no amplifier."""
        return None

    def __call__(self, x: Signal, seed: Seed) -> Signal:
        """What is received for `x`. Pass one generator to many calls for fresh noise in each."""
        return self.apply(_as_complex(x), np.random.default_rng(seed))

    @abstractmethod
    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        """The channel's equation. It leaves `x` unchanged."""

    def advance(self, x: Signal, state: State) -> Signal:
        """The output for the next (samples,) of a stream."""
        return self.apply(x, state.rng)

    def bursts(self, x: Array, seed: Seed) -> Array:
        """Complex (bursts, samples), each sent apart from the others, through a fade of its own."""
        return self(x.reshape(-1), seed).reshape(x.shape)

    def link(self, seed: Seed = 0) -> Callable[[Signal], Signal]:
        """This channel as a function of the samples alone. Each call is a new transmission."""
        rng = np.random.default_rng(seed)
        return lambda x: self(x, rng)

    def stream(self, seed: Seed = 0) -> "Stream":
        """This channel for one long signal that comes in pieces."""
        return Stream(self, seed)

    def __str__(self) -> str:
        assert dataclasses.is_dataclass(self)
        settings = dataclasses.asdict(self).items()
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in settings if v is not None)})"


class ChannelWithMemory(Channel):
    """A channel whose output depends on the time or on past samples. It defines `advance`."""

    @abstractmethod
    def advance(self, x: Signal, state: State) -> Signal:
        """The output for the next (samples,) of a stream, which must not depend on the cuts."""

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        return self.advance(x.reshape(-1), State(rng)).reshape(x.shape)

    def bursts(self, x: Array, seed: Seed) -> Array:
        rng = np.random.default_rng(seed)
        return np.array([self(burst, rng) for burst in x]).reshape(x.shape)


class Chain(Channel):
    """Channels one after another. With none, it changes nothing."""

    def __init__(self, *stages: Channel) -> None:
        self.stages: tuple[Channel, ...] = tuple(
            part
            for stage in stages
            for part in (stage.stages if isinstance(stage, Chain) else [stage])
        )

    @property
    def memory(self) -> int:
        return sum(stage.memory for stage in self.stages)

    @property
    def saturated_power(self) -> float | None:
        """That of the last amplifier."""
        return next(filter(None, (stage.saturated_power for stage in reversed(self.stages))), None)

    def apply(self, x: Signal, rng: np.random.Generator) -> Signal:
        for stage in self.stages:
            x = stage.apply(x, rng)
        return x

    def bursts(self, x: Array, seed: Seed) -> Array:
        rng = np.random.default_rng(seed)
        for stage in self.stages:
            x = stage.bursts(x, rng)
        return x

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chain) and self.stages == other.stages

    def __hash__(self) -> int:
        return hash(self.stages)

    def __str__(self) -> str:
        return ", ".join(map(str, self.stages))

    def __repr__(self) -> str:
        return f"Chain({', '.join(map(repr, self.stages))})"


class Stream:
    """One signal through a channel. The output does not depend on how the signal is cut.

    `channel` may be replaced at any time, from any thread. A stage of a kind that was there
    before goes on from its fade, its phase and its past samples.
    """

    def __init__(self, channel: Channel, seed: Seed = 0) -> None:
        self.channel = channel
        self._rng = np.random.default_rng(seed)
        self._states: dict[tuple[type, int], State] = {}

    def process(self, samples: Signal) -> Signal:
        """The next (samples,) of the output: as many as went in, unless the clock is in error."""
        x, before, kinds = _as_complex(samples), self._states, list[type]()
        if x.ndim != 1:
            raise InputError(f"a stream takes a vector of samples, not the shape {tuple(x.shape)}")
        self._states = {}
        for stage in Chain(self.channel).stages:
            key = type(stage), kinds.count(type(stage))
            kinds.append(type(stage))
            # Stages that shared a generator would take turns at it, so that the cuts would matter.
            state = before.get(key) or State(np.random.default_rng(self._rng.integers(1 << 63)))
            self._states[key] = state
            x = stage.advance(x, state)
        return x


def _as_complex(x: Signal) -> Signal:
    if hasattr(x, "requires_grad"):
        return x
    x = np.asarray(x)
    return x.astype(np.result_type(x.dtype, np.complex64), copy=False)


def settle(channel: Channel, **checked: object) -> None:
    """Store checked settings, as plain Python numbers, in a frozen dataclass."""
    vars(channel).update(checked)


def within(name: str, value: object, low: float, high: float, unit: str) -> float:
    number = finite(name, value)
    if not low <= number <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g} {unit}, not {number:g}")
    return number


def decibels(name: str, value: object) -> float:
    return within(name, value, -200, 200, "dB")
