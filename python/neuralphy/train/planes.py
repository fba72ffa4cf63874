"""Recording the information planes of a torch module while it trains."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from neuralphy.errors import InputError, integer
from neuralphy.information import InformationPlanes, PlaneLog


class PlaneRecorder:
    """Watches a module's input, hidden layers and output. Call `record` after each forward pass.

    `layers` are the hidden layers, as submodules or their names, from the input on. By default they
    are the submodules with parameters of their own, in the order they run and without the last; an
    activation function that takes such a layer's output stands in for it. `every` thins the steps,
    and `log` holds the estimator's settings. Training is not changed in any way.

    >>> net = torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.Tanh(), torch.nn.Linear(2, 4))
    >>> recorder, x = PlaneRecorder(net), torch.eye(4)
    >>> recorder.record((net(x) - x).square().mean())
    >>> recorder.finish().layers
    ['1 (2)']
    """

    def __init__(
        self,
        module: torch.nn.Module,
        layers: Sequence[torch.nn.Module | str] | None = None,
        every: int = 1,
        log: PlaneLog | None = None,
    ) -> None:
        self._log = log or PlaneLog()
        self._every = integer("every", every, 1, 10**9)
        self._calls = 0
        self._automatic = layers is None
        self._seen: list[tuple[str, torch.Tensor]] = []
        self._latest: torch.Tensor | None = None
        watched = _default_layers(module) if layers is None else _named(module, layers)
        self._hooks = [
            module.register_forward_pre_hook(self._start_pass, with_kwargs=True),
            *(layer.register_forward_hook(partial(self._see, name)) for name, layer in watched),
            module.register_forward_hook(self._end_pass),
        ]

    def record(self, loss: torch.Tensor | float, step: int | None = None) -> None:
        """Log the latest forward pass. `step` defaults to the number of earlier calls."""
        if self._is_due():
            if not self._seen:
                raise InputError("the module has not run since the last step was recorded")
            self._log.layers = [f"{name} ({rows[0].numel()})" for name, rows in self._seen[1:-1]]
            self._log.add(
                [rows.numpy() for _, rows in self._seen],
                loss.item() if isinstance(loss, torch.Tensor) else loss,
                self._calls if step is None else step,
            )
            self._seen = []
        self._calls += 1

    def finish(self) -> InformationPlanes:
        """Let go of the module, and return the record."""
        for hook in self._hooks:
            hook.remove()
        return self._log.finish()

    def _is_due(self) -> bool:
        return self._calls % self._every == 0

    def _start_pass(self, module: Any, arguments: Any, keywords: dict[str, Any]) -> None:
        self._seen, self._latest = [], None
        if self._is_due():
            self._keep("input", [*arguments, *keywords.values()])

    def _see(self, name: str, layer: torch.nn.Module, arguments: Any, output: Any) -> None:
        if not self._is_due():
            return
        if self._automatic and _is_activation(layer):
            if not arguments or arguments[0] is not self._latest:
                return
            self._seen.pop()
        self._latest = self._keep(name, output)

    def _end_pass(self, module: Any, arguments: Any, output: Any) -> None:
        if self._is_due():
            if self._automatic and len(self._seen) > 1:
                self._seen.pop()
            self._keep("output", output)

    def _keep(self, name: str, value: Any) -> torch.Tensor:
        while isinstance(value, tuple | list) and value:
            value = value[0]
        if not isinstance(value, torch.Tensor) or value.ndim == 0:
            raise InputError(f"the {name!r} to be recorded is not a tensor with a batch axis")
        # A copy, since a later layer may work in place.
        dtype = torch.complex128 if value.is_complex() else torch.float64
        rows = value.detach()[: self._log.samples].to("cpu", dtype, copy=True)
        self._seen.append((name, rows))
        return value


def _has_parameters(layer: torch.nn.Module) -> bool:
    return next(layer.parameters(recurse=False), None) is not None


def _is_activation(layer: torch.nn.Module) -> bool:
    is_attention = isinstance(layer, torch.nn.MultiheadAttention)
    return type(layer).__module__ == torch.nn.ReLU.__module__ and not is_attention


def _default_layers(module: torch.nn.Module) -> list[tuple[str, torch.nn.Module]]:
    return [
        (name, layer)
        for name, layer in module.named_modules()
        if name and (_has_parameters(layer) or _is_activation(layer))
    ]


def _named(
    module: torch.nn.Module, layers: Sequence[torch.nn.Module | str]
) -> list[tuple[str, torch.nn.Module]]:
    known = {name: layer for name, layer in module.named_modules() if name}
    names = {layer: name for name, layer in known.items()} | {name: name for name in known}
    for layer in layers:
        if layer not in names:
            raise InputError(f"{layer!r} is no layer of the module, which has: {', '.join(known)}")
    return [(names[layer], known[names[layer]]) for layer in layers]
