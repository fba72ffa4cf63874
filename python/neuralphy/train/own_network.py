"""From any torch module to a model that runs on ONNX Runtime."""

import copy
import inspect
import io
import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.importing import Role, role_for
from neuralphy.importing.modems import encoder_inputs
from neuralphy.importing.role import agree
from neuralphy.models import onnx_file
from neuralphy.models.file import PICKLE_ADVICE
from neuralphy.models.imported import ImportedNetwork, chosen

LEARNING_RATE = 0.005
"""Adam's, at its highest, when one of our trainers is given a user's module."""

_SOURCE = "the module"
# (rows, length). A size that an exporter has frozen shows at any but the first.
_EXAMPLE_SIZES = (3, 12), (1, 9), (40, 22)


def from_torch(module: nn.Module, role: str = "demapper", **options: Any) -> Any:
    """The model that runs `module` in `role`, without torch. Its `save` writes a model file.

    docs/your-network.md gives each role's shapes and options. The exported network is checked
    against the module in evaluation mode, and is taken as it is: what looks like a mistake gives
    a `NetworkWarning`, which names the option that mends it. The result's `quality` holds its
    figures and its speed, beside those of the built-in method. The module is not changed.
    """
    if isinstance(options.get("encoder"), nn.Module):
        options["encoder"] = _points(options["encoder"], options.pop("m", None))
    place = role_for(role, options)
    model = place.adopt(exported(module, place))
    model.name = type(module).__name__.lower()
    return model


class InRole(nn.Module):
    """A user's module, called with all of its role's inputs. It is handed those that it takes."""

    def __init__(self, module: nn.Module, offered: Sequence[str]) -> None:
        super().__init__()
        if isinstance(module, str | os.PathLike):
            raise InputError(
                f"give the module itself, or an ONNX file to from_onnx. A saved module is "
                f"{PICKLE_ADVICE}"
            )
        if not isinstance(module, nn.Module):
            raise InputError(f"the network must be a torch.nn.Module, not {type(module).__name__}")
        self.module, self._offered = module, list(offered)
        parameters = inspect.signature(module.forward).parameters.values()
        if any(each.kind is each.VAR_POSITIONAL for each in parameters):
            names = self._offered
        else:
            needed = (p for p in parameters if p.kind is not p.VAR_KEYWORD)
            names = [p.name for p in needed if p.default is p.empty or p.name in offered]
        self.taken = chosen(names, offered, _SOURCE)

    def forward(self, *inputs: Tensor) -> Tensor:
        output = self.module(*(inputs[self._offered.index(name)] for name in self.taken))
        return output[0] if isinstance(output, tuple | list) else output

    def checked(self, *inputs: Tensor) -> Tensor:
        """The output, or an error that names the shapes which the module failed on."""
        given = zip(self._offered, inputs, strict=True)
        shapes = ", ".join(f"{name} {tuple(x.shape)}" for name, x in given if name in self.taken)
        try:
            output = self(*inputs)
        except Exception as error:
            raise InputError(f"{_SOURCE} fails on float32 {shapes}: {error}") from error
        if not isinstance(output, Tensor) or not output.is_floating_point():
            found = getattr(output, "dtype", type(output).__name__)
            raise InputError(
                f"{_SOURCE} must return real floats, with I and Q as pairs; not {found}"
            )
        if output.shape[:1] != inputs[0].shape[:1]:
            raise InputError(
                f"{_SOURCE} must give a row for each row of its input; for {shapes} it gave "
                f"{tuple(output.shape)}"
            )
        return output


def exported(module: nn.Module, role: Role) -> ImportedNetwork:
    """The module as an ONNX network that was seen to agree with it, at several sizes."""
    rng, names = np.random.default_rng(0), list(role.free_axes)
    examples = [role.example(rows, length, rng) for rows, length in _EXAMPLE_SIZES]
    with _evaluating(InRole(module, names)) as wrapped:
        expected = [wrapped.checked(*tensors(example)).numpy() for example in examples]
        if not all(np.isfinite(each).all() for each in expected):
            raise InputError(f"{_SOURCE} gives NaN or infinity for ordinary inputs")
        failures = []
        # Neither exporter takes all that the other does: only the tracer keeps a recurrent layer's
        # length free, and only torch.export knows complex numbers and the newest layers.
        for exporter in (_traced, _captured):
            try:
                with _quiet():
                    data = exporter(wrapped, tensors(examples[0]), role.free_axes)
                network = ImportedNetwork(
                    onnx_file.parse(data, _SOURCE).SerializeToString(), _SOURCE
                )
                _compare(network, examples, expected)
            except Exception as error:
                failures.append(error)
            else:
                return network
    cause = str(failures[0]).strip().partition("\n")[0]
    raise InputError(f"{_SOURCE} cannot be exported to ONNX: {cause}") from failures[-1]


