"""What a dataset holds of each frame. See docs/datasets.md."""

import math
from typing import Any

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.dataset.labelling import LabelledFrame

FORMAT = {"format": "neuralphy dataset", "version": 1}
ABOUT, TABLE = "about.json", "frames"

ARRAYS = {
    "cells": "<c8",
    "known": "<c8",
    "channel": "<c8",
    "places": "<i4",
    "symbols": "<c8",
    "noise": "<f4",
    "llrs": "<f4",
    "bits": "u1",
    "decoded_bits": "u1",
    "payload": "u1",
    "decoded_payload": "u1",
}
"""Each is one file, in which the frames follow each other along the first axis."""
BIT_ARRAYS = "llrs", "bits", "decoded_bits"
"""These are stored flat, since the bits of a symbol can change from frame to frame."""

FACTS = {
    "start": "<i8",
    "length": "<i8",
    "time": "<f8",
    "status": "<U9",
    "reason": "<U96",
    "number": "<i4",
    "is_pattern": "?",
    "missed": "<i4",
    "modem": "<U48",
    "code": "<U12",
    "bits_per_symbol": "<i4",
    "snr_db": "<f4",
    "carrier_offset": "<f4",
    "evm": "<f4",
    "n0": "<f4",
}
ROW = np.dtype(
    [*FACTS.items(), *((f"{name}_{end}", "<i8") for name in ARRAYS for end in ("start", "stop"))]
)
"""A row of the table: a frame's facts, and where it lies in each array."""


def facts_of(labelled: LabelledFrame) -> dict[str, Any]:
    frame, mode = labelled.frame, labelled.frame.mode
    return {
        "start": frame.start,
        "length": frame.length,
        "time": sum(frame.time) if frame.time else math.nan,
        "status": frame.status,
        "reason": frame.reason,
        "number": labelled.number,
        "is_pattern": labelled.is_pattern,
        "missed": labelled.missed,
        "modem": mode.modem.name if mode else "",
        "code": mode.code_name if mode else "",
        "bits_per_symbol": 0 if frame.llrs is None else frame.llrs.shape[1],
        "snr_db": frame.snr_db,
        "carrier_offset": frame.carrier_offset,
        "evm": frame.evm,
        "n0": frame.cell_n0,
    }


def arrays_of(labelled: LabelledFrame) -> dict[str, Array]:
    """Those of `ARRAYS` that the frame has."""
    frame = labelled.frame
    arrays = {name: getattr(frame, name) for name in ("known", "places", "symbols", "noise")}
    if frame.cells is not None:
        arrays["cells"] = frame.cells.swapaxes(0, 1)
    if frame.response is not None:
        arrays["channel"] = frame.response.swapaxes(0, 1)
    elif frame.channel is not None:
        arrays["channel"] = np.atleast_2d(frame.channel)[None]
    if frame.llrs is not None:
        arrays["llrs"] = frame.llrs.ravel()
        for name, labels in ("bits", labelled.labels), ("decoded_bits", frame.labels):
            arrays[name] = None if labels is None else to_bits(labels, frame.llrs.shape[1]).ravel()
    for name, payload in ("payload", labelled.payload), ("decoded_payload", frame.payload):
        arrays[name] = np.frombuffer(payload, np.uint8) if payload else None
    return {name: array for name, array in arrays.items() if array is not None}
