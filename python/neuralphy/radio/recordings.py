"""Reading recordings and pipes: SigMF, WAV, NumPy and raw IQ, in flat memory."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from neuralphy.errors import InputError
from neuralphy.files import PathLike
from neuralphy.radio.datatypes import COMPLEX_FLOAT, Datatype, names_another_format
from neuralphy.radio.headers import MAGIC_BYTES, read_header
from neuralphy.radio.pipes import pipe_reader
from neuralphy.radio.sigmf_files import DAMAGE, open_converted, open_sigmf
from neuralphy.radio.stored import Read, Stored
from neuralphy.radio.stream import Chunk, Source

_CONVERTED = b"BLUE", b"<?xml"


def read_recording(
    name: PathLike | None, datatype: str | None = None, wait: float = math.inf, channels: int = 1
) -> Source:
    """The samples of a file, a FIFO, or standard input if `name` is None. Full scale becomes 1.

    Raw samples have `channels` interleaved, of `datatype`; without that the suffix decides, or else
    they are complex floats. A pipe has `wait` seconds to begin. The file is closed when its chunks
    end or are freed.
    """
    path = None if name is None else Path(name).expanduser()
    asked = Datatype.named(datatype) if datatype else None
    with ExitStack() as files:
        stored, read = _open(path, asked, channels, wait, files)
        if asked and asked != stored.datatype:
            raise InputError(f"{name} says that it holds {stored.datatype}; leave --datatype out")
        chunks = _chunks(stored, read, name, files.pop_all())
    next(chunks)
    first, *others = (segment.frequency for segment in stored.segments)
    retunings = tuple({other for other in others if other is not None} - {first})
    piped = path is None or path.is_fifo()
    return Source(
        chunks, False, stored.rate, first, stored.channels, piped, str(stored.datatype), retunings
    )


def _open(
    path: Path | None, datatype: Datatype | None, channels: int, wait: float, files: ExitStack
) -> tuple[Stored, Read]:
    raw = Stored(datatype or (path and Datatype.of_suffix(path)) or COMPLEX_FLOAT, channels)
    if path is None or path.is_fifo():
        pipe = files.enter_context(pipe_reader(path))
        name = str(path or "standard input")
        if not (magic := pipe.peek(MAGIC_BYTES, wait)):
            raise InputError(f"no samples came from {name}")
        return read_header(magic, pipe, name) or raw, pipe.poll
    if opened := open_sigmf(path, files):
        return opened[0], opened[1].read
    if not path.is_file():
        cause = "not an ordinary file" if path.exists() else "missing"
        raise InputError(f"the recording's data file {path} is {cause}")
    file = files.enter_context(path.open("rb"))
    magic = file.peek(MAGIC_BYTES)[:MAGIC_BYTES]
    if stored := read_header(magic, file, str(path)):
        return stored, file.read
    if magic.startswith(_CONVERTED):
        stored, data = open_converted(path, files)
        return stored, data.read
    if not datatype and names_another_format(path):
        raise InputError(
            f"{path} is not SigMF, WAV, NumPy or raw IQ, which are what can be read. "
            "If it does hold raw samples, give their --datatype"
        )
    if len(magic) < min(raw.datatype.size, MAGIC_BYTES):
        raise InputError(f"the recording {path} holds no samples")
    return raw, file.read


def _chunks(stored: Stored, read: Read, name: object, files: ExitStack) -> Iterator[Chunk]:
    with files:
        yield Chunk.idle()  # Only a generator that has started closes its files when it is freed.
        try:
            yield from stored.chunks(read)
        except DAMAGE as error:
            raise InputError(f"{name} is damaged or cut short: {error}") from None
