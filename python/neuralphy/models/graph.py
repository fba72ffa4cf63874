"""Running an ONNX model that nobody vouches for."""

import math
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.models import onnx_file, runtime

MAX_SECONDS = 10.0
"""The time allowed for a trial, and for any run of a model that has a loop."""
MAX_INPUT_NUMBERS = 1 << 26


@dataclass(frozen=True)
class Tensor:
    """An input or an output. None in `shape` is a free axis."""

    name: str
    dtype: "np.dtype[Any]"
    shape: tuple[int | None, ...]

    def __str__(self) -> str:
        sizes = ", ".join("free" if size is None else str(size) for size in self.shape)
        return f"{self.name!r} ({sizes})"


class Graph:
    """A checked ONNX model. Call `trial` first: it finds what is too large to run safely.

    `source` names the model in messages. No `threads` means one for each core.
    """

    def __init__(self, data: bytes, source: str, threads: int = 0) -> None:
        model = onnx_file.parse(data, source)
        self.source = source
        weights = {tensor.name for tensor in model.graph.initializer}
        self.inputs = [self._tensor(x) for x in model.graph.input if x.name not in weights]
        self.outputs = [self._tensor(x) for x in model.graph.output]
        self._output_names = [x.name for x in self.outputs]
        parts = list(onnx_file.within(model))
        self._has_branches = sum(isinstance(part, onnx.GraphProto) for part in parts) > 1
        # An output that is an input, a weight or another output is not written where it is bound.
        made = {name for node in model.graph.node for name in node.output}
        self._can_bind = len(made & {x.name for x in self.outputs}) == len(self.outputs)
        # The optimiser believes the shapes that a file claims; let it work them out.
        model.graph.ClearField("value_info")
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        self._data, self._threads = model.SerializeToString(), threads

    def trial(self, *feeds: Mapping[str, Array]) -> list[list[Array]]:
        """The outputs for each set of inputs, within the limits of time and memory.

        The graph is run as it is written, because the optimiser computes constants without limit.
        """
        with self._failures():
            session = runtime.session(self._data, self._threads, bounded=True, optimised=False)
        return [self._run_in_time(session, each) for each in feeds]

    def run(self, feeds: Mapping[str, Array]) -> list[Array]:
        if self._has_branches:
            return self._run_in_time(self._session, feeds)
        try:
            return self._run_unchecked(self._output_names, feeds, None)
        except Exception as error:
            raise self._refusal(error) from None

    def run_into(self, feeds: Mapping[str, Array], outputs: list[Array]) -> None:
        """Like `run`, with no copy. The arrays are contiguous, of the right types and shapes."""
        if self._has_branches or not self._can_bind:
            for out, found in zip(outputs, self.run(feeds), strict=True):
                out[...] = found.reshape(out.shape)
            return
        with self._failures():
            binding = self._session.io_binding()
            for name, array in feeds.items():
                binding.bind_cpu_input(name, array)
            for tensor, out in zip(self.outputs, outputs, strict=True):
                binding.bind_output(tensor.name, "cpu", 0, out.dtype, out.shape, out.ctypes.data)
            self._session.run_with_iobinding(binding)

    def ones(self, tensor: Tensor, shape: tuple[int, ...]) -> Array:
        """An input for a trial. Zeros would make a model that divides look broken."""
        if math.prod(shape) > MAX_INPUT_NUMBERS:
            raise InputError(
                f"{self.source} is too large: its input {tensor} holds over "
                f"{MAX_INPUT_NUMBERS:,} numbers"
            )
        return np.ones(shape, tensor.dtype)

    @cached_property
    def _session(self) -> Any:
        # A trial does not enter every branch, so their constants are not known to be small.
        with self._failures():
            return runtime.session(
                self._data, self._threads, bounded=True, optimised=not self._has_branches
            )

    @cached_property
    def _run_unchecked(self) -> Any:
        # The session's Python wrapper repeats checks of its C++, in a third of a tiny model's time.
        return getattr(self._session, "_sess", self._session).run

    def _run_in_time(self, session: Any, feeds: Mapping[str, Array]) -> list[Array]:
        options = runtime.run_options()
        timer = threading.Timer(MAX_SECONDS, setattr, (options, "terminate", True))
        timer.start()
        try:
            with self._failures():
                return session.run(None, feeds, options)
        finally:
            timer.cancel()

    def _tensor(self, value: Any) -> Tensor:
        if not isinstance(value.name, str):
            raise InputError(f"{self.source} is damaged: the name of a port is not text")
        kind = value.type.tensor_type
        known = kind.elem_type in onnx.helper.get_all_tensor_dtypes()
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type) if known else np.dtype(object)
        if dtype.char not in "?efd" + np.typecodes["AllInteger"]:
            raise InputError(
                f"{self.source} has the port {value.name!r}, which is not a tensor of float16, "
                "float32, float64, integers or booleans. Complex numbers go as pairs of floats"
            )
        shape = tuple(axis.dim_value if axis.dim_value > 0 else None for axis in kind.shape.dim)
        return Tensor(value.name, dtype, shape)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's own have no closer base.
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> InputError:
        text = " ".join(str(error).split())
        if isinstance(error, InputError):
            return error
        if "terminate flag" in text:
            return InputError(f"{self.source} is too slow: a run took over {MAX_SECONDS:g} s")
        if re.search("Available memory|bad_alloc|[Oo]verflow|Failed to allocate", text):
            limit = runtime.MAX_MEMORY >> 30
            return InputError(f"{self.source} is too large: it needs over {limit} GiB of memory")
        # Leave out the error's code, and the place and the function in ONNX Runtime's source.
        cause = re.sub(
            r"^\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(cc|h):\d+ [^(]*\(.*?\) ", "", text
        )
        return InputError(f"{self.source} cannot be run: {cause[:400]}")


def padded(array: Array, rows: int) -> Array:
    """`array` with its last row repeated up to `rows`, for a model of a fixed batch size."""
    return array if len(array) == rows else array.take(np.arange(rows), 0, mode="clip")
