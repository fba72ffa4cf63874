"""Reading an ONNX file that nobody vouches for."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message

from neuralphy.errors import InputError
from neuralphy.files import PathLike, find_model
from neuralphy.models.catalogue import SHIPPED
from neuralphy.models.file import PICKLE_ADVICE, is_pickle

MAX_BYTES = 1 << 30
MAX_OPERATORS = 100_000
_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_WEIGHTS_SUFFIXES = (".data", ".onnx_data", ".bin", ".weights")


def locate(name_or_path: PathLike) -> Path:
    """The path of an ONNX file, or of the shipped one of this name."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.onnx")}
    path = shipped.get(str(name_or_path)) or find_model(name_or_path)
    if not path.is_file():
        raise InputError(f"there is no ONNX file at {str(name_or_path) or repr('')}")
    return path


def read(name_or_path: PathLike) -> bytes:
    """The model as one piece, with the weights that lie beside it taken in."""
    path = locate(name_or_path)
    _check_size(path.stat().st_size, str(path))
    return parse(path.read_bytes(), str(path), path.parent).SerializeToString()


def parse(data: bytes, source: str, folder: Path | None = None) -> Any:
    """The `ModelProto` in `data`, once it is known to be safe to hand to ONNX Runtime.

    It has only standard operators, is within the limits, and refers to no file. Its weights may
    come from `folder`. Comments are dropped, since exporters put their users' paths in them.
    """
    if is_pickle(data):
        raise InputError(f"{source} is {PICKLE_ADVICE}")
    if data[8:9] == b"{" and b'"neuralphy"' in data[:65536]:
        raise InputError(f"{source} is a neuralphy model file, not an ONNX network")
    _check_size(len(data), source)
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        raise InputError(f"{source} is not an ONNX model, or is truncated or damaged") from None
    if not model.graph.output:
        raise InputError(f"{source} is not an ONNX model, or is empty or damaged: it has no output")
    _check_operators(model, source)
    _check_size(sum(map(_dense_bytes, within(model))), source)
    room = MAX_BYTES - len(data)
    for part in within(model):
        for comment in {"doc_string", "metadata_props"} & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(comment)
        if isinstance(part, onnx.TensorProto) and part.data_location == part.EXTERNAL:
            room -= _take_in(part, source, folder, room)
    return model


def within(message: Any) -> Iterator[Any]:
    """A message and all those inside it, so that no corner of the format escapes a check."""
    yield message
    if not isinstance(message, onnx.TensorProto):
        for field, value in message.ListFields():
            if field.message_type is not None:
                for part in [value] if isinstance(value, Message) else value:
                    yield from within(part)


def _check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} is too large: the limit is {MAX_BYTES >> 20:,} MiB with weights"
        )


def _dense_bytes(part: Any) -> int:
    """What a tensor says that it will fill, which a damaged or a sparse one does not hold."""
    if isinstance(part, onnx.SparseTensorProto):
        return 8 * abs(math.prod(part.dims))
    if isinstance(part, onnx.TensorProto) and part.data_type in onnx.helper.get_all_tensor_dtypes():
        itemsize = onnx.helper.tensor_dtype_to_np_dtype(part.data_type).itemsize
        return itemsize * abs(math.prod(part.dims))
    return 0


def _check_operators(model: Any, source: str) -> None:
    bodies: dict[tuple[str, str], list[Any]] = {}
    for function in model.functions:
        bodies.setdefault((function.domain, function.name), []).append(function)

    def count_in(body: Any) -> int:
        nodes = (part for part in within(body) if isinstance(part, onnx.NodeProto))
        return sum(count_of(node.domain, node.op_type) for node in nodes)

    @functools.cache
    def count_of(domain: str, name: str) -> int:
        # ONNX Runtime prefers its own operator to a function that takes its name.
        is_own = domain.startswith(("com.microsoft", "com.ms.", "org.pytorch"))
        if (domain, name) in bodies and not is_own:
            return 1 + sum(map(count_in, bodies[domain, name]))
        if domain not in _STANDARD_DOMAINS:
            raise InputError(
                f"{source} uses the custom operator {f'{domain}.{name}'!r}; "
                "only the operators of the ONNX standard are run"
            )
        return 1

    try:
        count = count_in(model.graph)
    except RecursionError:
        raise InputError(f"{source} is damaged: its functions call themselves") from None
    if count > MAX_OPERATORS:
        raise InputError(f"{source} is too large: it has over {MAX_OPERATORS:,} operators")


def _take_in(tensor: Any, source: str, folder: Path | None, room: int) -> int:
    """Move a tensor's data from its file into it, and return how many bytes that was."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    name = str(entries.get("location", ""))
    is_plain = name.isprintable() and Path(name).name == name and name.endswith(_WEIGHTS_SUFFIXES)
    if folder is None or not is_plain or (folder / name).is_symlink():
        raise InputError(
            f"{source} asks for the file {name!r}. Weights are read only from an ordinary file "
            f"beside an ONNX file, whose name ends in {', '.join(_WEIGHTS_SUFFIXES)}"
        )
    path = folder / name
    if not path.is_file():
        raise InputError(f"{source} keeps its weights in {name}, which is not beside it")
    size = path.stat().st_size
    try:
        offset = int(entries.get("offset", 0))
        length = int(entries.get("length", size - offset))
    except ValueError:
        offset = length = -1
    if min(offset, length) < 0 or offset + length > size:
        raise InputError(f"{path}, which holds the weights of {source}, is truncated or damaged")
    _check_size(MAX_BYTES - room + length, source)
    with path.open("rb") as weights:
        weights.seek(offset)
        tensor.raw_data = weights.read(length)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return length
