"""The CRC-32 as parity checks, and Chase decoding of a few wrong bits against a CRC."""

import functools

import numpy as np

from neuralphy.arrays import Array

CRC_BYTES = 4
CHASE_BITS = 8
"""Every pattern of errors in this many of the least certain bits is tried against the CRC."""
_CRC32_POLYNOMIAL = 0xEDB88320


def crc32_checks(length: int) -> Array:
    """How each bit of `length` bytes, the last four their CRC-32, changes the syndrome.

    The syndrome is the CRC computed XOR the CRC sent. The result is uint32 (length, 8), with the
    least significant bit of each byte first.
    """
    return _crc32_checks(1 << (length - 1).bit_length())[-length:]


@functools.cache
def _crc32_checks(length: int) -> Array:
    checks = [1 << bit for bit in reversed(range(32))]
    for _ in range(8 * length - 32):
        checks.append(checks[-1] >> 1 ^ (_CRC32_POLYNOMIAL if checks[-1] & 1 else 0))
    return np.array(checks[::-1], np.uint32).reshape(-1, 8)


def chase(llrs: Array, syndromes: Array, checks: Array) -> tuple[Array, Array]:
    """The likeliest flips of uncertain bits that clear each frame's syndrome.

    `llrs` is (frames, n), and `checks` (n,) says how each bit changes the syndrome. Returns the
    flips, uint8 (frames, n), and whether they clear it, (frames,).
    """
    certainty = np.abs(llrs)
    rows = np.arange(len(llrs))[:, None]
    weakest = np.argpartition(certainty, CHASE_BITS - 1, axis=1)[:, :CHASE_BITS]
    left = np.empty((1 << CHASE_BITS, len(llrs)), np.uint32)
    left[0] = syndromes
    for bit, check in enumerate(checks[weakest.T]):
        np.bitwise_xor(left[: 1 << bit], check, out=left[1 << bit : 2 << bit])
    costs = np.where(left.T == 0, certainty[rows, weakest] @ _PATTERNS.T, np.inf)
    cleared = (left == 0).any(axis=0)
    flips = np.zeros(llrs.shape, np.uint8)
    flips[rows, weakest] = _PATTERNS[costs.argmin(axis=1)]
    return flips, cleared


_PATTERNS = (np.arange(1 << CHASE_BITS)[:, None] >> np.arange(CHASE_BITS) & 1).astype("f4")
