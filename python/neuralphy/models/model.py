"""The base of everything that is saved as a model file."""

import hashlib
import importlib
import json
from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import PathLike, check_model_path, writing
from neuralphy.models import file

Parts: TypeAlias = tuple[dict[str, Array], dict[str, Any]]
"""A model's real-valued tensors, and its settings as plain JSON values."""

M = TypeVar("M", bound="Model")

# The module that defines a kind, or all of a family's other kinds. Each registers its classes as it
# is imported, so this package knows none of them. A file can name no module outside this table.
_HOMES = {
    "admission": "neuralphy.admission",
    "amplifier": "neuralphy.channels.amplifier",
    "compressor": "neuralphy.compression",
    "estimator": "neuralphy.ofdm.estimators",
    "estimator.imported": "neuralphy.ofdm.estimators.imported",
    "hebbian": "neuralphy.hebbian",
    "modem": "neuralphy.modem",
    "modem.imported": "neuralphy.modem.imported",
    "modem.receiver": "neuralphy.modem.imported",
    "modem.transmitter": "neuralphy.single_carrier.predistortion",
    "planes": "neuralphy.information",
    "predistorter": "neuralphy.single_carrier.predistortion",
    "predistorter.imported": "neuralphy.single_carrier.imported_predistorter",
}
_KINDS: dict[str, type["Model"]] = {}


class Model(ABC):
    """Something designed or learned, with the command that made it and its measured quality.

    A concrete subclass sets `kind` to "family.variant" and defines `parts` and `from_parts`.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def __init__(self) -> None:
        self.name = self.kind
        self.command = ""
        self.quality: dict[str, float] = {}

    @abstractmethod
    def parts(self) -> Parts:
        """What `from_parts` needs to build this model again."""

    @classmethod
    @abstractmethod
    def from_parts(cls: type[M], tensors: dict[str, Array], config: dict[str, Any]) -> M:
        """The model that gave these parts. They come from a file, so their shapes are checked."""

    @classmethod
    def from_record(cls: type[M], record: file.Record) -> M:
        """The model that a file holds, with its command and quality."""
        model = cls.from_parts(record.tensors, record.config)
        model.command, model.quality = record.command, record.quality
        return model

    def facts(self) -> dict[str, str]:
        """What `neuralphy show` prints about this kind of model."""
        return {}

    def fingerprint(self) -> bytes:
        """A SHA-256 digest of the parts, which saving, loading and renaming leave unchanged."""
        tensors, config = self.parts()
        digest = hashlib.sha256(json.dumps([self.kind, config], sort_keys=True).encode())
        for key, tensor in sorted(tensors.items()):
            digest.update(f"{key}{tensor.shape}".encode() + tensor.tobytes())
        return digest.digest()

    def to_bytes(self) -> bytes:
        """The contents of the model file."""
        return file.encode(file.Record(self.kind, *self.parts(), self.command, self.quality))

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model file atomically. An existing file is replaced only with `force`."""
        check_model_path(path, force)
        with writing(path, force) as scratch:
            scratch.write_bytes(self.to_bytes())


def from_record(record: file.Record, source: str) -> Model:
    if home := _HOMES.get(record.kind) or _HOMES.get(record.kind.partition(".")[0]):
        importlib.import_module(home)
    if record.kind not in _KINDS:
        raise InputError(
            f"{source} holds a model of the unknown kind {record.kind!r}; "
            "a newer gr-neuralphy may read it"
        )
    for key, tensor in record.tensors.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{source} is damaged: its tensor {key!r} holds NaN or infinity")
    try:
        return _KINDS[record.kind].from_record(record)
    except KeyError as error:
        raise InputError(f"{source} is damaged: it lacks {error}") from None
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"{source} is damaged: {error}") from None
