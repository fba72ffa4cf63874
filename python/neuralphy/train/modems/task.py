"""What a modem is trained for: its size, power limit, channel, noise and loss."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neuralphy.arrays import to_bits
from neuralphy.blas import one_thread
from neuralphy.errors import InputError, one_of
from neuralphy.modem.base import bits_for
from neuralphy.train.transmitters.probing import INSIDE

LOSSES = ("symbols", "bits")
MAX_POINTS = 4096
_DRAWS_FOR_MOMENTS = 32


@dataclass(frozen=True)
class Task:
    """`channel` maps complex (symbols, samples a symbol) to the same, ahead of the white noise.

    With `peak` no complex sample exceeds that amplitude. Without it the mean energy is 1/2 a real
    dimension. Points are real (..., M, N), where the leading axes count rival constellations.
    """

    m: int
    n: int
    loss: str
    n0: float
    peak: float | None
    channel: Callable[[Tensor], Tensor] | None
    rng: np.random.Generator
    device: torch.device = torch.device("cpu")  # noqa: RUF009 (a device is immutable)

    def tensor(self, values: Any) -> Tensor:
        return torch.tensor(np.asarray(values), dtype=torch.float32, device=self.device)

    def limited(self, points: Tensor) -> Tensor:
        """The nearest points that keep to the power limit."""
        if self.peak is None:
            return points * (2 * points.square().mean((-2, -1), keepdim=True)).rsqrt()
        pairs = paired(points)
        excess = (pairs.square().sum(-1, keepdim=True) / (self.peak * INSIDE) ** 2).clamp(min=1)
        return (pairs * excess.rsqrt()).flatten(-2)[..., : self.n]

    @property
    def width(self) -> int:
        """The real coordinates that arrive. A channel may turn an odd N's last I into its Q."""
        return self.n if self.channel is None else self.n + self.n % 2

    def arrive(self, points: Tensor, repeats: int) -> Tensor:
        """Each point after the channel, before the white noise: (..., M, repeats, width).

        Each rival's symbols are sent in a random order, so a channel with memory meets random data.
        """
        sent = points.unsqueeze(-2).expand(*points.shape[:-1], repeats, self.n)
        if self.channel is None:
            return sent
        samples = torch.view_as_complex(paired(sent).contiguous())
        order = torch.from_numpy(self.rng.permutation(points.shape[-2] * repeats)).to(self.device)
        shuffled = samples.flatten(-3, -2).index_select(-2, order)
        received = self.channel(shuffled.flatten(0, -2)).reshape(shuffled.shape)
        received = torch.empty_like(received).index_copy(-2, order, received)
        return torch.view_as_real(received.reshape(samples.shape)).flatten(-2)

    def noise(self, *shape: int) -> Tensor:
        """Unit noise (..., repeats, width) in opposite pairs, which steadies a gradient."""
        *points, repeats, width = shape
        half = self.tensor(self.rng.standard_normal((*points, repeats // 2, width), np.float32))
        return torch.cat([half, -half], -2)

    def add_noise(self, arrived: Tensor, n0: float | Tensor) -> Tensor:
        return arrived + self.noise(*arrived.shape) * (n0 / 2) ** 0.5

    def receive(
        self, points: Tensor, noise: Tensor, n0: float
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """What is received with this unit `noise`, and each point's mean and covariance.

        In white noise alone there are no covariances to tell apart, and they are None.
        """
        noise, repeats = noise * (n0 / 2) ** 0.5, noise.shape[-2]
        if self.channel is None:
            return points[..., None, :] + noise, points, None
        arrived = self.arrive(points, max(repeats, _DRAWS_FOR_MOMENTS, 8 * self.n))
        # Scores are differences of large squares, which an offset would rob of their precision.
        arrived = arrived - arrived.detach().mean((-3, -2), keepdim=True)
        means, spreads = moments(arrived)
        return arrived[..., :repeats, :] + noise, means, self.with_noise(spreads, n0)

    def with_noise(self, spreads: Tensor, n0: float) -> Tensor:
        """Covariances with white noise added, and enough of it to invert them in float32."""
        white = n0 / 2 + 1e-5 * spreads.detach().amax((-2, -1), keepdim=True)
        return spreads + white * torch.eye(self.width, device=self.device)

    def costs(self, scores: Tensor) -> Tensor:
        """Each symbol's cross-entropy as a share of ln M, from scores (..., M sent, repeats, M)."""
        if self.loss == "symbols":
            return symbol_costs(scores)
        chances = scores.softmax(-1) @ self._bit_values
        zeros, ones = (chances * self._bit_values[:, None]).chunk(2, -1)
        return -(zeros + ones + 1e-30).log2().mean(-1)

    @cached_property
    def _bit_values(self) -> Tensor:
        """(M, 2·bits): which of a label's bits are 0, then which are 1."""
        bits = to_bits(np.arange(self.m), bits_for(self.m))
        return self.tensor(np.hstack([1 - bits, bits]))


def checked_loss(loss: str, m: int) -> str:
    if one_of("loss", loss, LOSSES) == "bits":
        bits_for(m)
    return loss


def moments(arrived: Tensor) -> tuple[Tensor, Tensor]:
    """The means (..., M, width) and covariances of draws (..., M, repeats, width)."""
    means = arrived.mean(-2, keepdim=True)
    offsets = arrived - means
    return means.squeeze(-2), offsets.mT @ offsets / (arrived.shape[-2] - 1)


def symbol_costs(scores: Tensor) -> Tensor:
    return scores.log_softmax(-1).diagonal(dim1=-3, dim2=-1).mT / -math.log(scores.shape[-1])


def paired(points: Tensor) -> Tensor:
    """Real (..., N) as (..., samples, 2). For odd N the last Q is zero."""
    return torch.unflatten(torch.nn.functional.pad(points, (0, points.shape[-1] % 2)), -1, (-1, 2))


def usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].partition(". ")[0]
        raise InputError(f"torch cannot use the device {name!r}: {cause}") from None
    return device


@contextmanager
def training() -> Iterator[None]:
    """Gradients on, and one thread: on tensors this small, more only wait for each other."""
    with one_thread(), torch.set_grad_enabled(True):
        yield
