"""Reading SigMF recordings and raw IQ files."""

import json
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import sigmf

from neuralphy.errors import InputError, positive
from neuralphy.files import PathLike
from neuralphy.radio.stream import Chunk, Source, Time

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"

_CHUNK = 1 << 18  # Nothing waits on a file, and the receiver is quicker with many frames at once.
_RAW_DATATYPES = {
    **dict.fromkeys([".ci16", ".cs16", ".sc16"], "ci16_le"),
    **dict.fromkeys([".ci8", ".cs8", ".sc8"], "ci8"),
    ".cu8": "cu8",
}
_DATATYPE = re.compile(r"[cr]((f32|f64|i32|i16|u32|u16)_[lb]e|[iu]8(_[lb]e)?)")


def raw_datatype(path: Path) -> str:
    """The datatype that a raw file's suffix names; by default that of GNU Radio's File Sink."""
    return _RAW_DATATYPES.get(path.suffix.lower(), "cf32_le")


def sigmf_pair(path: Path) -> tuple[Path, Path]:
    """The metadata and data files of a recording, from either of them or their common name."""
    base = path.with_suffix("") if path.suffix in (META, DATA) else path
    return Path(f"{base}{META}"), Path(f"{base}{DATA}")


def read_recording(name: PathLike, datatype: str | None = None) -> Source:
    """A SigMF pair or archive, or else a raw IQ file of `datatype`. Full scale becomes 1."""
    path = Path(name).expanduser()
    try:
        if path.suffix == ARCHIVE and path.is_file():
            recording = sigmf.sigmffile.fromfile(str(path), skip_checksum=True)
            _check_iq(recording.get_global_info(), path)
        elif path.suffix in (META, DATA) or (not path.exists() and sigmf_pair(path)[0].exists()):
            recording = _open_pair(*sigmf_pair(path))
        else:
            recording = _open({"core:datatype": datatype or raw_datatype(path)}, [], path, path)
        rate = recording.get_global_field("core:sample_rate")
        rate = None if rate is None else positive("core:sample_rate", rate)
        captures = recording.get_captures()
        frequency = captures[0].get("core:frequency") if captures else None
        return Source(_chunks(recording, _gaps(recording, rate or 1.0)), False, rate, frequency)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path} is not valid SigMF: it lacks {error}") from None
    except (sigmf.error.SigMFError, tarfile.TarError, ValueError, TypeError, AttributeError) as e:
        raise InputError(f"{path} is not valid SigMF: {e}") from None


def _open_pair(meta: Path, data: Path) -> Any:
    if not meta.is_file():
        raise InputError(f"the recording's metadata file {meta} is missing")
    metadata = json.loads(meta.read_bytes())
    if other := metadata["global"].get("core:dataset"):
        data = meta.parent / other
    return _open(metadata["global"], metadata.get("captures", []), data, meta)


def _open(fields: dict[str, Any], captures: list[dict[str, Any]], data: Path, name: Path) -> Any:
    _check_iq(fields, name)
    if not data.is_file():
        cause = "not an ordinary file" if data.exists() else "missing"
        raise InputError(f"the recording's data file {data} is {cause}")
    headers = [capture.get("core:header_bytes", 0) for capture in captures] or [0]
    if any(headers[1:]):
        raise InputError(f"{name} has headers between its captures, which cannot be read")
    size = data.stat().st_size - headers[0] - fields.get("core:trailing_bytes", 0)
    # A recorder that was killed leaves part of a sample at the end.
    size -= size % sigmf.sigmffile.dtype_info(fields["core:datatype"])["sample_size"]
    if size <= 0:
        raise InputError(f"the recording's data file {data} holds no samples")
    recording = sigmf.SigMFFile({"global": fields, "captures": captures, "annotations": []})
    recording.set_data_file(data, skip_checksum=True, offset=headers[0], size_bytes=size)
    return recording


def _check_iq(fields: dict[str, Any], path: Path) -> None:
    datatype, channels = fields["core:datatype"], fields.get("core:num_channels", 1)
    if not _DATATYPE.fullmatch(datatype):
        raise InputError(f"{path} has the unknown datatype {datatype!r}, not one such as cf32_le")
    faults = [f"its samples are real ({datatype})"] if datatype.startswith("r") else []
    faults += [f"it has {channels} channels"] if channels != 1 else []
    if faults:
        raise InputError(
            f"{path} is not an IQ recording of one complex channel: {' and '.join(faults)}"
        )


def _gaps(recording: Any, rate: float) -> dict[int, Time]:
    """The time at the start, and at each sample before which the recorder lost some."""
    times, lost = {0: (0, 0.0)}, 0
    first = recording.get_global_field("core:offset", 0)
    for capture in recording.get_captures():
        start = int(capture["core:sample_start"]) - first
        index = int(capture.get("core:global_index", start + lost))
        if index != start + lost and 0 <= start < recording.sample_count:
            seconds, samples = divmod(index, rate)
            times[start], lost = (int(seconds), samples / rate), index - start
    return times


def _chunks(recording: Any, times: dict[int, Time]) -> Iterator[Chunk]:
    edges = sorted(times)
    for first, stop in zip(edges, [*edges[1:], recording.sample_count], strict=True):
        for start in range(first, stop, _CHUNK):
            samples = recording.read_samples(start, min(_CHUNK, stop - start))
            yield Chunk(np.asarray(samples, np.complex64), times.get(start))
