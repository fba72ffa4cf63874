"""The `inference` block's work on PDUs."""

from typing import Any

import numpy as np
import pmt

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.models.inference import Inference
from neuralphy.models.ports import Port
from neuralphy.stock.runtime import Block
from neuralphy.stock.vectors import to_array, to_vector


class PduRunner(Block):
    """A PDU's data is whole rows of the first input, and becomes as many of the first output.

    The other inputs are read from its metadata, and the other outputs are added there, by name.
    """

    def __init__(self, model: Inference) -> None:
        super().__init__("neuralphy_inference")
        self._model = model
        self._send = self.publisher("out")
        self.listen("in", self._answer)

    def begin_stream(self) -> None:
        self._model.reset()

    def _answer(self, message: Any) -> None:
        if not (pmt.is_pair(message) and pmt.is_uniform_vector(pmt.cdr(message))):
            raise InputError("expected a PDU: a pair of metadata and a vector of numbers")
        model, metadata = self._model, pmt.car(message)
        inputs = [_rows(model.inputs[0], pmt.cdr(message))]
        count = len(inputs[0])
        if model.has_state and count % (model.fixed_rows or 1):
            raise InputError(
                f"with state, a PDU must hold whole batches of {model.fixed_rows} rows"
            )
        for port in model.inputs[1:]:
            key = pmt.intern(port.tensor.name)
            if not (pmt.is_dict(metadata) and pmt.dict_has_key(metadata, key)):
                raise InputError(f"the metadata lacks the input {port.tensor.name!r}")
            rows = _rows(port, pmt.dict_ref(metadata, key, pmt.PMT_NIL))
            if len(rows) not in (1, count):
                raise InputError(f"{port.tensor.name!r} has {len(rows)} rows, and the data {count}")
            inputs.append(np.broadcast_to(rows, (count, rows.shape[1])))
        with np.errstate(all="ignore"):
            runs = [
                model.run([x[start : start + model.batch] for x in inputs])
                for start in range(0, count, model.batch)
            ]
            data, *others = map(_vector, model.outputs, zip(*runs, strict=True))
        for port, value in zip(model.outputs[1:], others, strict=True):
            metadata = pmt.dict_add(metadata, pmt.intern(port.tensor.name), value)
        self._send(pmt.cons(metadata, data))


def _rows(port: Port, value: Any) -> Array:
    """A vector or a number as (rows, size). For a free length, all of it is one row."""
    numbers = to_array(value) if pmt.is_uniform_vector(value) else np.ravel(pmt.to_python(value))
    if numbers.dtype.kind not in {"c": "c", "f": "fiub"}.get(port.dtype.kind, "iub"):
        hint = "; see complex_inputs" if "c" in (numbers.dtype.kind, port.dtype.kind) else ""
        raise InputError(f"{port.tensor.name!r} takes {port.dtype}, not {numbers.dtype}{hint}")
    if not len(numbers) or len(numbers) % port.size:
        raise InputError(
            f"{port.tensor.name!r} takes a multiple of {port.size} numbers, not {len(numbers)}"
        )
    shape = (1, -1) if -1 in port.shape else (-1, port.size)
    return numbers.astype(port.dtype, copy=False).reshape(shape)


def _vector(port: Port, parts: tuple[Array, ...]) -> Any:
    numbers = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return to_vector(numbers.astype(port.dtype, copy=False))
