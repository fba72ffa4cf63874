"""Models as messages."""

from typing import Any

import numpy as np
import pmt

from neuralphy.errors import InputError
from neuralphy.models import Model, resolve
from neuralphy.modem import Constellation


def model_message(model: Model) -> Any:
    """A PDU whose bytes are the model's file."""
    data = np.frombuffer(model.to_bytes(), np.uint8)
    return pmt.cons(pmt.make_dict(), pmt.init_u8vector(len(data), data.tolist()))


def model_from_message(message: Any, family: str) -> Any:
    """The model in a message: its file as bytes, its name or path, or a modem's complex points.

    Any of these may be the second half of a pair, as in a PDU or from a Qt message widget.
    """
    value = pmt.cdr(message) if pmt.is_pair(message) else message
    if pmt.is_u8vector(value):
        return resolve(bytes(pmt.u8vector_elements(value)), family)
    if pmt.is_symbol(value):
        return resolve(pmt.symbol_to_string(value), family)
    if pmt.is_c32vector(value):
        return resolve(Constellation(pmt.c32vector_elements(value)), family)
    raise InputError(f"expected a {family} as a model file's bytes or a name")
