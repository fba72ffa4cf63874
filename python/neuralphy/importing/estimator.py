"""The channel estimator's role."""

from typing import ClassVar

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ENSEMBLE_E
from neuralphy.channels.noise import complex_normal
from neuralphy.channels.responses import Channels, Responses
from neuralphy.importing.role import Role, speeds
from neuralphy.models.imported import ImportedNetwork
from neuralphy.ofdm.estimators import LeastSquares, estimator_for
from neuralphy.ofdm.estimators.imported import ImportedEstimator
from neuralphy.ofdm.estimators.quality import nmse_at, nmse_db, observe
from neuralphy.ofdm.grid import PREAMBLE_64, Grid

_TEST_CELLS = 1 << 15


class EstimatorRole(Role):
    """An estimator for `grid`, measured on `channels`: an ensemble, or measured responses."""

    free_axes: ClassVar = {"ls": {0: "frames"}, "n0": {0: "frames"}}

    def __init__(self, grid: Grid = PREAMBLE_64, channels: Channels = ENSEMBLE_E) -> None:
        self._grid = grid
        self._responses = Responses(channels, grid.fft_len, grid.carrier_index)

    def example(self, rows: int, length: int, rng: np.random.Generator) -> dict[str, Array]:
        pilots = complex_normal(rng, (rows, len(self._grid.pilots)))
        return ImportedEstimator.inputs(self._grid, pilots, rng.uniform(0.01, 0.5, rows))

    def model(self, network: ImportedNetwork) -> ImportedEstimator:
        return ImportedEstimator(self._grid, network)

    def measure(
        self, model: ImportedEstimator, rng: np.random.Generator
    ) -> tuple[dict[str, float], list[str]]:
        grid, built_in = self._grid, estimator_for("auto", self._grid)
        truth = self._responses.testing(max(16, _TEST_CELLS // grid.fft_len), rng)
        rivals = {"": model, "built_in_": built_in, "least_squares_": LeastSquares(grid)}
        quality = {
            f"{prefix}nmse_db_at_snr_{snr_db}": nmse_at(estimator, truth, snr_db)
            for snr_db in (0, 10, 20, 30)
            for prefix, estimator in rivals.items()
        }
        ls = observe(truth, grid, 0.1)
        quality |= speeds(
            "frames",
            len(ls),
            own=lambda: model.estimate(ls, 0.1),
            built_in=lambda: built_in.estimate(ls, 0.1),
        )
        excess = quality["nmse_db_at_snr_10"] - quality["least_squares_nmse_db_at_snr_10"]
        if excess < 1:
            return quality, []
        cause = self._likely_cause(model.estimate(ls, 0.1), truth)
        return quality, [f"At 10 dB it is {excess:.1f} dB worse than least squares. {cause}"]

    def _likely_cause(self, found: Array, truth: Array) -> str:
        suspects = {
            "Its output is the conjugate, or has I and Q swapped.": found.conj(),
            "Its carriers are in FFT order; ours are centred.": np.fft.fftshift(found, axes=1),
            "Its output has another scale or phase.": found,
        }
        given = nmse_db(found[:, self._grid.carrier_index], truth)
        for cause, whole in suspects.items():
            response = whole[:, self._grid.carrier_index]
            gain = np.vdot(response, truth) / (np.vdot(response, response) + 1e-30)
            if nmse_db(gain * response, truth) < min(-5, given - 2):
                return cause
        return "Is it untrained, or for other pilots or channels?"
