"""Predistorters, and the modem that carries one."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.blas import one_thread
from neuralphy.errors import InputError, finite, integer, positive
from neuralphy.models import Model, Parts
from neuralphy.models.cascade import MAX_PERIOD, Cascade
from neuralphy.modem import Constellation


class Predistorter(Model):
    """Distorts samples ahead of an amplifier, so that the two together are linear."""

    memory: int
    """How many samples on either side an output depends on."""

    period = 1
    """The predistorter acts alike on signals that start a multiple of this many samples apart."""

    @abstractmethod
    def process(self, samples: ArrayLike) -> Array:
        """Complex64 of the same shape, (n,) or (rows, n), with no delay.

        Each row is taken to have zeros before and after it.
        """


class CascadePredistorter(Predistorter):
    """A `Cascade`, after which I and Q are clipped at ±`peak`."""

    kind = "predistorter.cascade"

    def __init__(self, cascade: Cascade, peak: float) -> None:
        super().__init__()
        self.name = "predistorter"
        self.cascade, self.peak = cascade, positive("peak", peak)
        self.memory, self.period = cascade.memory, cascade.period

    @one_thread()
    def process(self, samples: ArrayLike) -> Array:
        return within_peak(self.cascade(samples), self.peak)

    def facts(self) -> dict[str, str]:
        return self.cascade.facts() | {"largest I or Q": f"{self.peak:.6g}"}

    def parts(self) -> Parts:
        tensors, config = self.cascade.parts()
        return tensors, config | {"peak": self.peak}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "CascadePredistorter":
        return cls(Cascade.from_parts(tensors, config), config["peak"])


class TrainedTransmitter(Constellation):
    """Points, with the waveform and the predistorter that they were trained with.

    A single-carrier burst is shaped with a root-raised-cosine pulse of `rolloff` at `oversampling`
    samples a symbol, to unit mean power and with its symbols on multiples of `oversampling`. The
    `predistorter` then gives the amplifier's input, level included. The receiver finds the
    `points`, so it needs nothing but their distances. `code` is the code they were trained for.
    """

    kind = "modem.transmitter"

    def __init__(
        self,
        points: ArrayLike,
        predistorter: CascadePredistorter,
        oversampling: int,
        rolloff: float,
        code: str,
    ) -> None:
        super().__init__(points)
        if self.n != 2:
            raise InputError(f"a trained transmitter has points in 2 dimensions, not {self.n}")
        self.name = f"transmitter-{self.m}"
        self.predistorter = predistorter
        self.oversampling = integer("samples_per_symbol", oversampling, 2, MAX_PERIOD)
        self.rolloff, self.code = finite("rolloff", rolloff), str(code)

    def facts(self) -> dict[str, str]:
        waveform = (
            f"single carrier, {self.oversampling} samples a symbol, roll-off {self.rolloff:g}"
        )
        own = {"waveform": waveform, "code": self.code}
        return super().facts() | own | self.predistorter.facts()

    def parts(self) -> Parts:
        tensors, config = self.predistorter.parts()
        own = {"samples_per_symbol": self.oversampling, "rolloff": self.rolloff, "code": self.code}
        return tensors | {"points": self.points}, config | own

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "TrainedTransmitter":
        waveform = config["samples_per_symbol"], config["rolloff"], config["code"]
        return cls(tensors["points"], CascadePredistorter.from_parts(tensors, config), *waveform)


def within_peak(samples: Array, peak: float) -> Array:
    """Contiguous complex64 `samples`, with I and Q clipped in place so that none passes `peak`."""
    bound = np.float32(peak)
    if float(bound) > peak:
        bound = np.nextafter(bound, np.float32(0))
    parts = samples.view(np.float32)
    np.maximum(np.minimum(parts, bound, out=parts), -bound, out=parts)
    return samples
