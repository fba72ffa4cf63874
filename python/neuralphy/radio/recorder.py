"""Writing a SigMF recording that is valid at every moment, in constant memory."""

import bisect
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from neuralphy import __version__, signals
from neuralphy.errors import InputError
from neuralphy.files import check_writable
from neuralphy.radio.datatypes import Datatype
from neuralphy.radio.sigmf_files import is_archive, sigmf_pair
from neuralphy.radio.stream import Chunk, Time

# SigMF wants annotations in the order of their starts. So many are open to one that comes late.
_OPEN_MARKS = 64
# Room that the metadata keeps in hand, for the frames in the samples that fill the disk.
_SPARE_BYTES = 1 << 15


class Recorder:
    """A SigMF recording that is being written. Each gap or retuning starts a new capture.

    Both files are written in place, so a full disk, a signal or a crash loses nothing that they
    hold. The metadata ends in its latest annotations and its captures; only that end is rewritten.
    """

    def __init__(
        self, meta: IO[bytes], data: IO[bytes], fields: dict[str, Any], frequency: float | None
    ) -> None:
        self.count = 0
        self._frequency = frequency
        self._meta, self._data = meta, data
        self._datatype = Datatype.named(fields["core:datatype"])
        self._stride = self._datatype.size * fields.get("core:num_channels", 1)
        self._rate = fields.get("core:sample_rate", 1)
        self._captures: list[str] = []
        self._marks: list[tuple[int, str]] = []
        self._began: Time | None = None
        self._lost = 0
        head = json.dumps({"global": fields}, indent=2).removesuffix("\n}")
        self._unwritten, self._separator = f'{head},\n  "annotations": [', "\n    "
        self._settled = self._end = self._size = 0

    def write(self, chunk: Chunk) -> None:
        """Add samples. If the disk fills, those that fit are kept, and OSError is raised."""
        if not chunk.count:
            return
        with signals.held():
            self._note_capture(chunk)
            data = self._datatype.encode(chunk.samples)
            try:
                while data:
                    data = data[self._data.write(data) :]
            finally:
                self.count = self._data.tell() // self._stride
                if data:
                    self._data.truncate(self.count * self._stride)

    def mark(self, start: int, length: int, label: str, comment: str) -> None:
        """Annotate samples that have been written. It reaches the file with the next `flush`."""
        start, stop = max(0, int(start)), min(self.count, int(start + length))
        if start < stop:
            fields = {"sample_start": start, "sample_count": stop - start}
            texts = {"label": label, "comment": comment}
            annotation = {f"core:{key}": value for key, value in (fields | texts).items()}
            bisect.insort(self._marks, (start, json.dumps(annotation)))

    def flush(self) -> None:
        """Bring the metadata up to date. If there is no room, it stays as it was."""
        texts = [text for _, text in self._marks]
        texts = [(",\n    " if index else self._separator) + t for index, t in enumerate(texts)]
        closing = max(0, len(texts) - _OPEN_MARKS)
        settled = self._unwritten + "".join(texts[:closing])
        captures = ",\n    ".join(self._captures)
        end = f'{"".join(texts[closing:])}\n  ],\n  "captures": [\n    {captures}\n  ]\n}}\n'
        text = (settled + end).encode()
        with signals.held():
            self._grow(self._settled + len(text))
            os.pwrite(self._meta.fileno(), text.ljust(self._end - self._settled), self._settled)
            self._end = self._settled + len(text)
            self._settled, self._unwritten = self._settled + len(settled), ""
            if closing:
                self._marks, self._separator = self._marks[closing:], ",\n    "
            with suppress(OSError):
                self._grow(self._end + _SPARE_BYTES)

    def close(self) -> None:
        """Write what waits, if there is room, and give the spare room back."""
        with suppress(OSError):
            self.flush()
        self._meta.truncate(self._end)

    def _grow(self, size: int) -> None:
        """Claim room with spaces, which JSON allows after its end, before text depends on it."""
        while self._size < size:
            self._size += os.pwrite(self._meta.fileno(), b" " * (size - self._size), self._size)

    def _note_capture(self, chunk: Chunk) -> None:
        lost = self._lost
        if chunk.time and self._began:
            elapsed = chunk.time[0] - self._began[0] + (chunk.time[1] - self._began[1])
            lost = max(lost + 1, round(elapsed * self._rate) - self.count)
        self._began = self._began or chunk.time
        frequency = chunk.frequency or self._frequency
        if not self._captures or (lost, frequency) != (self._lost, self._frequency):
            self._lost, self._frequency = lost, frequency
            capture: dict[str, float] = {"core:sample_start": self.count}
            capture |= {"core:global_index": self.count + lost} if lost else {}
            capture |= {} if frequency is None else {"core:frequency": frequency}
            self._captures.append(json.dumps(capture))
            self.flush()


def sigmf_fields(
    description: str, datatype: str, rate: float | None, antennas: int = 1
) -> dict[str, Any]:
    """The "global" section of a new recording."""
    fields: dict[str, Any] = {
        "core:datatype": str(Datatype.named(datatype)),
        "core:version": "1.2.0",
        "core:description": description,
        "core:recorder": f"gr-neuralphy {__version__}",
    }
    fields |= {} if rate is None else {"core:sample_rate": rate}
    fields |= {"core:num_channels": antennas} if antennas > 1 else {}
    return fields


def recording_files(path: Path) -> tuple[Path, Path]:
    """The two files that a recording named `path` would be written to."""
    if is_archive(path):
        raise InputError(f"{path} would be an archive; name the recording NAME.sigmf-meta")
    if str(path) == "-":
        raise InputError("a SigMF recording is two files, so it cannot go to standard output")
    return sigmf_pair(path)


@contextmanager
def sigmf_recording(
    path: Path,
    description: str,
    datatype: str = "cf32_le",
    rate: float | None = None,
    frequency: float | None = None,
    force: bool = False,
    antennas: int = 1,
) -> Iterator[Recorder]:
    """Write NAME.sigmf-meta and NAME.sigmf-data. They are kept unless they hold no samples."""
    paths = [check_writable(each, force) for each in recording_files(path)]
    fields = sigmf_fields(description, datatype, rate, antennas)
    with paths[0].open("wb", buffering=0) as meta, paths[1].open("wb", buffering=0) as data:
        recorder = Recorder(meta, data, fields, frequency)
        try:
            yield recorder
        finally:
            recorder.close()
            if not recorder.count:
                for each in paths:
                    each.unlink(missing_ok=True)
