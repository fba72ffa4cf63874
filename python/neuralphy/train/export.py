"""From a torch network to the inference pass that runs without torch."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from neuralphy.errors import InputError
from neuralphy.models import Layer, Network

_ACTIVATIONS: dict[type[nn.Module], str] = {nn.ReLU: "relu", nn.Tanh: "tanh"}


def dense(widths: Sequence[int], activation: type[nn.Module] | None = nn.ReLU) -> nn.Sequential:
    """Dense layers of these widths, input first, with `activation` after all but the last."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        if layers and activation:
            layers.append(activation())
        layers.append(nn.Linear(inputs, outputs))
    return nn.Sequential(*layers)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's global generator, which its layers draw from, and put it back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def export_network(module: nn.Sequential) -> Network:
    """The `Network` that computes what a stack of Linear, ReLU and Tanh layers does."""
    layers: list[Layer] = []
    for part in module:
        if isinstance(part, nn.Linear):
            weight = part.weight.detach().cpu().numpy()
            bias = np.zeros(len(weight)) if part.bias is None else part.bias.detach().cpu().numpy()
            layers.append(Layer(weight, bias))
        elif type(part) in _ACTIVATIONS and layers and layers[-1].activation == "linear":
            layers[-1] = replace(layers[-1], activation=_ACTIVATIONS[type(part)])
        else:
            raise InputError(f"cannot export {part}: use Linear layers, each with ReLU or Tanh")
    return Network(layers)
