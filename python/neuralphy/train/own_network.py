"""From any torch module to a model that runs on ONNX Runtime."""

import copy
import inspect
import io
import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from inspect import Parameter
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
from neuralphy.importing.rewrites import runnable
from neuralphy.importing.role import agree
from neuralphy.models import onnx_file
from neuralphy.models.file import PICKLE_ADVICE
from neuralphy.models.imported import ImportedNetwork, chosen
from neuralphy.train.complex_export import WithComplexSupport

LEARNING_RATE = 0.005
"""Adam's, at its highest, when one of our trainers is given a user's module."""

_SOURCE = "the module"
# (rows, length). A size that an exporter has frozen shows at any but the first.
_EXAMPLE_SIZES = (3, 12), (1, 9), (40, 22)
_NOISE_FACTORS = 1 / 30, 30
_NOT_FINITE = "It gives NaN or infinity for some ordinary inputs. Each NaN is taken as zero."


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
        self.is_wide = False
        """Whether the module is handed float64."""
        self._parameters_fed = _fed(module, self._offered)
        self.taken = chosen([each.name for each in self._parameters_fed], offered, _SOURCE)

    def forward(self, *inputs: Tensor) -> Tensor:
        given = [x.double() if self.is_wide and x.is_floating_point() else x for x in inputs]
        by_place, by_name = [], {}
        for parameter, name in zip(self._parameters_fed, self.taken, strict=True):
            if parameter.kind is parameter.KEYWORD_ONLY:
                by_name[parameter.name] = given[self._offered.index(name)]
            else:
                by_place.append(given[self._offered.index(name)])
        output = self.module(*by_place, **by_name)
        return output[0] if isinstance(output, tuple | list) else output

    def in_its_precision(self, *inputs: Tensor) -> Tensor:
        """The output for float32, or else for float64, which the module is given from then on."""
        errors = []
        for is_wide in self.is_wide, True:
            self.is_wide = is_wide
            try:
                return self(*inputs)
            except (RuntimeError, ValueError) as error:
                errors.append(error)
        self.is_wide = any(x.dtype == torch.float64 for x in self.parameters())
        raise errors[self.is_wide]

    def checked(self, *inputs: Tensor) -> Tensor:
        """The output, or an error that names the shapes which the module failed on."""
        given = zip(self._offered, inputs, strict=True)
        shapes = ", ".join(f"{name} {tuple(x.shape)}" for name, x in given if name in self.taken)
        try:
            output = self.in_its_precision(*inputs)
        except Exception as error:
            raise InputError(f"{_SOURCE} fails on {shapes}: {error}") from error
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


def _fed(module: nn.Module, offered: list[str]) -> list[Parameter]:
    """The parameters of `forward` that get an input."""
    if isinstance(module, torch.jit.ScriptModule):
        arguments = module.forward.schema.arguments[1:]  # type: ignore[attr-defined]
        return [Parameter(each.name, Parameter.POSITIONAL_ONLY) for each in arguments]
    parameters = list(inspect.signature(module.forward).parameters.values())
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return [Parameter(name, Parameter.POSITIONAL_ONLY) for name in offered]
    names, fed = [each.name for each in parameters], list[Parameter]()
    for place, each in enumerate(parameters):
        # The call is module(y, n0), whatever the noise is called and though it has a default.
        is_noise = offered[place : place + 1] == ["n0"] and "n0" not in names
        is_noise &= each.kind is not each.KEYWORD_ONLY and not isinstance(each.default, bool | str)
        is_wanted = each.default is each.empty or each.name in offered or is_noise
        if is_wanted and each.kind is not each.VAR_KEYWORD:
            fed.append(each if len(fed) == place else each.replace(kind=each.KEYWORD_ONLY))
    return fed