@contextmanager
def learning(module: nn.Module, role: type[Role]) -> Iterator[InRole]:
    """The module in training mode, to be called with all of its role's inputs."""
    if not any(weights.requires_grad for weights in module.parameters()):
        raise InputError(f"{_SOURCE} has no parameters to train; import it with from_torch")
    wrapped = InRole(module.float(), list(role.free_axes))
    with _in_mode(wrapped, training=True), torch.enable_grad():
        yield wrapped


def tensors(inputs: Mapping[str, Array]) -> tuple[Tensor, ...]:
    return tuple(torch.tensor(x, dtype=torch.float32) for x in inputs.values())


def _traced(
    module: nn.Module, inputs: tuple[Tensor, ...], axes: dict[str, dict[int, str]]
) -> bytes:
    file: Any = io.BytesIO()
    # When it fails, its C++ half prints the whole graph.
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(1), "wb") as kept:
        os.dup2(nowhere.fileno(), 1)
        try:
            names: Any = {"input_names": list(axes), "dynamic_axes": axes}
            with mock.patch.object(Tensor, "unflatten", _unflatten):
                torch.onnx.export(module, inputs, file, opset_version=17, dynamo=False, **names)
        finally:
            os.dup2(kept.fileno(), 1)
    return file.getvalue()


def _unflatten(x: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """The tracer freezes the sizes after torch's own, and with them the length of attention."""
    dim %= x.dim()
    return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim + 1 :])


def _captured(
    module: nn.Module, inputs: tuple[Tensor, ...], axes: dict[str, dict[int, str]]
) -> bytes:
    free = tuple(dict.fromkeys(each, torch.export.Dim.AUTO) for each in axes.values())
    program = torch.onnx.export(
        module, inputs, input_names=list(axes), dynamic_shapes=(free,), dynamo=True, verbose=False
    )
    assert program is not None
    return program.model_proto.SerializeToString()


def _compare(
    network: ImportedNetwork, examples: Sequence[dict[str, Array]], expected: Sequence[Array]
) -> None:
    network.output_shapes(*examples)
    for example, wanted in zip(examples, expected, strict=True):
        found = network(example, len(wanted))
        if found.shape != wanted.shape or not agree(found, wanted):
            raise InputError(
                "ONNX Runtime's output differs from torch's. Does the module draw random numbers, "
                "or branch in Python on its input's values or size?"
            )


def _points(encoder: nn.Module, m: int | None) -> Array:
    """The encoder's output for all M messages, in the first form that it takes."""
    first = next((x for x in encoder.modules() if isinstance(x, nn.Linear | nn.Embedding)), None)
    if m is None and first is not None:
        m = first.in_features if isinstance(first, nn.Linear) else first.num_embeddings
    causes = []
    with _evaluating(InRole(encoder, ["messages"])) as wrapped:
        for messages in encoder_inputs(m):
            try:
                return wrapped(torch.from_numpy(messages)).resolve_conj().numpy()
            except (RuntimeError, IndexError, TypeError, ValueError) as error:
                causes.append(error)
    raise InputError(f"the encoder takes no one-hot rows, labels or bits for m={m}: {causes[0]}")


@contextmanager
def _evaluating(module: InRole) -> Iterator[InRole]:
    """The module in evaluation mode, in float32 on the CPU. The user's is left as it was."""
    weights = (
        x for x in module.state_dict().values() if torch.is_tensor(x) and x.is_floating_point()
    )
    if any(x.dtype != torch.float32 or not x.is_cpu for x in weights):
        module = copy.deepcopy(module).cpu().float()
    fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # Fused attention has no ONNX form.
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]), _in_mode(module, training=False):
            yield module
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)


@contextmanager
def _in_mode(module: nn.Module, training: bool) -> Iterator[None]:
    modes = [(layer, layer.training) for layer in module.modules()]
    module.train(training)
    try:
        yield
    finally:
        for layer, mode in modes:
            layer.training = mode


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporters warn of what might go wrong. We check whether it did."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with (
            warnings.catch_warnings(),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
