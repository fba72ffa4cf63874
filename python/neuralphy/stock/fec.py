"""gr-fec's convolutional code, called on arrays with no scheduler."""

import ctypes
from typing import Any

import numpy as np
from gnuradio import fec

from neuralphy.arrays import Array

_CONSTRAINT = 7
_POLYNOMIALS = [109, 79]
# The decoder adds its metrics in 8 bits, so large LLRs saturate it and small ones round to nothing.
# It does not mind their scale, so each frame is brought to one mean size, and only then clipped.
# LLRs that are beyond doubt are cut first, or they would push the others down to nothing.
_CERTAIN = 24
_MEAN_SOFT_BIT = 32
_LARGEST_SOFT_BIT = 96

_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class ConvolutionalCode:
    """Rate 1/2, constraint length 7, ended by 6 zero bits. One object serves one thread."""

    def __init__(self, max_bits: int) -> None:
        shape = max_bits, _CONSTRAINT, 2, _POLYNOMIALS
        self._encoder = fec.cc_encoder.make(*shape, 0, fec.CC_TERMINATED, False)
        self._decoder = fec.cc_decoder.make(*shape, 0, 0, fec.CC_TERMINATED, False)

    def encode(self, bits: Array) -> Array:
        """uint8 bits (frames, n) to (frames, 2n + 12)."""
        n = bits.shape[1]
        return _work(self._encoder, n, bits, 2 * (n + _CONSTRAINT - 1))

    def decode(self, llrs: Array) -> Array:
        """LLRs (frames, 2n + 12) to uint8 bits (frames, n)."""
        n = llrs.shape[1] // 2 - (_CONSTRAINT - 1)
        llrs = _clipped(llrs, _CERTAIN)
        size = np.abs(llrs).sum(axis=1) / np.maximum(np.count_nonzero(llrs, axis=1), 1)
        soft = llrs * (_MEAN_SOFT_BIT / np.maximum(size, 1e-30)).astype(np.float32)[:, None]
        return _work(self._decoder, n, _clipped(soft, _LARGEST_SOFT_BIT) + 128, n)


def _clipped(values: Array, limit: float) -> Array:
    """`np.clip`, which NumPy 1 runs several times slower."""
    return np.minimum(np.maximum(values, -limit), limit)


def _work(coder: Any, frame_bits: int, rows: Array, width: int) -> Array:
    rows = np.ascontiguousarray(rows, np.uint8)
    out = np.empty((len(rows), width), np.uint8)
    if not coder.set_frame_size(frame_bits):
        raise ValueError(f"a frame of {frame_bits} bits is more than this code was made for")
    source, target, step = rows.ctypes.data, out.ctypes.data, rows.shape[1]
    for row in range(len(rows)):
        coder.generic_work(
            _capsule(source + row * step, None, None), _capsule(target + row * width, None, None)
        )
    return out
