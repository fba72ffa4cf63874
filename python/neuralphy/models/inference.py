"""Any ONNX model as a function of rows: the arithmetic of the `inference` block."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer
from neuralphy.files import PathLike
from neuralphy.models import onnx_file
from neuralphy.models.graph import Graph, Tensor, padded
from neuralphy.models.ports import Port, pair_axis

Chosen: TypeAlias = bool | Collection[str]
"""All the ports that can be, none, or those of these names."""

MAX_ROW_NUMBERS = 1 << 22
_MAX_BATCH_BYTES = 1 << 23
_PROBE_LENGTH = 128
_COPY_BYTES = 1 << 17  # An output below this is quicker copied than bound to the session.


class Inference:
    """Runs a model on rows of its batch axis, which is each input's first.

    `inputs` and `outputs` are the tensors that are neither state nor constant. `blocks.inference`
    describes the arguments; with `any_length`, a free axis inside a row may change from run to run.
    """

    def __init__(
        self,
        path: PathLike,
        complex_inputs: Chosen = False,
        complex_outputs: Chosen = False,
        length: int = 0,
        state: Mapping[str, str] | None = None,
        constants: Mapping[str, Any] | None = None,
        narrow: bool = False,
        threads: int = 0,
        any_length: bool = False,
    ) -> None:
        self._source = str(path)
        self._graph = Graph(
            onnx_file.read(path), self._source, integer("threads", threads, 0, 1024)
        )
        self._length = integer("length", length, 0, MAX_ROW_NUMBERS)
        self._narrow = bool(narrow)
        given = {x.name: x for x in self._graph.inputs}
        places = {x.name: place for place, x in enumerate(self._graph.outputs)}
        state, constants = _mapping("state", state), _mapping("constants", constants)
        self._check_names("input", [*state, *constants], given)
        self._check_names("output", state.values(), places)
        fed = [x for name, x in given.items() if name not in state and name not in constants]
        self._kept = [k for k, x in enumerate(self._graph.outputs) if x.name not in state.values()]
        if not fed or not self._kept:
            raise InputError(f"{self._source} has no input or no output left to be a port")

        self.fixed_rows = self._fixed_rows(fed)
        """The batch size that the model must be given, or 0 if it is free."""
        self.inputs = self._ports(fed, [self._row(x, any_length) for x in fed], complex_inputs)
        self._fed_back = {name: places[source] for name, source in state.items()}
        self._first_state = {name: np.zeros_like(self._filled(given[name])) for name in state}
        self._constant_tensors = [given[name] for name in constants]
        self.set_constants(constants)
        self.reset()
        outputs = [self._graph.outputs[place] for place in self._kept]
        self.outputs = self._ports(outputs, self._output_rows(), complex_outputs)
        self.has_state = bool(state)
        self.batch = self.fixed_rows or 1
        """The most rows in one run."""
        self.rate = 0.0
        """Rows a second, once the batch has been chosen."""

    def reset(self) -> None:
        """Set the state to zero."""
        self._state = self._first_state

    def set_constants(self, values: Mapping[str, Any]) -> None:
        """Change the values of the constant inputs. Safe while running."""
        names = [x.name for x in self._constant_tensors]
        if sorted(_mapping("constants", values)) != sorted(names):
            raise InputError(f"the constants are {', '.join(names) or 'none'}, not {list(values)}")
        arrays = {x: self._filled(x) for x in self._constant_tensors}
        for tensor, array in arrays.items():
            try:
                array[...] = values[tensor.name]
            except (TypeError, ValueError, OverflowError):
                raise InputError(f"{values[tensor.name]!r} cannot be the input {tensor}") from None
        self._constants = arrays

    def choose_batch(self, wanted: int = 0) -> None:
        """Set `batch` to `wanted`, or to the size that is measured to be quickest."""
        row_bytes = sum(port.size * port.dtype.itemsize for port in self.inputs + self.outputs)
        most = max(1, _MAX_BATCH_BYTES // row_bytes)
        if self.fixed_rows or (self.has_state and not self._takes_sequences()):
            if wanted not in (0, self.batch):
                raise InputError(f"{self._source} runs {self.batch} rows at a time, not {wanted}")
        elif any(-1 in port.shape for port in self.inputs):
            self.batch = 1
        elif wanted:
            self.batch = integer("batch", wanted, 1, max(most, 4096))
            self._graph.trial(self._feed(self._ones(self.batch)) | self._first_state)
        else:
            self.batch = self._quickest(most)
        self.rate = self.batch / self._seconds(self.batch)

    def process(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Fill each contiguous output (rows, size) from the inputs (rows, size)."""
        state, smallest, count = self._state, self.fixed_rows or 1, len(inputs[0])
        is_small = smallest * sum(out.nbytes for out in outputs) < count * _COPY_BYTES
        if (self.has_state or is_small) and self.batch == smallest and count % smallest == 0:
            self._process_in_turn(inputs, outputs)
        else:
            self._process_in_batches(inputs, outputs, self.batch)
        if state and not all(np.isfinite(x).all() for x in [*self._state.values(), *outputs]):
            # Go again in the smallest steps, so that a NaN is cleared where it arises.
            self._state = state
            self._process_in_batches(inputs, outputs, smallest)

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """One run: each output (rows, size), yet to be cast, for up to `batch` rows."""
        count = len(inputs[0])
        found = self._graph.run(self._feed(inputs) | self._state)
        if self.has_state:
            self._state = self._next_state(found)
        rows, kept = self.fixed_rows or count, zip(self.outputs, self._kept, strict=True)
        return [port.from_model(found[place], rows)[:count] for port, place in kept]

    def _process_in_batches(
        self, inputs: Sequence[Array], outputs: Sequence[Array], batch: int
    ) -> None:
        count, ports = len(inputs[0]), list(zip(self.outputs, outputs, strict=True))
        row_bytes = sum(out.nbytes for out in outputs) // count
        in_place = self._has_batch_axes and not self.has_state
        in_place &= all(port.is_laid_out_alike for port in self.outputs)
        for start in range(0, count, batch):
            part, rows = slice(start, start + batch), min(batch, count - start)
            given = [x[part] for x in inputs]
            if in_place and rows >= self.fixed_rows and rows * row_bytes >= _COPY_BYTES:
                self._graph.run_into(self._feed(given), [x.to_model(out[part]) for x, out in ports])
            else:
                for out, found in zip(outputs, self.run(given), strict=True):
                    out[part] = found

    def _process_in_turn(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """A loop over `run`, with all that can be done once taken out of it."""
        count, batch, runs = len(inputs[0]), self.batch, []
        fed = [
            (port.tensor.name, port.to_model(x))
            for port, x in zip(self.inputs, inputs, strict=True)
        ]
        feed = self._feed([x[:batch] for x in inputs]) | self._state
        run, fed_back = self._graph.run, list(self._fed_back.items())
        for start in range(0, count, batch):
            for name, x in fed:
                feed[name] = x[start : start + batch]
            runs.append(found := run(feed))
            for name, place in fed_back:
                feed[name] = found[place]
        for port, place, out in zip(self.outputs, self._kept, outputs, strict=True):
            out[:] = port.from_model(np.array([found[place] for found in runs]), count)
        self._state = {name: feed[name] for name in self._state}

    def _next_state(self, found: list[Array]) -> dict[str, Array]:
        state = {name: found[place] for name, place in self._fed_back.items()}
        return state if all(np.isfinite(x).all() for x in state.values()) else self._first_state

    def _feed(self, inputs: Sequence[Array]) -> dict[str, Array]:
        rows = self.fixed_rows or len(inputs[0])
        ports = zip(self.inputs, inputs, strict=True)
        feed = {port.tensor.name: port.to_model(padded(x, rows)) for port, x in ports}
        for tensor, value in self._constants.items():
            feed[tensor.name] = padded(value, rows) if tensor.shape[:1] == (None,) else value
        return feed

    def _ones(self, rows: int) -> list[Array]:
        sizes = (port.size * (_PROBE_LENGTH if -1 in port.shape else 1) for port in self.inputs)
        return [np.ones((rows, n), port.dtype) for n, port in zip(sizes, self.inputs, strict=True)]

    def _filled(self, tensor: Tensor) -> Array:
        return self._graph.ones(tensor, tuple(size or 1 for size in tensor.shape))

    def _fixed_rows(self, fed: list[Tensor]) -> int:
        if lone := next((x for x in fed if not x.shape), None):
            raise InputError(
                f"{self._source} has the input {lone.name!r}, which has no batch axis; "
                "give its value in constants"
            )
        sizes = {x.shape[0] for x in fed if x.shape[0]}
        if len(sizes) > 1:
            raise InputError(
                f"the inputs of {self._source} differ in their batch axis: "
                f"{', '.join(map(str, fed))}. Name those that have none in state or in constants"
            )
        return max(sizes, default=0)

    def _row(self, tensor: Tensor, any_length: bool) -> tuple[int, ...]:
        free = tensor.shape[1:].count(None)
        if free and not self._length and (free > 1 or not any_length):
            raise InputError(
                f"{self._source} has the input {tensor}, with a free axis beside the batch; "
                "give its size as length"
            )
        row = tuple(size or self._length or -1 for size in tensor.shape[1:])
        self._graph.ones(tensor, (self.fixed_rows or 1, *map(abs, row)))
        return row

    def _ports(
        self, tensors: list[Tensor], rows: list[tuple[int, ...]], as_complex: Chosen
    ) -> list[Port]:
        axes = {x.name: pair_axis(x, row) for x, row in zip(tensors, rows, strict=True)}
        paired = [name for name, axis in axes.items() if axis is not None]
        if isinstance(as_complex, bool | int):
            names = paired if as_complex else []
            if as_complex and not paired:
                raise InputError(
                    f"none of {', '.join(map(repr, axes))} in {self._source} can be complex: "
                    "a row needs floats with a first or a last axis of 2"
                )
        else:
            names = [as_complex] if isinstance(as_complex, str) else list(as_complex)
            self._check_names("port that can be complex, called", names, paired)
        ports = [
            Port(x, row, axes[x.name] if x.name in names else None, self._narrow)
            for x, row in zip(tensors, rows, strict=True)
        ]
        for port in ports:
            if not 0 < port.size <= MAX_ROW_NUMBERS:
                raise InputError(
                    f"{self._source} is too large, or empty: a row of {port.tensor.name!r} holds "
                    f"{port.size:,} numbers, and the limit is {MAX_ROW_NUMBERS:,}"
                )
        return ports

    def _output_rows(self) -> list[tuple[int, ...]]:
        """The shape of a row of each output, from trials: what a file claims may not be so."""
        counts = [self.fixed_rows or 1] if self.fixed_rows or self._fed_back else [2, 3]
        trials = self._graph.trial(*(self._feed(self._ones(n)) | self._state for n in counts))
        for name, place in self._fed_back.items():
            found, wanted = trials[0][place], self._state[name]
            if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
                raise InputError(
                    f"{self._source} cannot feed {found.dtype} {found.shape} back to its input "
                    f"{name!r}, which is {wanted.dtype} {wanted.shape}"
                )
        rows, self._has_batch_axes = [], True
        for place in self._kept:
            shapes = [found[place].shape for found in trials]
            if shapes == [(n, *shapes[0][1:]) for n in counts]:
                rows.append(shapes[0][1:])
            elif counts == [1]:
                rows.append(shapes[0])
                self._has_batch_axes = False
            else:
                raise InputError(
                    f"{self._source} must give a row for each row of its input, along the first "
                    f"axis; for {counts[-1]} its output {self._graph.outputs[place].name!r} has "
                    f"the shape {shapes[-1]}"
                )
        return rows

    def _takes_sequences(self) -> bool:
        """Whether the state passes along the batch axis, so that many rows may go in one run."""
        rng = np.random.default_rng(0)
        inputs = [x * rng.uniform(0, 2, x.shape).astype(x.dtype) for x in self._ones(3)]
        try:
            together = self.run(inputs)
            state = self._state
            self.reset()
            apart = zip(*(self.run([x[k : k + 1] for x in inputs]) for k in range(3)), strict=True)
            found = [*together, *state.values()]
            wanted = [*map(np.concatenate, apart), *self._state.values()]
            return all(
                a.shape == b.shape and np.allclose(a, b, 1e-4, 1e-6)
                for a, b in zip(found, wanted, strict=True)
            )
        except ValueError:
            return False
        finally:
            self.reset()

    def _quickest(self, most: int) -> int:
        rates, rows = {1: 0.0}, 1
        while rows <= most:
            try:
                seconds = self._seconds(rows)
            except InputError:  # It has run out of memory.
                break
            is_level = rows / seconds < 1.15 * max(rates.values())
            rates[rows] = rows / seconds
            if seconds > (0.01 if is_level else 0.15):
                break
            rows *= 4
        return max(rates, key=lambda rows: rates[rows])

    def _seconds(self, rows: int) -> float:
        """The shortest of a few runs, since the first allocates and any may be disturbed."""
        feed, times = self._feed(self._ones(rows)) | self._first_state, list[float]()
        while len(times) < 2 or (len(times) < 8 and sum(times) < 0.02):
            start = time.perf_counter()
            self._graph.run(feed)
            times.append(time.perf_counter() - start)
        return min(times)

    def _check_names(self, what: str, names: Collection[str], known: Collection[str]) -> None:
        for name in names:
            if name not in known:
                raise InputError(
                    f"{self._source} has no {what} {name!r}; "
                    f"it has {', '.join(map(repr, known)) or 'none'}"
                )


def _mapping(name: str, value: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"{name} must be a dictionary whose keys are inputs, not {value!r}")
    return value or {}
