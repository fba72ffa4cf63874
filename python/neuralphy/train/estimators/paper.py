"""Training the reference channel estimator of Liu et al."""

import numpy as np
import torch

from neuralphy.channels.multipath import ENSEMBLE_E
from neuralphy.channels.responses import Channels, Responses
from neuralphy.errors import finite
from neuralphy.information import PlaneLog
from neuralphy.ofdm.estimators import PaperEstimator
from neuralphy.ofdm.estimators.paper import concatenated
from neuralphy.ofdm.grid import COMB16_64, Grid
from neuralphy.progress import Progress, silent
from neuralphy.train.estimators.data import SNR_RANGE_DB, Batch, checked_steps, quality
from neuralphy.train.export import dense, export_network, seeded
from neuralphy.train.planes import PlaneRecorder

_BATCH = 100
_LEARNING_RATE = 0.001


def paper_estimator(
    grid: Grid = COMB16_64,
    channels: Channels = ENSEMBLE_E,
    snr_db: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    planes: PlaneLog | None = None,
) -> PaperEstimator:
    """Train the paper's linear network on the mean squared error, with its batch size and rate.

    The widths halve four times from 2 fft_len, and double again. Without `snr_db`, each frame
    has an SNR of its own from -5 to 35 dB.
    """
    steps = checked_steps(steps, grid)
    responses = Responses(channels, grid.fft_len, grid.carrier_index)
    snr_range = SNR_RANGE_DB if snr_db is None else (finite("snr_db", snr_db),) * 2
    rng = np.random.default_rng(seed)
    with seeded(seed):
        module = dense([2 * grid.fft_len >> 4 - abs(i) for i in range(-4, 5)], activation=None)
    recorder = planes and PlaneRecorder(module, log=planes)
    optimiser = torch.optim.Adam(module.parameters(), _LEARNING_RATE)
    for step in range(steps):
        snrs = rng.uniform(*snr_range, _BATCH)
        batch = Batch.of(responses.training(_BATCH, rng), grid, snrs, rng)
        given, truth = (concatenated(x, grid) for x in (grid.interpolate(batch.y), batch.h))
        loss = (module(torch.from_numpy(given)) - torch.from_numpy(truth)).square().mean()
        if recorder:
            recorder.record(loss)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        progress((step + 1) / steps)
    model = PaperEstimator(grid, export_network(module))
    model.quality = quality(model, responses, rng)
    return model
