"""The operations on complex tensors that torch's exporter lacks, in terms of those that it has."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_REARRANGEMENTS = {"__getitem__", "unsqueeze", "expand", "repeat"}


class WithComplexSupport(nn.Module):
    """Computes what `module` does."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> Tensor:
        with _ByParts():
            return self.module(*inputs)


class _ByParts(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        z, *rest = args or [None]
        if not isinstance(z, Tensor):
            return func(*args, **kwargs)
        operand = rest[0] if rest else None
        if not z.is_complex():
            if name in ("mul", "__mul__", "__rmul__") and isinstance(operand, complex):
                return torch.complex(z * operand.real, z * operand.imag)
        elif name in _REARRANGEMENTS:
            return torch.complex(*(func(part, *rest, **kwargs) for part in _parts(z)))
        elif name == "exp":
            size, angle = _parts(z)
            return torch.complex(size.exp() * angle.cos(), size.exp() * angle.sin())
        elif name in ("pow", "__pow__") and isinstance(operand, int) and operand > 0:
            return functools.reduce(torch.mul, [z] * operand)
        return func(*args, **kwargs)


def _parts(z: Tensor) -> tuple[Tensor, ...]:
    return torch.view_as_real(z.resolve_conj()).unbind(-1)
