"""A user's own network as a channel estimator. docs/your-network.md gives the shapes."""

from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.models import Parts
from neuralphy.models.imported import ImportedNetwork, pairs, unpaired
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.grid import Grid


class ImportedEstimator(Estimator):
    """The network sees each frame's pilots at unit power, and their noise on the same scale.

    Tensor: `onnx`. Config: `grid` and `notes`.
    """

    kind = "estimator.imported"

    def __init__(self, grid: Grid, network: ImportedNetwork) -> None:
        super().__init__(grid)
        self.network = network
        y, t = np.ones((3, len(grid.pilots)), np.complex64), np.ones(3, np.float32)
        network.check((grid.fft_len, 2), "which is (fft_len, 2)", self.inputs(grid, y, t))
        self._estimate(y, t)

    @staticmethod
    def inputs(grid: Grid, y: Array, t: Array) -> dict[str, Array]:
        """What the network is given for pilots (frames, pilots) and noise powers (frames,)."""
        ls = np.zeros((len(y), grid.fft_len), np.complex64)
        ls[:, grid.pilot_index] = y
        return {"ls": pairs(ls), "n0": t[:, None]}

    def _estimate(self, y: Array, t: Array) -> Array:
        response = unpaired(self.network(self.inputs(self.grid, y, t), len(y)))
        return response.take(self.grid.carrier_index, axis=1)

    def facts(self) -> dict[str, str]:
        return super().facts() | self.network.facts()

    def parts(self) -> Parts:
        tensors, config = self.network.parts()
        return tensors, config | {"grid": self.grid.config()}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "ImportedEstimator":
        return cls(Grid(**config["grid"]), ImportedNetwork.from_parts(tensors, config))
