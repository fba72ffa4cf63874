"""Training the encoder against a radial-basis decoder whose weights are tied to it.

The decoder has one Gaussian unit a point, with the mean and covariance that the channel gives that
point. It is never behind the encoder, so a few hundred steps do what a dense decoder needs tens
of thousands for. Rival constellations train side by side, and the worse ones are dropped.
"""

import math

import numpy as np
import torch
from torch import Tensor

from neuralphy.arrays import Array
from neuralphy.modem.search.labels import label_order
from neuralphy.progress import Progress, silent
from neuralphy.train.descent import Descent, Table, within
from neuralphy.train.modems.starts import starting_points
from neuralphy.train.modems.task import Task

STEPS = 800
# Where errors are too rare to learn from, noise is added until this share of the bits is lost.
_FIRST_FLOOR, _LAST_FLOOR = 0.15, 3e-4
# Each stage's share of the steps, and the share of the rivals that go into it.
_STAGES = ((0.3, 1.0), (0.25, 0.25), (0.45, 0.0))


def shape(
    task: Task, steps: int = STEPS, progress: Progress = silent, rival: Array | None = None
) -> tuple[Tensor, float]:
    """The best points (M, N) from fresh starts and perhaps a `rival`, and the last noise used."""
    count = int(np.clip(512 // task.m, 1 if task.m > 512 else 4, 12))
    starts = starting_points(task.m, task.n, count, task.loss == "bits", task.rng)
    points, n0 = _levelled(task, task.tensor(starts))
    if rival is not None:
        points = torch.cat([task.limited(task.tensor(rival))[None], points])
    done = 0.0
    for index, (share, kept) in enumerate(_STAGES):
        if index:
            order = measured_cost(task, points, n0).argsort()
            points = points[order[: max(1, math.ceil(kept * count))]]
        report = within(progress, done, done + share)
        points, n0 = _descend(task, points, n0, math.ceil(share * steps), not index, report)
        done += share
    if task.loss == "symbols":
        # Labels do not matter to this loss, so they are free to serve a binary code as well.
        arrivals = _arrivals(task, points)[0].cpu().double().numpy()
        return points[0, label_order(arrivals, task.rng)], n0
    return points[0], n0


def refine(task: Task, points: Array, steps: int, progress: Progress) -> Tensor:
    """`points` moved to the nearest optimum, so that each keeps its label and neighbours."""
    start = task.limited(task.tensor(points))[None]
    n0 = _noise_for(task, start, _LAST_FLOOR)
    return _descend(task, start, n0, steps, first=False, progress=progress)[0][0]


@torch.no_grad()
def measured_cost(task: Task, points: Tensor, n0: float, symbols: int = 1 << 16) -> Tensor:
    """The share of the bits that each rival (K, M, N) loses. All meet the same white noise."""
    repeats = _repeats(task, 1)
    rounds = math.ceil(symbols / (task.m * repeats * max(1, task.m // 256)))
    costs = [_cost(task, points, n0, repeats, 1e-2, shared_noise=True)]
    for _ in range(rounds - 1):
        costs.append(_cost(task, points, n0, repeats, costs[0].min().item(), shared_noise=True))
    return torch.stack(costs).mean(0)


def compared(task: Task, points: Tensor) -> Tensor:
    """The cost of each rival (K, M, N), with enough noise for errors to tell them apart."""
    return measured_cost(task, points, _noise_for(task, points, _LAST_FLOOR))


def _descend(
    task: Task, points: Tensor, n0: float, steps: int, first: bool, progress: Progress
) -> tuple[Tensor, float]:
    encoder = Table(task, points)
    descent = Descent([(encoder, encoder.rate * (2 if first else 1))], steps)
    repeats = _repeats(task, len(points))
    lowest = _FIRST_FLOOR
    for step in range(steps):
        costs = _cost(task, encoder(), n0, repeats, lowest)
        lowest = costs.min().item()
        descent.step(costs.sum())
        warmth = max(0, 1 - 1.5 * step / steps) if first else 0
        floor = _LAST_FLOOR * (_FIRST_FLOOR / _LAST_FLOOR) ** warmth
        n0 = max(task.n0, n0 * (1.03 if lowest < floor else 0.97))
        progress((step + 1) / steps)
    return task.limited(encoder().detach()), n0


def _cost(
    task: Task, points: Tensor, n0: float, repeats: int, expected: float, shared_noise: bool = False
) -> Tensor:
    """Each rival's cost (K,), by importance sampling for a cost near `expected`."""
    # Errors come from rare, long noise vectors: draw them more often, and weigh them less.
    boost = 1 + max(0, -math.log(max(expected, _LAST_FLOOR)) - 1.5) * 1.5 / task.width
    noise = task.noise(1 if shared_noise else len(points), task.m, repeats, task.width)
    weights = boost ** (task.width / 2) * torch.exp(noise.square().sum(-1) * (1 - boost) / 2)
    received, means, covariances = task.receive(points, noise * boost**0.5, n0)
    y = received.flatten(-3, -2)
    if covariances is None:
        scores = torch.baddbmm(-means.square().sum(-1)[:, None] / n0, y, means.mT * (2 / n0))
    else:
        scores = _gaussian_scores(y, means, covariances)
    return (weights * task.costs(scores.view(-1, task.m, repeats, task.m))).mean((-2, -1))


def _gaussian_scores(y: Tensor, means: Tensor, covariances: Tensor) -> Tensor:
    """ln p(y | point) up to a constant, (K, symbols, M), as one matrix product."""
    precisions = torch.linalg.inv_ex(covariances).inverse
    linear = (precisions * means[..., None, :]).sum(-1)
    constant = -0.5 * ((linear * means).sum(-1) + torch.linalg.slogdet(covariances).logabsdet)
    features = torch.cat([y, (y[..., :, None] * y[..., None, :]).flatten(-2)], -1)
    weights = torch.cat([linear, -0.5 * precisions.flatten(-2)], -1)
    return torch.baddbmm(constant[:, None], features, weights.mT)


def _repeats(task: Task, rivals: int) -> int:
    """How often a step sends each point: an even number, for about 2^18 scores."""
    return 2 * int(np.clip((1 << 17) // (rivals * task.m**2), 1 if task.m > 256 else 4, 128))


def _levelled(task: Task, starts: Tensor) -> tuple[Tensor, float]:
    """The starts at the level that suits the channel, and the noise to begin with."""
    if task.peak is None:
        starts = task.limited(starts)
        return starts, _noise_for(task, starts, _FIRST_FLOOR)
    levels = task.peak * task.tensor(0.7 ** np.arange(20))
    trials = task.limited(starts[0] * levels[:, None, None])
    n0 = _noise_for(task, trials, _FIRST_FLOOR)
    costs = torch.cat([measured_cost(task, trial[None], n0, 2048) for trial in trials])
    # The lowest level that is nearly the best: deep in saturation no gradient leads back out.
    best = costs.min().item()
    slack = 0.25 * min(best, abs(1 - best) / 2)
    return task.limited(starts * levels[costs <= best + slack][-1]), n0


def _noise_for(task: Task, points: Tensor, floor: float) -> float:
    """The task's noise, raised if need be until even the best rival loses `floor` of its bits."""

    def all_lose_enough(n0: float) -> bool:
        return all(measured_cost(task, rival[None], n0, 1).item() > floor for rival in points)

    if all_lose_enough(task.n0):
        return task.n0
    n0 = _arrivals(task, points).var(-2).max().item()
    while n0 > task.n0 and all_lose_enough(n0):
        n0 /= 2
    return max(task.n0, n0)


@torch.no_grad()
def _arrivals(task: Task, points: Tensor) -> Tensor:
    """Where the points arrive on average."""
    return task.receive(points, task.noise(1, task.m, 2, task.width), task.n0)[1]
