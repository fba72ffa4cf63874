"""Training the user's own module as a channel estimator."""

import numpy as np
import torch
from torch import nn

from neuralphy.importing.estimator import EstimatorRole
from neuralphy.information import PlaneLog
from neuralphy.models.imported import pairs
from neuralphy.ofdm.estimators.imported import ImportedEstimator
from neuralphy.progress import Progress
from neuralphy.train.descent import Descent
from neuralphy.train.estimators.data import SNR_RANGE_DB, Batch, Syllabus, quality
from neuralphy.train.export import seeded
from neuralphy.train.own_network import LEARNING_RATE, exported, learning, tensors
from neuralphy.train.planes import PlaneRecorder

_BATCH = 128
_POOL_CELLS = 1 << 21


def own_estimator(
    module: nn.Module,
    syllabus: Syllabus,
    steps: int,
    seed: int,
    progress: Progress,
    planes: PlaneLog | None,
) -> ImportedEstimator:
    """Train `module` in place. It takes and gives what an imported estimator does."""
    grid, rng = syllabus.grid, np.random.default_rng(seed)
    role = EstimatorRole(grid)
    role.model(exported(module, role))  # What cannot be imported is refused before the work.
    pool = syllabus.draw(min(_BATCH * steps, _POOL_CELLS // len(grid.carriers)), rng)
    with learning(module.cpu(), EstimatorRole) as network, seeded(seed):
        descent = Descent([(network, LEARNING_RATE)], steps)
        recorder = planes and PlaneRecorder(module, log=planes)
        for step in range(steps):
            snr_db = rng.uniform(*SNR_RANGE_DB, _BATCH)
            batch = Batch.of(pool[rng.integers(len(pool), size=_BATCH)], grid, snr_db, rng)
            found = network(*tensors(ImportedEstimator.inputs(grid, batch.y, batch.t)))
            errors = found[:, grid.carrier_index] - torch.from_numpy(pairs(batch.h))
            errors = errors.square().mean(dim=(1, 2))
            if recorder:
                recorder.record(errors.mean())
            # The mean of the error in decibels, which makes every SNR count alike.
            descent.step(errors.log().mean())
            progress((step + 1) / steps)
        if recorder:
            recorder.finish()
    model = role.model(exported(module, role))
    model.quality = quality(model, syllabus.responses, rng)
    return model
