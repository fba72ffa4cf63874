"""The model file: safetensors, whose metadata holds text and JSON. See docs/model-format.md."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from neuralphy.arrays import Array
from neuralphy.errors import InputError

FORMAT = "neuralphy"
FORMAT_VERSION = 1
PICKLE_ADVICE = (
    "a pickle or a TorchScript file, and opening one can run any code. Export the network where "
    "its class is defined:\n"
    "    module.eval()\n"
    '    torch.onnx.export(module, (x,), "network.onnx", input_names=["x"], '
    'dynamic_axes={"x": [0]}, dynamo=False)'
)


@dataclass(frozen=True)
class Record:
    """All that a model file holds."""

    kind: str
    tensors: dict[str, Array]
    config: dict[str, Any]
    command: str
    quality: dict[str, float]


def encode(record: Record) -> bytes:
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "kind": record.kind,
        "config": json.dumps(record.config),
        "command": record.command,
        "quality": json.dumps({key: float(value) for key, value in record.quality.items()}),
    }
    # safetensors writes an array's memory as it lies, whatever its strides.
    tensors = {key: np.asarray(value, order="C") for key, value in record.tensors.items()}
    return safetensors.numpy.save(tensors, metadata)


def decode(data: bytes, source: str) -> Record:
    """The record in `data`. `source` names it in messages."""
    header_size = int.from_bytes(data[:8], "little")
    if data[8:9] != b"{":
        raise InputError(f"{source} is not a neuralphy model file: {_what_instead(data, source)}")
    try:
        metadata = json.loads(data[8 : 8 + header_size]).get("__metadata__") or {}
        _check_format(metadata, source)
        return Record(
            kind=metadata["kind"],
            tensors=safetensors.numpy.load(data),
            config=dict(json.loads(metadata["config"])),
            command=metadata["command"],
            quality={k: float(v) for k, v in dict(json.loads(metadata["quality"])).items()},
        )
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{source} is truncated or damaged ({error})") from None


def read(path: Path) -> Record:
    with path.open("rb") as file:
        start = file.read(9)
        # A recording given by mistake may be gigabytes long: refuse it from its first bytes.
        return decode(start + file.read() if start.endswith(b"{") else start, str(path))


def is_pickle(start: bytes) -> bool:
    """Whether a file begins as a pickle does, or as the archives of torch.save and TorchScript."""
    return start.startswith((b"PK\3\4", b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"))


def _what_instead(start: bytes, source: str) -> str:
    if not start:
        return "it is empty"
    if is_pickle(start):
        return f"it is not in the safetensors format. It looks like {PICKLE_ADVICE}"
    if source.lower().endswith(".onnx"):
        return "give this ONNX network a role first, with `neuralphy import` or from_onnx"
    return "it is not in the safetensors format"


def _check_format(metadata: dict[str, str], source: str) -> None:
    if metadata.get("format") != FORMAT:
        raise InputError(f"{source} is not a neuralphy model file: another program wrote it")
    version = int(metadata["format_version"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has the newer format version {version}, and this release reads up to "
            f"version {FORMAT_VERSION}; upgrade gr-neuralphy"
        )
