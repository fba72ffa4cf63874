"""PDUs, and models as messages."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.models import Model, resolve
from neuralphy.modem import Constellation
from neuralphy.stock.vectors import to_array, to_vector


def bytes_pdu(data: bytes, metadata: Any = pmt.PMT_NIL) -> Any:
    return pmt.cons(metadata, to_vector(np.frombuffer(data, np.uint8)))


def samples_pdu(samples: Array, metadata: Any = pmt.PMT_NIL) -> Any:
    return pmt.cons(metadata, to_vector(samples.astype(np.complex64, copy=False)))


def byte_vector(message: Any) -> Any:
    """The data of a PDU of bytes, still as a PMT."""
    if not (pmt.is_pair(message) and pmt.is_u8vector(pmt.cdr(message))):
        raise InputError("expected a PDU: a pair of metadata and a vector of bytes")
    return pmt.cdr(message)


def entries(metadata: Any) -> list[tuple[Any, Any]]:
    """The keys and values of a PDU's metadata, still as PMTs."""
    found, items = [], pmt.dict_items(metadata)
    while pmt.is_pair(items):
        found.append((pmt.caar(items), pmt.cdar(items)))
        items = pmt.cdr(items)
    return found


def dictionary(entries: Iterable[tuple[Any, Any]]) -> Any:
    """Metadata from keys that differ, and their values, as PMTs."""
    metadata = pmt.PMT_NIL
    for key, value in entries:
        metadata = pmt.dict_add(metadata, key, value)
    return metadata


def value_of(message: Any) -> Any:
    """The message, or the second half of a pair, as in a PDU or from a Qt message widget."""
    return pmt.cdr(message) if pmt.is_pair(message) else message


def model_message(model: Model) -> Any:
    """A PDU whose bytes are the model's file."""
    return bytes_pdu(model.to_bytes())


def model_from_message(message: Any, family: str) -> Any:
    """The model in a message: its file as bytes, its name or path, or a modem's complex points."""
    value = value_of(message)
    if pmt.is_u8vector(value):
        return resolve(to_array(value).tobytes(), family)
    if pmt.is_symbol(value):
        return resolve(pmt.symbol_to_string(value), family)
    if pmt.is_c32vector(value):
        return resolve(Constellation(pmt.c32vector_elements(value)), family)
    raise InputError(f"expected a {family} as a model file's bytes or a name")
