"""Files and pipes as streams of bytes that never block for long, and that signals interrupt."""

import io
import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import IO, Any

from neuralphy import signals
from neuralphy.errors import InputError
from neuralphy.radio.stream import POLL_SECONDS


class PipeReader:
    """Reads a descriptor that may pause, and can look ahead in it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._waiting = bytearray()
        self._ended = False

    def peek(self, size: int, seconds: float) -> bytes:
        """Up to `size` bytes that come within `seconds`. They are left to be read."""
        deadline = time.monotonic() + seconds
        while len(self._waiting) < size and not self._ended and time.monotonic() < deadline:
            if select.select([self._descriptor], [], [], POLL_SECONDS)[0]:
                data = os.read(self._descriptor, size - len(self._waiting))
                self._waiting += data
                self._ended = not data
        return bytes(memoryview(self._waiting)[:size])

    def read(self, size: int, seconds: float = float("inf")) -> bytes:
        """`size` bytes, or fewer if the stream ends or `seconds` pass."""
        data = self.peek(size, seconds)
        del self._waiting[:size]
        return data

    def poll(self, size: int) -> bytes | None:
        """What arrives in a moment, up to `size` bytes: None if nothing does, b"" at the end."""
        return self.read(size, POLL_SECONDS) or (b"" if self._ended else None)


@contextmanager
def pipe_reader(path: Path | None) -> Iterator[PipeReader]:
    """A FIFO, whose writer need not be there yet, or standard input if `path` is None."""
    if path is None:
        if sys.stdin.isatty():
            raise InputError("standard input is a terminal; pipe the samples in")
        yield PipeReader(sys.stdin.fileno())
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield PipeReader(descriptor)
    finally:
        os.close(descriptor)


class _PipeWriter(io.RawIOBase):
    """Writes all that it is given at once, and never seeks."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        left = memoryview(data)
        try:
            # A write that cannot block is finished even after a signal, so that nothing is lost.
            is_quick = len(left) <= select.PIPE_BUF and select.select([], [self._file], [], 0)[1]
            with nullcontext() if is_quick else signals.allowed():
                while left:
                    select.select([], [self._file], [])
                    left = left[self._file.write(left) or 0 :]
        except BrokenPipeError:
            raise BrokenPipeError(f"the program that read {self._name} has gone") from None
        except OSError as error:
            raise InputError(f"{self._name} is closed or full: {error.strerror}") from None
        return len(data)


@contextmanager
def pipe_writer(path: Path | None) -> Iterator[Any]:
    """A FIFO, or standard output if `path` is None, which then carries nothing else."""
    target = sys.stdout.fileno() if path is None else path
    with io.FileIO(target, "w", closefd=path is not None) as file, redirect_stdout(sys.stderr):
        yield _PipeWriter(file, "standard output" if path is None else str(path))
