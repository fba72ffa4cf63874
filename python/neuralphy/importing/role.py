"""What the importer needs to know of a role."""

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from neuralphy.arrays import Array
from neuralphy.models.imported import ImportedNetwork


class NetworkWarning(UserWarning):
    """An imported network looks mistaken. It is run as it was given all the same."""


class Role(ABC):
    """A place in the radio that a network can take. The constructor's arguments are its options."""

    free_axes: ClassVar[dict[str, dict[int, str]]]
    """The inputs in their order, each with the names of its axes whose size varies."""

    fixed_rows: ClassVar = 2
    """The batch size of a module that cannot be exported with a free one."""

    @abstractmethod
    def example(self, rows: int, length: int, rng: np.random.Generator) -> dict[str, Array]:
        """Plausible inputs. `length` is the size of the second free axis, if there is one."""

    @abstractmethod
    def model(self, network: ImportedNetwork) -> Any:
        """The model around `network`, whose shapes it checks."""

    @abstractmethod
    def measure(self, model: Any, rng: np.random.Generator) -> tuple[dict[str, float], list[str]]:
        """The model's figures beside the built-in method's, and what looks mistaken in it."""

    def adopt(self, network: ImportedNetwork) -> Any:
        """The model, measured. Each note is a warning, and is kept in the model's file."""
        model, rng = self.model(network), np.random.default_rng(0)
        model.quality, notes = self.measure(model, rng)
        network.notes += notes + self._coupling(network, rng)
        for note in network.notes:
            warnings.warn(note, NetworkWarning, stacklevel=3)
        return model

    def _coupling(self, network: ImportedNetwork, rng: np.random.Generator) -> list[str]:
        example = self.example(4, 16, rng)
        together, apart = network(example, 4), network(example, 2)
        if agree(together, apart):
            return []
        return [
            "A row's output depends on the other rows of its batch, so results will depend on "
            "how the signal is cut. Is a layer working along the first axis?"
        ]


def agree(found: Array, expected: Array) -> bool:
    """Whether two float32 computations of one network differ by no more than their rounding."""
    error, size = (np.abs(x).max(initial=0) for x in (found - expected, expected))
    return bool(error <= 2e-3 * size + 1e-6)


def speeds(unit: str, count: int, **work: Callable[[], object]) -> dict[str, float]:
    """For each named piece of work on `count` units, the best rate of runs over about 20 ms."""
    rates = {}
    for name, run in work.items():
        times: list[float] = []
        while sum(times) < 0.02:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        rates[f"{'' if name == 'own' else name + '_'}{unit}_a_second"] = count / min(times)
    return rates
