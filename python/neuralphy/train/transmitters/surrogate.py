"""A differentiable stand-in for a link, fitted to what was sent and what arrived."""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy.arrays import Array, to_coordinates
from neuralphy.progress import Progress
from neuralphy.train.descent import Descent
from neuralphy.train.export import dense
from neuralphy.train.modems.task import Task, paired

# An amplifier's knee may lie far below the peak, so the input is also seen through limiters.
_KNEES = (0.5, 0.15, 0.045, 0.015)
_WIDTH = 48
_BATCH = 512


class Surrogate(nn.Module):
    """For a sample x with |x| <= 1, the mean and covariance of the sample that arrives.

    The covariance is exp([[s + a, b], [b, s - a]]). Unlike a factor of it, s, a and b vary
    smoothly all the way round the origin when phase noise stretches it along a circle.
    """

    def __init__(self) -> None:
        super().__init__()
        inputs = 2 + 2 * len(_KNEES)
        self.network = dense([inputs, _WIDTH, _WIDTH, 5], nn.SiLU)
        self.shortcut = nn.Linear(inputs, 2)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mean (..., 2), s (...) and (a, b) (..., 2), for real pairs (..., 2)."""
        power = x.square().sum(-1, keepdim=True)
        limited = x[..., None, :] * (power + x.new_tensor(_KNEES) ** 2).rsqrt()[..., None]
        features = torch.cat([x, limited.flatten(-2)], -1)
        out = self.network(2 * features)
        size = (3 * out[..., 2] - 2).clamp(-14, 6)
        return self.shortcut(features) + out[..., :2], size, out[..., 3:]

    def surprise(self, x: Tensor, y: Tensor) -> Tensor:
        """The mean of -ln p(y | x), less ln 2π."""
        mean, size, stretch = self(x)
        error = y - mean
        weighted = (_exponential(-size, -stretch) * error[..., None, :]).sum(-1)
        return (0.5 * (weighted * error).sum(-1) + size).mean()

    def fit(
        self,
        x: Array,
        y: Array,
        steps: int,
        rate: float,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        """Go on learning from complex samples; `y` has about unit variance."""
        sent, received = pairs(x), pairs(y)
        # A few samples must not be gone over so often that their noise is learned.
        steps = min(steps, 150 + len(x) // 8)
        descent = Descent([(self, rate)], steps)
        for step in range(steps):
            rows = torch.from_numpy(rng.integers(len(x), size=_BATCH))
            descent.step(self.surprise(sent[rows], received[rows]))
            progress((step + 1) / steps)

    def gaussians(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The means (..., width) and covariances of symbols (..., N), as whole samples."""
        mean, size, stretch = self(paired(points))
        blocks = _exponential(size, stretch)
        samples = blocks.shape[-3]
        covariances = blocks[..., None, :] * torch.eye(samples)[:, None, :, None]
        return mean.flatten(-2), covariances.flatten(-2).flatten(-3, -2)


@dataclass(frozen=True)
class SurrogateTask(Task):
    """A task whose channel is a surrogate. That holds the link's noise, and `n0` is any more."""

    surrogate: Surrogate = field(kw_only=True)

    def receive(self, points: Tensor, noise: Tensor, n0: float) -> tuple[Tensor, Tensor, Tensor]:
        means, covariances = self.surrogate.gaussians(points)
        covariances = self.with_noise(covariances, n0)
        return (
            means[..., None, :] + noise @ torch.linalg.cholesky(covariances).mT,
            means,
            covariances,
        )

    @property
    def width(self) -> int:
        return self.n + self.n % 2


def pairs(samples: Array) -> Tensor:
    return torch.from_numpy(to_coordinates(samples.astype(np.complex64), 2))


def _exponential(size: Tensor, stretch: Tensor) -> Tensor:
    """exp([[size + a, b], [b, size - a]]), as (..., 2, 2)."""
    length = (stretch.square().sum(-1) + 1e-8).sqrt()
    bounded = length.clamp(max=math.log(100))
    a, b = (stretch * (bounded.sinh() / length)[..., None]).unbind(-1)
    even = bounded.cosh()
    matrix = torch.stack([even + a, b, b, even - a], -1) * size.exp()[..., None]
    return torch.unflatten(matrix, -1, (2, 2))
