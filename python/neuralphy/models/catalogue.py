"""Finding a model by its name or its path."""

import difflib
import importlib
import os
import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from neuralphy.errors import InputError
from neuralphy.files import PathLike, find_model
from neuralphy.models import file
from neuralphy.models.model import Model, from_record

ModelLike: TypeAlias = Model | PathLike | bytes
"""A model, its name, its path or its file's contents. A `digital.constellation` serves too."""

SHIPPED = Path(__file__).parent / "shipped"
SUFFIX = ".safetensors"


class OtherForms(Protocol):
    """A module that makes models from what is not a model file. Each answer may be None."""

    NAMES: Sequence[str]

    def from_name(self, name: str) -> Model | None: ...

    def from_path(self, path: Path) -> Model | None: ...

    def from_object(self, value: object) -> Model | None: ...


def _other_forms() -> OtherForms:
    """Like the kinds, they are a plug-in: only modems have any."""
    return importlib.import_module("neuralphy.modem.other_forms")


def shipped_names() -> list[str]:
    """The names of the trained models that come with the package, which `load` takes."""
    return sorted(path.stem for path in SHIPPED.glob(f"*{SUFFIX}"))


def load(name_or_path: PathLike) -> Any:
    """A shipped model or a standard constellation by name, a model file, or a points file.

    A name wins over a file of that name in the current folder; write "./qpsk" for the file.

    >>> load("qam-16").bits_per_symbol
    4
    """
    text, other_forms = os.fspath(name_or_path), _other_forms()
    name = text.strip().lower()
    if constellation := other_forms.from_name(name):
        return constellation
    path = SHIPPED / f"{name}{SUFFIX}" if name in shipped_names() else find_model(text)
    if not path.is_file():
        raise InputError(_not_found(text, [*shipped_names(), *other_forms.NAMES]))
    if constellation := other_forms.from_path(path):
        return constellation
    model = from_record(file.read(path), text)
    model.name = path.stem
    return model


def resolve(model: ModelLike, family: str) -> Any:
    """`model` as an object of `family` ("modem", "estimator" ...), loaded if need be."""
    if isinstance(model, bytes):
        model = from_record(file.decode(model, "the received model"), "the received model")
    elif isinstance(model, str | os.PathLike):
        model = load(model)
    elif not isinstance(model, Model):
        model = _other_forms().from_object(model) or model
    if not isinstance(model, Model):
        hint = "; for points, give Constellation(points)" if family == "modem" else ""
        raise InputError(
            f"give the {family} as an object, a name or a path, not {reprlib.repr(model)}{hint}"
        )
    if model.kind.partition(".")[0] != family:
        raise InputError(f"{model.name} is of the kind {model.kind}, which is no {family}")
    return model


def _not_found(text: str, names: list[str]) -> str:
    if Path(text).suffix or os.sep in text:
        return f"there is no model file at {text}"
    close = difflib.get_close_matches(text.lower(), names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return f"unknown model {text!r}.{hint} Give a file's path, or one of: {', '.join(names)}"
