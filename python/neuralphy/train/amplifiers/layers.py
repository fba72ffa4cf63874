"""A `Cascade` in torch, so that it can be trained, or trained through."""

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy.arrays import Array
from neuralphy.channels.base import power
from neuralphy.models import Network
from neuralphy.models.cascade import SOFTENING, Branch, Cascade, Curve, NeuralBranch
from neuralphy.train.export import dense, export_network


class TrainableCascade(nn.Module):
    """Takes complex (rows, n). Each row is taken to repeat, so only its middle is as in NumPy.

    `filters`, `curves` and `networks` hold the parameters by kind, for each wants its own rate.
    """

    def __init__(self, cascade: Cascade) -> None:
        super().__init__()
        self.memory = cascade.memory
        self.sections = [
            [_Branch(b) if isinstance(b, Branch) else _NeuralBranch(b) for b in section]
            for section in cascade.sections
        ]
        branches = [branch for section in self.sections for branch in section]
        plain = [branch for branch in branches if isinstance(branch, _Branch)]
        self.filters = nn.ModuleList(branch.filter for branch in plain)
        self.curves = nn.ModuleList(branch.curve for branch in plain if branch.curve)
        self.networks = nn.ModuleList(b.network for b in branches if isinstance(b, _NeuralBranch))

    def forward(self, v: Tensor) -> Tensor:
        for section in self.sections:
            amplitudes = (power(v) + 1e-20).sqrt()
            outputs = [branch(v, amplitudes) for branch in section]
            v = sum(outputs[1:], outputs[0])
        return v

    def export(self) -> Cascade:
        return Cascade([[branch.export() for branch in section] for section in self.sections])


def new_neural_branch(memory: int, width: int) -> NeuralBranch:
    """A branch with two hidden layers from torch's generator, which adds nothing as yet."""
    network = dense([6 * memory + 3, width, width, 2], nn.Tanh)
    for parameter in network[-1].parameters():
        nn.init.zeros_(parameter)
    return NeuralBranch(export_network(network))


def tensor(samples: Array) -> Tensor:
    return torch.from_numpy(np.array(samples, np.complex64))


def spectrum(taps: Tensor, n: int) -> Tensor:
    """The response (..., n) of filters whose middle tap has no delay."""
    count = taps.shape[-1]
    response: Tensor = torch.fft.fft(
        nn.functional.pad(taps, (0, n - count)).roll(-(count // 2), -1)
    )
    return response


class _Adjustable(nn.Module):
    """Complex numbers, as their start plus a learned change in units of `unit`.

    Adam's steps have one size, so this sets the size that suits each number.
    """

    def __init__(self, start: Array, unit: Array | float) -> None:
        super().__init__()
        self._start, self._unit = tensor(start), tensor(np.asarray(unit))
        self.change = nn.Parameter(torch.zeros(*start.shape, 2))

    def forward(self) -> Tensor:
        return self._start + self._unit * torch.view_as_complex(self.change)

    def export(self) -> Array:
        return self().detach().numpy()


class _Branch:
    def __init__(self, branch: Branch) -> None:
        self._original = branch
        # A single tap would only repeat what a curve or another filter can learn.
        self._has_filter = branch.taps.size > 1
        self.filter = _Adjustable(branch.taps, np.abs(branch.taps).max() or 1.0)
        self.filter.requires_grad_(self._has_filter)
        self.curve = None
        if curve := branch.curve:
            gains = np.abs(curve.values) / curve.knots
            self.curve = _Adjustable(curve.values, curve.knots * np.median(gains[gains > 0]))
            self.curve.requires_grad_(len(curve.knots) > 1)  # A limiter stays where it is.
            self._knots = torch.from_numpy(np.r_[np.float32(0), curve.knots])

    def __call__(self, v: Tensor, amplitudes: Tensor) -> Tensor:
        if self.curve:
            v = v * self._gains(self.curve(), amplitudes.roll(self._original.lag, -1))
        taps, period = self.filter(), self._original.period
        if not self._has_filter:
            return v * taps[0]
        n = v.shape[-1]
        responses = spectrum(taps, n)
        if period == 1:
            return torch.fft.ifft(torch.fft.fft(v) * responses)
        phases = torch.arange(n) % period == torch.arange(period)[:, None]
        return torch.fft.ifft((torch.fft.fft(v[:, None] * phases) * responses).sum(1))

    def _gains(self, values: Tensor, amplitudes: Tensor) -> Tensor:
        """On each stretch between knots, the gain is slope + intercept / amplitude."""
        values = nn.functional.pad(values, (1, 0))
        slopes = nn.functional.pad(values.diff() / self._knots.diff(), (0, 1))
        lines = torch.view_as_real(torch.stack([slopes, values - slopes * self._knots], 1))
        stretch = torch.bucketize(amplitudes.detach(), self._knots[1:])
        slope, intercept = torch.view_as_complex(lines.index_select(0, stretch.flatten())).unbind(1)
        return (slope + intercept * amplitudes.flatten().reciprocal()).view(amplitudes.shape)

    def export(self) -> Branch:
        curve = Curve(self._knots[1:].numpy(), self.curve.export()) if self.curve else None
        return Branch(self.filter.export(), curve, self._original.lag)


class _NeuralBranch:
    def __init__(self, branch: NeuralBranch) -> None:
        self._memory = branch.memory
        self.network = _trainable(branch.network)

    def __call__(self, v: Tensor, amplitudes: Tensor) -> Tensor:
        phases = v * (amplitudes**2 + SOFTENING).rsqrt()
        neighbours, sizes = (
            torch.stack([signal.roll(-d, -1) for d in range(-self._memory, self._memory + 1)], -1)
            for signal in (v, amplitudes)
        )
        turned = torch.view_as_real(neighbours * phases.conj()[..., None]).flatten(-2)
        return phases * torch.view_as_complex(self.network(torch.cat([turned, sizes], -1)))

    def export(self) -> NeuralBranch:
        return NeuralBranch(export_network(self.network))


def _trainable(network: Network) -> nn.Sequential:
    module = dense(network.widths, nn.Tanh)
    for linear, layer in zip(list(module)[::2], network.layers, strict=True):
        weights = {"weight": torch.tensor(layer.weight), "bias": torch.tensor(layer.bias)}
        linear.load_state_dict(weights)
    return module
