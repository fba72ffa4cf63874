"""The optimiser and the trainable constellation that every way of training a modem shares."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from neuralphy.errors import InputError
from neuralphy.progress import Progress
from neuralphy.train.modems.task import Task, paired

_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.95, "eps": 1e-12, "weight_decay": 0}


class Descent:
    """Adam on modules, each with its own rate, which warms up and then falls to zero.

    It calls torch's function, since making a `torch.optim.Adam` imports torch's whole compiler.
    """

    def __init__(self, rates: Sequence[tuple[nn.Module, float]], steps: int) -> None:
        self._groups = [
            ([p for p in module.parameters() if p.requires_grad], rate) for module, rate in rates
        ]
        # Each parameter's two moments, and its count of steps.
        self._state = {
            p: (torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device="cpu"))
            for group, _ in self._groups
            for p in group
        }
        self._steps = steps
        self._taken = 0

    def step(self, cost: Tensor) -> None:
        if not cost.isfinite():
            raise InputError("the channel gave NaN or infinite samples or gradients in training")
        part = self._taken / self._steps
        for p in self._state:
            p.grad = None
        # A channel may have parameters of its own, which must be left alone.
        cost.backward(inputs=list(self._state))  # type: ignore[no-untyped-call]
        for group, rate in self._groups:
            self._move(group, rate * min(1, 10 * part + 0.1) * (1 - part))
        self._taken += 1

    @torch.no_grad()
    def _move(self, group: list[nn.Parameter], rate: float) -> None:
        if rows := [(p, p.grad, *self._state[p]) for p in group if p.grad is not None]:
            values, gradients, means, squares, counts = map(list, zip(*rows, strict=True))
            state: tuple[Any, ...] = values, gradients, means, squares, [], counts
            adam(*state, lr=rate, amsgrad=False, maximize=False, **_ADAM)


class Table(nn.Module):
    """An encoder that is a row for each label: a dense layer on one-hot input, with no waste.

    Near saturation a point's outward gradient is tiny beside the sideways one. So each sample
    also has a drive, ln of a gain, which lets Adam scale the two separately.
    """

    def __init__(self, task: Task, points: Tensor) -> None:
        super().__init__()
        self._task = task
        # Steps must suit the inner points, even when the outer ones lie far into saturation.
        lengths = points.norm(dim=-1, keepdim=True) / task.n**0.5
        self._unit = lengths.quantile(0.4, -2, keepdim=True) + 0.05 * lengths.mean(-2, keepdim=True)
        self.rows = nn.Parameter(points / self._unit)
        self.drives = nn.Parameter(torch.zeros_like(paired(points)[..., :1]))
        self.rate = 0.15 * task.m ** (-1 / max(2, task.n))

    def forward(self) -> Tensor:
        """The points, within the task's power limit."""
        pairs, peak = paired(self.rows * self._unit), self._task.peak
        if peak is None:
            return self._task.limited((pairs * self.drives.exp()).flatten(-2)[..., : self._task.n])
        # Projecting the parameters, not the output, lets a point on the rim come back inside.
        radius = pairs.norm(dim=-1, keepdim=True).clamp(min=1e-20)
        with torch.no_grad():
            rim = (peak / radius).log()
            self.drives.clamp_(max=rim)
        # There the rows set only the angle: Adam would bend an outward pull toward a diagonal.
        pairs = pairs * torch.where(self.drives > rim - 0.01, radius.detach() / radius, 1)
        return (pairs * self.drives.exp()).flatten(-2)[..., : self._task.n]


def within(progress: Progress, start: float, end: float) -> Progress:
    """The `Progress` of a stage that takes the whole from `start` to `end`."""
    return lambda done: progress(start + (end - start) * done)
