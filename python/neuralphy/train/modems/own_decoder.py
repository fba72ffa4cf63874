"""Autoencoders whose decoder is the user's own module."""

import dataclasses
import math

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy.arrays import Array, to_bits
from neuralphy.importing.modems import DemapperRole
from neuralphy.modem import Constellation
from neuralphy.modem.imported import ImportedModem
from neuralphy.progress import Progress
from neuralphy.train.descent import Descent, Table, within
from neuralphy.train.modems import shaping
from neuralphy.train.modems.dense_decoder import SPAN_DB, batch_repeats
from neuralphy.train.modems.task import Task, symbol_costs
from neuralphy.train.own_network import LEARNING_RATE, exported, learning


def train_own(
    task: Task, module: nn.Module, shaping_steps: int, steps: int, progress: Progress
) -> ImportedModem:
    """Shape the points against a radial-basis decoder, then train them and `module` together."""
    # What cannot be imported afterwards is refused before the work.
    any_points = np.random.default_rng(0).normal(size=(task.m, task.n))
    gives_scores = _modem(module, any_points, task.n0).gives_scores
    task = task if gives_scores else dataclasses.replace(task, loss="bits")
    points, n0 = shaping.shape(task, shaping_steps, within(progress, 0, 0.3))
    encoder, repeats = Table(task, points), batch_repeats(task)
    with learning(module.to(task.device), DemapperRole) as decoder:
        descent = Descent([(encoder, 0.1 * encoder.rate), (decoder, LEARNING_RATE)], steps)
        span_db = SPAN_DB if "n0" in decoder.taken else 0
        for step in range(steps):
            # As for the dense decoder, half of a batch shapes the points, at `n0`.
            shaped, taught = task.arrive(encoder(), repeats)[..., : task.n].chunk(2, 1)
            levels = task.rng.uniform(-span_db, span_db, (task.m, repeats, 1))
            levels[:, : repeats // 2] = 0
            noise = task.tensor(n0 * 10 ** (levels / 10))
            y = task.add_noise(torch.cat([shaped, taught.detach()], 1), noise)
            # In the labels' order, a layer that looks along the batch could read them off.
            order = torch.randperm(task.m * repeats, device=task.device)
            found = decoder(y.flatten(0, 1)[order], noise.flatten(0, 1)[order])
            found = found[order.argsort()].view(task.m, repeats, -1)
            descent.step(_score_cost(task, found) if gives_scores else _llr_cost(task, found))
            progress(0.3 + 0.7 * (step + 1) / steps)
    return _modem(module, task.limited(encoder()).detach().cpu().numpy(), n0)


def _score_cost(task: Task, scores: Tensor) -> Tensor:
    shaped, taught = scores.chunk(2, 1)
    return task.costs(shaped).mean() + symbol_costs(taught).mean()


def _llr_cost(task: Task, llrs: Tensor) -> Tensor:
    bits = task.tensor(to_bits(np.arange(task.m), llrs.shape[-1]))[:, None].expand_as(llrs)
    return nn.functional.binary_cross_entropy_with_logits(llrs, bits) / math.log(2)


def _modem(module: nn.Module, points: Array, n0: float) -> ImportedModem:
    return ImportedModem(points, exported(module, DemapperRole(Constellation(points))), n0)
