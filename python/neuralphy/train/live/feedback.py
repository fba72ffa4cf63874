"""What the receiver sends back: an offer of points, as fixed fields and numbers."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from neuralphy.arrays import Array, to_samples
from neuralphy.errors import InputError, positive
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation, Modem
from neuralphy.modem.gaussian import MAX_DIMENSIONS

MAX_LABELS = 256
MAX_BYTES = 1 << 16

_MAGIC = b"NPHYOFR1"
_FIELDS = struct.Struct(">8sIIHHd")


@dataclass(frozen=True)
class Offer:
    """The receiver, having just heard frame `number` of `session`, is ready for `points`."""

    session: int
    number: int
    points: Array
    peak: float

    def to_bytes(self) -> bytes:
        fields = _FIELDS.pack(_MAGIC, self.session, self.number, *self.points.shape, self.peak)
        data = fields + self.points.astype(">f4").tobytes()
        return data + zlib.crc32(data).to_bytes(4, "big")

    @classmethod
    def from_bytes(cls, data: bytes) -> "Offer":
        if len(data) < _FIELDS.size or not data.startswith(_MAGIC):
            raise InputError("it is not an offer of points")
        _, session, number, m, n, peak = _FIELDS.unpack_from(data)
        is_whole = len(data) == _FIELDS.size + 4 * m * n + 4
        if not is_whole or zlib.crc32(data[:-4]).to_bytes(4, "big") != data[-4:]:
            raise InputError("it is truncated or damaged")
        points = np.frombuffer(data[_FIELDS.size : -4], ">f4").reshape(m, n)
        return cls(session, number, points.astype(np.float32), peak)


def identity(points: Array, peak: float) -> int:
    """What a header calls these points. It covers all that the two ends must agree on."""
    # A CRC over data that ends in its own CRC is a constant, hence the slice.
    return zlib.crc32(Offer(0, 0, points, peak).to_bytes()[:-4])


def sendable(points: Array, peak: float) -> Constellation:
    """`points` as they go on the air, if they are distinct, finite and within `peak`."""
    constellation = Constellation(points.astype(np.float32))
    largest = np.abs(to_samples(constellation.points)).max()
    if largest > peak * (1 + 1e-7):
        raise InputError(f"the points reach an amplitude of {largest:.4g}, above the peak {peak:g}")
    return constellation


def starting_modem(modem: ModelLike, peak: float) -> Modem:
    """The modem that both ends begin with."""
    start: Modem = resolve(modem, "modem")
    if start.m > MAX_LABELS or start.n > MAX_DIMENSIONS:
        raise InputError(
            f"a learning link has at most M = {MAX_LABELS} and N = {MAX_DIMENSIONS}; "
            f"{start.name} has M = {start.m} and N = {start.n}"
        )
    sendable(start.points, positive("peak", peak))
    # Coded bits choose the points, so only a power of two of them can be used.
    return start if start.has_bits else Constellation(start.points[: 1 << start.m.bit_length() - 1])