def exported(module: nn.Module, role: Role) -> ImportedNetwork:
    """The module as an ONNX network that was seen to agree with it, at several sizes and SNRs."""
    rng, axes = np.random.default_rng(0), role.free_axes
    examples = [role.example(rows, length, rng) for rows, length in _EXAMPLE_SIZES]
    if "n0" in axes:
        examples += [examples[0] | {"n0": examples[0]["n0"] * each} for each in _NOISE_FACTORS]
    fixed = role.example(role.fixed_rows, _EXAMPLE_SIZES[0][1], rng)
    lengths = {name: {k: text for k, text in each.items() if k} for name, each in axes.items()}
    # Neither exporter takes all that the other does: only the tracer keeps a recurrent layer's
    # length free, and only torch.export knows complex numbers and the newest layers. Both freeze
    # len(y), which is right for a fixed batch size.
    ways = (_traced, examples[0], axes), (_captured, examples[0], axes), (_traced, fixed, lengths)
    with _evaluating(InRole(module, list(axes))) as wrapped:
        expected = [_expected(wrapped, example) for example in examples]
        finite = np.concatenate([np.isfinite(x).ravel() for x in expected[: len(_EXAMPLE_SIZES)]])
        if not finite.any():
            raise InputError(f"{_SOURCE} gives NaN or infinity for ordinary inputs")
        failures = []
        for exporter, example, free in ways:
            try:
                with _quiet():
                    data = exporter(wrapped, tensors(example), free)
                network = runnable(onnx_file.parse(data, _SOURCE), _SOURCE, role)
                _compare(network, examples, expected)
            except Exception as error:
                failures.append(error)
            else:
                network.notes = [] if finite.all() else [_NOT_FINITE]
                return network
    # The tracer fails on all complex numbers, so only torch.export can name the operation.
    cause: BaseException = failures["complex" in str(failures[0]).partition("\n")[0]]
    while cause.__cause__:
        cause = cause.__cause__
    reason = str(cause).strip().partition("\n")[0]
    raise InputError(f"{_SOURCE} cannot be exported to ONNX: {reason}") from failures[1]


def _expected(module: InRole, example: dict[str, Array]) -> Array:
    inputs = tensors(example)
    try:
        return module.checked(*inputs).numpy()
    except InputError:
        if len(inputs[0]) > 1:
            raise
    # A bare squeeze() takes away a batch axis of one.
    return module.checked(*(torch.cat([x, x]) for x in inputs)).numpy()[:1]


@contextmanager
def learning(module: nn.Module, role: type[Role]) -> Iterator[InRole]:
    """The module in training mode, to be called with all of its role's inputs."""
    if not any(weights.requires_grad for weights in module.parameters()):
        raise InputError(f"{_SOURCE} has no parameters to train; import it with from_torch")
    wrapped = InRole(module.float(), list(role.free_axes))
    with _in_mode(wrapped, training=True), torch.set_grad_enabled(True):
        yield wrapped


def tensors(inputs: Mapping[str, Array]) -> tuple[Tensor, ...]:
    return tuple(torch.tensor(x, dtype=torch.float32) for x in inputs.values())


def _traced(
    module: nn.Module, inputs: tuple[Tensor, ...], axes: dict[str, dict[int, str]]
) -> bytes:
    file: Any = io.BytesIO()
    names: Any = {"input_names": list(axes), "dynamic_axes": axes}
    # When it fails, its C++ half prints warnings and the whole graph.
    with _muted(1), _muted(2), mock.patch.object(Tensor, "unflatten", _unflatten):
        if any(isinstance(each, torch.jit.ScriptModule) for each in module.modules()):
            module = torch.jit.trace(module, inputs, check_trace=False)  # type: ignore[no-untyped-call]
        torch.onnx.export(module, inputs, file, opset_version=17, dynamo=False, **names)
    return file.getvalue()


def _unflatten(x: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """The tracer freezes the sizes after torch's own, and with them the length of attention."""
    dim %= x.dim()
    return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim + 1 :])


def _captured(
    module: nn.Module, inputs: tuple[Tensor, ...], axes: dict[str, dict[int, str]]
) -> bytes:
    free = tuple(dict.fromkeys(each, torch.export.Dim.AUTO) for each in axes.values())
    module = WithComplexSupport(module).eval()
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
        finite = np.isfinite(wanted)
        if found.shape != wanted.shape or not agree(found[finite], wanted[finite]):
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
                return wrapped.in_its_precision(torch.from_numpy(messages)).resolve_conj().numpy()
            except (RuntimeError, IndexError, TypeError, ValueError) as error:
                causes.append(error)
    raise InputError(f"the encoder takes no one-hot rows, labels or bits for m={m}: {causes[0]}")


@contextmanager
def _evaluating(module: InRole) -> Iterator[InRole]:
    """The module in evaluation mode on the CPU, in 32 bits or more. The user's is not changed."""
    weights = (
        x for x in module.state_dict().values() if torch.is_tensor(x) and x.is_floating_point()
    )
    if any(x.dtype.itemsize < 4 or not x.is_cpu for x in weights):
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
def _muted(descriptor: int) -> Iterator[None]:
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(descriptor), "wb") as kept:
        os.dup2(nowhere.fileno(), descriptor)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), descriptor)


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
