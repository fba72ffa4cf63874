"""A user's network inside a model: what the imported kinds have in common."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.models.graph import Graph, padded
from neuralphy.models.model import Parts

_LARGEST = 1e6


class ImportedNetwork:
    """An ONNX model that takes its role's inputs, or some of them, and gives one array.

    It is saved as the tensor `onnx`, whose bytes are the model, and the setting `notes`, which
    lists what was reported when it was imported.
    """

    def __init__(self, data: bytes, source: str = "the network", notes: Sequence[str] = ()) -> None:
        self.data = data
        self.notes = [str(note) for note in notes]
        # A sweep's workers have a core each, and say so by this variable.
        self._graph = Graph(data, source, threads=int(os.environ.get("OMP_NUM_THREADS") == "1"))
        sizes = {x.shape[0] for x in self._graph.inputs if x.shape}
        self._fixed_rows = max(filter(None, sizes), default=0)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedNetwork, (self.data, self._graph.source, self.notes)

    def output_shapes(self, *examples: Mapping[str, Array]) -> list[tuple[int, ...]]:
        """The shape of a row of the output for each example, or an error that names the misfit."""
        feeds = []
        for example in examples:
            feed = self._feed(example)
            for tensor in self._graph.inputs:
                wanted = feed[tensor.name].shape
                if len(tensor.shape) != len(wanted) or any(
                    size not in (None, fit)
                    for size, fit in zip(tensor.shape[1:], wanted[1:], strict=True)
                ):
                    raise InputError(
                        f"{self._graph.source} has the input {tensor}, and its role gives it "
                        f"arrays such as {wanted}"
                    )
                if self._fixed_rows:
                    self._graph.ones(tensor, (self._fixed_rows, *wanted[1:]))
                    feed[tensor.name] = padded(feed[tensor.name], self._fixed_rows)
            feeds.append(feed)
        shapes = []
        for feed, (output, *_) in zip(feeds, self._graph.trial(*feeds), strict=True):
            rows = len(next(iter(feed.values())))
            if output.shape[:1] != (rows,) or output.dtype.kind != "f":
                raise InputError(
                    f"{self._graph.source} must give floats with a row for each row of its "
                    f"input; for {rows} it gave {output.dtype} {output.shape}"
                )
            shapes.append(output.shape[1:])
        return shapes

    def check(self, shape: tuple[int, ...], meaning: str, example: Mapping[str, Array]) -> None:
        """Refuse a network whose rows for this example are not of `shape`."""
        if (found := self.output_shapes(example)[0]) != shape:
            raise self.misfit(found, f"{shape}, {meaning}")

    def misfit(self, found: tuple[int, ...], wanted: str) -> InputError:
        return InputError(f"{self._graph.source} gives rows of the shape {found}, not {wanted}")

    def __call__(self, inputs: Mapping[str, Array], rows: int) -> Array:
        """The float32 output for at least one row, computed `rows` at a time.

        A row with an input that is not finite gives zeros, and so does each NaN in the output.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            feed = self._feed(inputs)
        count = len(next(iter(feed.values())))
        spoilt = None
        if not all(np.isfinite(x).all() for x in feed.values()):
            sound = [np.isfinite(x).reshape(count, -1).all(axis=1) for x in feed.values()]
            spoilt = ~np.all(sound, axis=0)
            # Rows may see each other, so the network must not meet these values.
            feed = {name: np.nan_to_num(x, posinf=0, neginf=0) for name, x in feed.items()}
        rows = self._fixed_rows or rows
        parts = []
        for start in range(0, count, rows):
            part = {name: x[start : start + rows] for name, x in feed.items()}
            if self._fixed_rows:
                part = {name: padded(x, rows) for name, x in part.items()}
            parts.append(self._graph.run(part)[0][: count - start])
        out = np.concatenate(parts, dtype=np.float32)
        if not np.isfinite(out).all():
            np.nan_to_num(out, copy=False, posinf=_LARGEST, neginf=-_LARGEST)
        if spoilt is not None:
            out[spoilt] = 0
        return out

    def _feed(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        tensors = self._graph.inputs
        names = chosen([tensor.name for tensor in tensors], list(inputs), self._graph.source)
        return {
            tensor.name: np.ascontiguousarray(inputs[name], tensor.dtype)
            for tensor, name in zip(tensors, names, strict=True)
        }

    def facts(self) -> dict[str, str]:
        inputs = ", ".join(map(str, self._graph.inputs))
        notes = {f"note {k}": note for k, note in enumerate(self.notes, 1)}
        return {"network": f"ONNX, {len(self.data):,} bytes, of {inputs}"} | notes

    def parts(self) -> Parts:
        return {"onnx": np.frombuffer(self.data, np.uint8)}, {"notes": self.notes}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "ImportedNetwork":
        return cls(tensors["onnx"].tobytes(), "its network", config["notes"])


def chosen(taken: Sequence[str], offered: Sequence[str], source: str) -> list[str]:
    """Which of its role's inputs each of a network's is: by name if all are known, or by place."""
    if not 1 <= len(taken) <= len(offered):
        raise InputError(
            f"{source} takes {len(taken)} inputs ({', '.join(taken)}), "
            f"and its role gives {', '.join(offered)}"
        )
    if set(taken) <= set(offered):
        return list(taken)
    if any(name in offered and name != place for name, place in zip(taken, offered, strict=False)):
        raise InputError(
            f"{source} takes {', '.join(taken)}, which can be matched in two ways; "
            f"name all of them after its role's {', '.join(offered)}"
        )
    return list(offered[: len(taken)])


def pairs(values: Array) -> Array:
    """Complex (...) to float32 (..., 2), as networks take them."""
    return np.ascontiguousarray(values, np.complex64)[..., None].view(np.float32)


def unpaired(values: Array) -> Array:
    """Contiguous float32 (..., 2) to complex64 (...)."""
    return values.view(np.complex64)[..., 0]
