"""The file transfer protocol: bytes as packets, with no return link.

A packet is a header (magic, version, kind, transfer, offset) and a body. A data packet's body is
the bytes at that offset; an empty one only says that the sender is still there. An end packet's
offset is the size, and its body is the SHA-256 of the whole. No name is sent.
"""

import hashlib
import os
import select
import stat
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from neuralphy.errors import InputError

_HEADER = struct.Struct(">2sBB4sQ")
_MAGIC, _VERSION = b"NP", 1
_END_COPIES = 4
_BATCH_BYTES = 1 << 15
_KEEP_ALIVE_SECONDS = 1.0

HEADER_BYTES = _HEADER.size
END_BYTES = HEADER_BYTES + hashlib.sha256().digest_size


class Kind(IntEnum):
    DATA = 0
    END_OF_PASS = 1
    END = 2


@dataclass(frozen=True)
class Part:
    kind: Kind
    transfer: bytes
    offset: int
    body: bytes

    def encode(self) -> bytes:
        return _HEADER.pack(_MAGIC, _VERSION, self.kind, self.transfer, self.offset) + self.body

    @classmethod
    def decode(cls, packet: bytes) -> "Part | None":
        """The part in a packet, or None if the packet belongs to something else."""
        if len(packet) < HEADER_BYTES:
            return None
        magic, version, kind, transfer, offset = _HEADER.unpack_from(packet)
        if (magic, version) != (_MAGIC, _VERSION) or kind > Kind.END:
            return None
        if kind != Kind.DATA and len(packet) != END_BYTES:
            return None
        return cls(Kind(kind), transfer, offset, packet[HEADER_BYTES:])


class Sender:
    """Cuts what a file descriptor holds into packets of at most `packet_bytes`, `passes` times.

    `size` is None for a pipe. A file's transfer is named after its contents and how they are cut,
    so the same command gives the same samples.
    """

    def __init__(self, descriptor: int, packet_bytes: int, passes: int = 1) -> None:
        self._descriptor, self._passes = descriptor, passes
        self._step = packet_bytes - HEADER_BYTES
        self.sent = 0
        self.sent_once = False
        """Whether every byte has been handed out and taken, so that a receiver may have it all."""
        self.size: int | None = None
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            self._origin = os.lseek(descriptor, 0, os.SEEK_CUR)
            digest = hashlib.sha256(b"%d:" % packet_bytes)
            for data in self._reads():
                digest.update(data)
            self.size = os.lseek(descriptor, 0, os.SEEK_CUR) - self._origin
            self._transfer = digest.digest()[:4]
        elif passes > 1:
            raise InputError("a pipe can be read only once, so it cannot be repeated")
        else:
            self._transfer = os.urandom(4)

    def batches(self) -> Iterator[list[bytes]]:
        """Packets, as many at a time as are ready."""
        for passes_left in reversed(range(self._passes)):
            if self.size is not None:
                os.lseek(self._descriptor, self._origin, os.SEEK_SET)
            digest, offset = hashlib.sha256(), 0
            for data in self._reads():
                yield [
                    Part(
                        Kind.DATA, self._transfer, offset + at, data[at : at + self._step]
                    ).encode()
                    for at in range(0, len(data) or 1, self._step)
                ]
                digest.update(data)
                offset += len(data)
                self.sent += len(data)
            self.sent_once = True
            kind = Kind.END_OF_PASS if passes_left else Kind.END
            yield [Part(kind, self._transfer, offset, digest.digest()).encode()] * _END_COPIES

    def _reads(self) -> Iterator[bytes]:
        """The bytes as they come, and none for each second that a pipe is silent."""
        while True:
            if not select.select([self._descriptor], [], [], _KEEP_ALIVE_SECONDS)[0]:
                yield b""
            elif data := os.read(self._descriptor, self._step * (1 + _BATCH_BYTES // self._step)):
                yield data
            else:
                return
