"""Writing SigMF recordings and raw IQ files, in constant memory."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from neuralphy import __version__
from neuralphy.arrays import Array
from neuralphy.errors import InputError, one_of
from neuralphy.files import writing
from neuralphy.radio.recordings import ARCHIVE, sigmf_pair
from neuralphy.radio.stream import Chunk, Sink, Time

DATATYPES = ("cf32_le", "ci16_le")


@contextmanager
def raw_file(path: Path, datatype: str, force: bool = False) -> Iterator[Sink]:
    """Write samples with no metadata. The file appears only if the body succeeds."""
    one_of("the datatype of a new recording", datatype, DATATYPES)
    with writing(path, force) as scratch, scratch.open("wb") as file:

        def write(samples: Array) -> None:
            parts = np.ascontiguousarray(samples, np.complex64).view(np.float32)
            if datatype == "ci16_le":
                parts = np.clip(np.rint(np.nan_to_num(parts) * 32768), -32768, 32767).astype("<i2")
            file.write(parts.data)

        yield write


class Recorder:
    """A SigMF recording that is being written. Each gap in time starts a new capture."""

    def __init__(self, sink: Sink, marks: IO[str], rate: float | None, frequency: float | None):
        self.count = 0
        self._sink, self._marks, self._rate = sink, marks, rate
        self._tuning = {} if frequency is None else {"core:frequency": frequency}
        self._captures = {0: {"core:sample_start": 0} | self._tuning}
        self._began: Time | None = None
        self._separator = "\n    "

    def write(self, chunk: Chunk) -> None:
        if chunk.time and self._began:
            elapsed = chunk.time[0] - self._began[0] + (chunk.time[1] - self._began[1])
            index = max(self.count + 1, round(elapsed * (self._rate or 1)))
            place = {"core:sample_start": self.count, "core:global_index": index}
            self._captures[self.count] = place | self._tuning
        self._began = self._began or chunk.time
        self._sink(chunk.samples)
        self.count += len(chunk.samples)

    def mark(self, start: int, length: int, label: str, comment: str) -> None:
        """Annotate samples. SigMF wants marks in the order of their starts."""
        start, stop = max(0, int(start)), min(self.count, int(start + length))
        fields = {"sample_start": start, "sample_count": stop - start}
        texts = {"label": label, "comment": comment}
        annotation = {f"core:{key}": value for key, value in (fields | texts).items()}
        self._marks.write(self._separator + json.dumps(annotation))
        self._separator = ",\n    "

    def write_metadata(self, file: IO[str], fields: dict[str, Any]) -> None:
        head = json.dumps({"global": fields, "captures": list(self._captures.values())}, indent=2)
        file.write(head.removesuffix("\n}") + ',\n  "annotations": [')
        self._marks.seek(0)
        shutil.copyfileobj(self._marks, file)
        file.write("\n  ]\n}\n")


@contextmanager
def sigmf_recording(
    path: Path,
    description: str,
    datatype: str = "cf32_le",
    rate: float | None = None,
    frequency: float | None = None,
    force: bool = False,
) -> Iterator[Recorder]:
    """Write NAME.sigmf-meta and NAME.sigmf-data. They appear only if the body succeeds."""
    if path.suffix == ARCHIVE:
        raise InputError(f"{path} would be an archive; name the recording {path}-meta")
    meta, data = sigmf_pair(path)
    fields = {
        "core:datatype": datatype,
        "core:version": "1.2.0",
        "core:description": description,
        "core:recorder": f"gr-neuralphy {__version__}",
    } | ({} if rate is None else {"core:sample_rate": rate})
    with ExitStack() as stack:
        scratch = stack.enter_context(writing(meta, force))
        sink = stack.enter_context(raw_file(data, datatype, force))
        marks = stack.enter_context(tempfile.TemporaryFile("w+", dir=scratch.parent))
        recorder = Recorder(sink, marks, rate, frequency)
        yield recorder
        with scratch.open("w") as file:
            recorder.write_metadata(file, fields)
