"""Files and pipes as sinks of samples. A file appears only if all of it was written."""

import sys
import wave
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer
from neuralphy.files import writing
from neuralphy.radio.datatypes import COMPLEX_FLOAT, Datatype, names_another_format
from neuralphy.radio.pipes import pipe_writer
from neuralphy.radio.recorder import Recorder, recording_files, sigmf_fields
from neuralphy.radio.sigmf_files import DATA, META, is_archive
from neuralphy.radio.stream import DEFAULT_RATE, Chunk, Sink, Tuning

_WAV_DATATYPE = Datatype("i", 2)
_MOST_WAV_SAMPLES = (1 << 30) - 16


def files_written(path: Path) -> list[Path]:
    is_sigmf = path.suffix in (META, DATA) or is_archive(path)
    return list(recording_files(path)) if is_sigmf else [path]


def file_sink(
    path: Path | None, tuning: Tuning, datatype: str | None, description: str, force: bool
) -> AbstractContextManager[Sink]:
    """SigMF, WAV or raw IQ, as the name says; or standard output if `path` is None."""
    is_wav = path is not None and path.suffix.lower() == ".wav"
    named = _WAV_DATATYPE if is_wav else path and Datatype.of_suffix(path)
    stored = Datatype.named(datatype) if datatype else named or COMPLEX_FLOAT
    if named and stored != named:
        raise InputError(f"the name {path} stands for {named}, and --datatype for {stored}")
    if path is None or path.is_fifo():
        return _pipe(path, stored)
    rate = tuning.rate or DEFAULT_RATE
    if len(paths := files_written(path)) == 2:
        return _sigmf(paths, stored, description, rate, tuning.frequency, force)
    if is_wav:
        return _wav(path, rate, force)
    if names_another_format(path):
        raise InputError(
            f"{path} names a format that is not written; "
            "use NAME.sigmf-meta, NAME.wav, or a raw IQ file such as NAME.cf32"
        )
    return _raw(path, stored, force)


@contextmanager
def _pipe(path: Path | None, datatype: Datatype) -> Iterator[Sink]:
    if path is None and sys.stdout.isatty():
        raise InputError("standard output is a terminal; pipe the samples into a program or a file")
    with pipe_writer(path) as pipe:
        yield lambda samples: pipe.write(datatype.encode(samples))


@contextmanager
def _raw(path: Path, datatype: Datatype, force: bool) -> Iterator[Sink]:
    with writing(path, force) as scratch, scratch.open("wb") as file:
        yield lambda samples: file.writelines([datatype.encode(samples)])


@contextmanager
def _wav(path: Path, rate: float, force: bool) -> Iterator[Sink]:
    whole_rate = integer("a WAV file's --rate", rate, 1, _MOST_WAV_SAMPLES)
    with writing(path, force) as scratch, wave.open(str(scratch), "wb") as file:
        file.setparams((2, _WAV_DATATYPE.width, whole_rate, 0, "NONE", ""))

        def write(samples: Array) -> None:
            if file.tell() + len(samples) > _MOST_WAV_SAMPLES:
                raise InputError("a WAV file holds 4 GiB at most; use NAME.sigmf-meta")
            file.writeframesraw(_WAV_DATATYPE.encode(samples))

        yield write


@contextmanager
def _sigmf(
    paths: list[Path],
    datatype: Datatype,
    description: str,
    rate: float,
    frequency: float | None,
    force: bool,
) -> Iterator[Sink]:
    with ExitStack() as stack:
        scratches = [stack.enter_context(writing(path, force)) for path in paths]
        meta, data = (stack.enter_context(each.open("wb", buffering=0)) for each in scratches)
        recorder = Recorder(meta, data, sigmf_fields(description, str(datatype), rate), frequency)
        yield lambda samples: recorder.write(Chunk(samples))
        recorder.close()
