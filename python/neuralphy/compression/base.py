"""What every compressor of channel responses offers."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.channels.responses import unit_power
from neuralphy.errors import InputError
from neuralphy.models import Model
from neuralphy.ofdm.estimators.quality import nmse_db
from neuralphy.ofdm.grid import Grid

MAX_BITS = 1024
_CHUNK_NUMBERS = 1 << 15


class Compressor(Model):
    """Sends a response on `grid.carriers` in exactly `bits` bits.

    The response is scaled to unit power first, and its gain is not sent. Its phase and timing are.
    The code is a row of whole numbers ("fields") of `widths` bits each, most significant first.
    """

    def __init__(self, grid: Grid, widths: ArrayLike) -> None:
        super().__init__()
        self.grid, self.widths = grid, np.asarray(widths, np.int64)
        self.bits = int(self.widths.sum())
        if not (0 < self.bits <= MAX_BITS and 0 <= self.widths.min() <= self.widths.max() <= 16):
            raise InputError(f"a code has 1 to {MAX_BITS} bits, in fields of at most 16")
        self._field = np.repeat(np.arange(len(self.widths)), self.widths)
        self._shift = np.cumsum(self.widths)[self._field] - 1 - np.arange(self.bits)
        self._values = np.zeros((self.bits, len(self.widths)), np.float32)
        self._values[np.arange(self.bits), self._field] = 1 << self._shift
        self._rows = max(64, _CHUNK_NUMBERS // grid.fft_len)

    def compress(self, responses: ArrayLike) -> Array:
        """Complex (frames, fft_len), in centred order, to uint8 (frames, bits), one bit a byte.

        A response that is all zero or not finite gives zeros, which recover to no useful one.
        """
        h = _rows("responses", responses, self.grid.fft_len, "iufc")
        out = np.zeros((len(h), self.bits), np.uint8)
        for start in range(0, len(h), self._rows):
            x = h[start : start + self._rows].take(self.grid.carrier_index, axis=1)
            usable = np.flatnonzero(np.isfinite(x).all(axis=1) & x.any(axis=1))
            fields = self.encode(unit_power(x[usable]))
            out[start + usable] = fields.take(self._field, axis=1) >> self._shift & 1
        return out.reshape(*np.shape(responses)[:-1], self.bits)

    def recover(self, bits: ArrayLike) -> Array:
        """Bits (frames, bits) to complex64 (frames, fft_len), zero off the carriers."""
        code = _rows("bits", bits, self.bits, "biu")
        if code.size and not 0 <= code.min() <= code.max() <= 1:
            raise InputError("each bit must be 0 or 1; unpack packed bytes first")
        out = np.zeros((len(code), self.grid.fft_len), np.complex64)
        for start in range(0, len(code), self._rows):
            fields = (code[start : start + self._rows] @ self._values).astype(np.intp)
            out[start : start + self._rows] = self.grid.spread(self.decode(fields))
        return out.reshape(*np.shape(bits)[:-1], self.grid.fft_len)

    def nmse_db(self, responses: ArrayLike) -> float:
        """The error of a round trip on `responses` (frames, fft_len), each scaled to unit power."""
        h = _rows("responses", responses, self.grid.fft_len, "iufc")
        index = self.grid.carrier_index
        return nmse_db(self.recover(self.compress(h))[:, index], unit_power(h[:, index]))

    @abstractmethod
    def encode(self, x: Array) -> Array:
        """Complex64 (frames, carriers) of unit power to the fields (frames, len(widths))."""

    @abstractmethod
    def decode(self, fields: Array) -> Array:
        """The fields to complex64 (frames, carriers)."""

    def facts(self) -> dict[str, str]:
        return {
            "carriers": "{carriers} of {fft_len}".format(**self.grid.config()),
            "bits": f"{self.bits} = {' + '.join(str(w) for w in self.widths if w)}",
        }


def _rows(name: str, values: ArrayLike, width: int, kinds: str) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in kinds or array.ndim not in (1, 2) or array.shape[-1] != width:
        raise InputError(
            f"{name} must be (frames, {width}) for this compressor, not {array.dtype} {array.shape}"
        )
    return array.reshape(-1, width)
