"""Local descent and basin hopping, on many candidates side by side.

A candidate is a few dozen numbers, so one at a time would spend its life in the interpreter.
"""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.progress import Progress

Loss: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""Candidates (B, M, N) to their losses (B,) and gradients (B, M, N)."""

Ranked: TypeAlias = tuple[Array, Array]
"""Candidates (B, M, N) and their losses (B,)."""

_MEMORY = 6
_PATIENCE = 8
_CULL_EVERY = 6


def descend(loss: Loss, start: Array, steps: int, first_move: float = 0.05) -> Ranked:
    """L-BFGS for each candidate. A step that fails is retried shorter while the others go on."""
    x = start.reshape(len(start), -1).copy()
    value, gradient = loss(start)
    gradient = gradient.reshape(x.shape)
    tiny = np.finfo(x.dtype).eps ** 2
    scale = first_move / (np.abs(gradient).max(axis=1) + tiny**0.5)
    length = np.ones_like(scale)
    history: deque[tuple[Array, Array, Array]] = deque(maxlen=_MEMORY)
    idle = 0
    for _ in range(steps):
        move = _newton_step(gradient, scale, history) * -length[:, None]
        new_value, new_gradient = loss((x + move).reshape(start.shape))
        better = new_value < value
        idle = 0 if (value - new_value > 1e-11 * np.abs(value)).any() else idle + 1
        change = new_gradient.reshape(x.shape) - gradient
        move[~better] = change[~better] = 0
        x += move
        gradient = gradient + change
        value = np.where(better, new_value, value)
        curvature = _dot(move, change)
        convex = curvature > tiny
        history.append((move, change, convex / np.maximum(curvature, tiny)))
        scale = np.where(convex, curvature / (_dot(change, change) + tiny), scale)
        length = np.where(better, np.minimum(length * 4, 1), np.maximum(length / 4, 1e-6))
        scale[better & ~convex] *= 2
        if idle == _PATIENCE:
            break
    return x.reshape(start.shape), value


def hop(
    starts: Array,
    relax: Callable[[Array], Ranked],
    disturb: Callable[[Array], Array],
    rounds: int,
    chains: int,
    temperature: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Ranked:
    """The best local optima found, best first, by `chains` walks from optimum to optimum.

    The walks are independent, so that they keep to different funnels. Now and then the worst
    quarter restart from the best optima so far.
    """
    current, losses = relax(starts)
    leaders = np.resize(np.argsort(losses, kind="stable"), chains)
    best = fittest([(current, losses)], chains)
    current, losses = current[leaders], losses[leaders]
    for done in range(1, rounds + 1):
        trial, trial_losses = relax(disturb(current.copy()))
        best = fittest([best, (trial, trial_losses)], chains)
        moved = trial_losses < losses + rng.exponential(temperature, chains)
        current[moved], losses[moved] = trial[moved], trial_losses[moved]
        if done % _CULL_EVERY == 0:
            worst = np.argsort(-losses, kind="stable")[: min(len(best[1]), (chains + 2) // 4)]
            current[worst], losses[worst] = (part[: len(worst)] for part in best)
        progress(done / rounds)
    return best


def fittest(groups: list[Ranked], count: int) -> Ranked:
    """The best `count` candidates, best first. Losses are logarithms; near ties count as one."""
    candidates, losses = (np.concatenate(part) for part in zip(*groups, strict=True))
    order = np.argsort(losses, kind="stable")
    _, distinct = np.unique(np.floor((losses[order] - losses[order[0]]) / 1e-4), return_index=True)
    chosen = order[distinct[:count]]
    return candidates[chosen], losses[chosen]


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The progress of one stage, which takes the whole from `start` to `end`."""
    return lambda done: progress(start + done * (end - start))


def _newton_step(
    gradient: Array, scale: Array, history: deque[tuple[Array, Array, Array]]
) -> Array:
    step = gradient.copy()
    shares = []
    for move, change, weight in reversed(history):
        shares.append(weight * _dot(move, step))
        step -= shares[-1][:, None] * change
    step *= scale[:, None]
    for (move, change, weight), share in zip(history, reversed(shares), strict=True):
        step += (share - weight * _dot(change, step))[:, None] * move
    return step


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("bi,bi->b", a, b)
