"""A user's own network as a predistorter. docs/your-network.md gives the shapes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer
from neuralphy.models import Parts
from neuralphy.models.imported import ImportedNetwork, pairs, unpaired
from neuralphy.single_carrier.predistortion import Predistorter

MAX_MEMORY = 512
_SAMPLES_A_RUN = 4096


class ImportedPredistorter(Predistorter):
    """The network is run on pieces that overlap by `memory` samples on each side.

    A sample that is NaN or infinite is taken as zero. Tensor: `onnx`. Config: `memory`, `notes`.
    """

    kind = "predistorter.imported"

    def __init__(self, network: ImportedNetwork, memory: int) -> None:
        super().__init__()
        self.network = network
        self.memory = integer("memory", memory, 0, MAX_MEMORY)
        for length in (64, 37):
            example = {"x": pairs(np.ones((2, length)))}
            network.check((length, 2), "which is that of its input, (samples, 2)", example)
        self.process(np.ones(1))

    def process(self, samples: ArrayLike) -> Array:
        x = np.asarray(samples)
        if x.dtype.kind not in "iufc" or x.ndim not in (1, 2):
            raise InputError(f"samples must be complex (n,) or (rows, n), not {x.dtype} {x.shape}")
        out: Array = np.empty(np.atleast_2d(x).shape, np.complex64)
        sound = np.nan_to_num(pairs(np.atleast_2d(x)), posinf=0, neginf=0)
        wide = np.pad(sound, ((0, 0), (self.memory, self.memory), (0, 0)))
        for start in range(0, out.shape[1] if out.size else 0, _SAMPLES_A_RUN):
            piece = wide[:, start : start + _SAMPLES_A_RUN + 2 * self.memory]
            found = unpaired(self.network({"x": piece}, max(1, _SAMPLES_A_RUN // piece.shape[1])))
            count = piece.shape[1] - 2 * self.memory
            out[:, start : start + count] = found[:, self.memory : self.memory + count]
        return out.reshape(x.shape)

    def facts(self) -> dict[str, str]:
        return {"memory": f"{self.memory} samples either side"} | self.network.facts()

    def parts(self) -> Parts:
        tensors, config = self.network.parts()
        return tensors, config | {"memory": self.memory}

    @classmethod
    def from_parts(
        cls, tensors: dict[str, Array], config: dict[str, Any]
    ) -> "ImportedPredistorter":
        return cls(ImportedNetwork.from_parts(tensors, config), config["memory"])
