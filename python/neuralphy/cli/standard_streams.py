"""Standard output carries a command's result or data and nothing else, and may go away."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from neuralphy.errors import InputError


class _Report(io.TextIOWrapper):
    """Text whose loss does not stop the work, so that `... --save FILE | head -1` still saves."""

    def __init__(self, descriptor: int, like: TextIO | None) -> None:
        encoding = like.encoding if like else None
        file = io.FileIO(descriptor, "w", closefd=False)
        super().__init__(io.BufferedWriter(file), encoding, "backslashreplace", line_buffering=True)
        self.failure: OSError | None = None

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except OSError as error:
            self.failure = error
            return len(text)

    def flush(self) -> None:
        try:
            super().flush()
        except OSError as error:
            self.failure = error


@contextmanager
def separated() -> Iterator[None]:
    """Leave standard output to `sys.stdout` alone, for the rest of this process's life.

    GNU Radio, UHD and SoapySDR log to descriptor 1, which now leads to standard error. Nothing
    changes if the caller has already redirected `sys.stdout`.
    """
    if sys.stdout is not sys.__stdout__:
        yield
        return
    for descriptor, mode in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_WRONLY)):
        # A closed stream's number would go to the next file that is opened. Its stand-in is
        # opened the wrong way round, so that reading input or writing a result still fails.
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, mode), True)
    if sys.stdout:
        sys.stdout.flush()
    sys.stdout = result = _Report(os.dup(1), sys.stdout)
    sys.stderr = _Report(2, sys.stderr)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(_ClosedInput()))
    os.dup2(2, 1)
    try:
        yield
    except SystemExit as exit_:
        if exit_.code:
            raise
    result.flush()
    if result.failure and not isinstance(result.failure, BrokenPipeError):
        raise InputError(f"standard output is closed or full: {result.failure.strerror}")


class _ClosedInput(io.RawIOBase):
    name = "<stdin>"

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        raise InputError("standard input is closed")

    def readinto(self, buffer: object) -> int:
        return self.fileno()
