"""The test pattern: payloads that a receiver can work out from their number and size."""

import hashlib
import zlib

from neuralphy.coding.crc import CRC_BYTES

_RESERVED_VERSION = 0b11


def pattern_payload(number: int, size: int) -> bytes:
    """SHAKE-128 of a text such as "neuralphy 7 1500", ending in its own CRC-32 if that fits.

    A network could learn a shift register's sequence, but not a hash. The CRC is Wi-Fi's FCS, and
    the first two bits name a protocol version that every Wi-Fi station discards.

    >>> pattern_payload(7, 8).hex()
    'bb3cfad32a80cf37'
    """
    body = bytearray(hashlib.shake_128(b"neuralphy %d %d" % (number, size)).digest(size))
    body[0] |= _RESERVED_VERSION
    if size > CRC_BYTES:
        body[-CRC_BYTES:] = zlib.crc32(body[:-CRC_BYTES]).to_bytes(CRC_BYTES, "little")
    return bytes(body)
