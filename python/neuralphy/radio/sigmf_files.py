"""Finding the metadata and the samples of a SigMF recording, in a pair of files or an archive.

sigmf-python takes a compressed archive into memory, and mixes up the recordings of an archive that
has several, so the standard library opens archives here.
"""

import json
import lzma
import math
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

from neuralphy.errors import InputError, integer
from neuralphy.radio.datatypes import Datatype
from neuralphy.radio.stored import Segment, Stored

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ARCHIVES = ".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.bz2", ".sigmf.zip", ".sigmf.tar.gz"
DAMAGE = tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError
"""What a damaged archive raises, when it is opened or later."""

Opened: TypeAlias = tuple[Stored, IO[bytes]]

_MALFORMED = ValueError, OverflowError, TypeError, AttributeError, IndexError, RuntimeError
_LARGEST = 1 << 62
_MOST_METADATA_BYTES = 1 << 30
_MOST_CHANNELS = 64


def sigmf_pair(path: Path) -> tuple[Path, Path]:
    """The metadata and data files of a recording, from either of them or their common name."""
    base = path.with_suffix("") if path.suffix in (META, DATA) else path
    return Path(f"{base}{META}"), Path(f"{base}{DATA}")


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVES)


def open_sigmf(path: Path, files: ExitStack) -> Opened | None:
    """The recording that `path` names, or None if it names no SigMF. `files` closes the samples.

    One recording of an archive or a collection is named as if that were a folder.
    """
    with _checked(path):
        for container, choice in (path, None), (path.parent, path.name):
            if container.is_file() and is_archive(container):
                return _from_archive(container, choice, files)
            if container.is_file() and container.suffix == COLLECTION:
                streams = json.loads(container.read_bytes())["collection"]["core:streams"]
                names = [each["name"] if isinstance(each, dict) else each[0] for each in streams]
                return _from_pair(container.parent / _choose(names, choice, container), files)
        if path.suffix in (META, DATA) or (not path.exists() and sigmf_pair(path)[0].exists()):
            return _from_pair(path, files)
    archives = [] if path.exists() else [Path(f"{path}{suffix}") for suffix in ARCHIVES]
    return next((open_sigmf(each, files) for each in archives if each.is_file()), None)


def open_converted(path: Path, files: ExitStack) -> Opened:
    """A MIDAS BLUE or Signal Hound file, which sigmf-python describes as SigMF."""
    import sigmf

    with _checked(path, sigmf.error.SigMFError):
        recording = sigmf.sigmffile.fromfile(str(path), skip_checksum=True)
        metadata = {"global": recording.get_global_info(), "captures": recording.get_captures()}
        return _from_file(metadata, Path(recording.data_file), path, files)


@contextmanager
def _checked(path: Path, *more: type[Exception]) -> Iterator[None]:
    faults: tuple[type[Exception], ...] = (*DAMAGE, *_MALFORMED, *more)
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path} is not valid SigMF: it lacks {error}") from None
    except faults as e:
        raise InputError(f"{path} is not valid SigMF: {' '.join(str(e).split())}") from None


def _from_pair(path: Path, files: ExitStack) -> Opened:
    meta, data = sigmf_pair(path)
    if not meta.is_file():
        raise InputError(f"the recording's metadata file {meta} is missing")
    metadata = json.loads(meta.read_bytes())
    if other := metadata["global"].get("core:dataset"):
        data = meta.parent / other
    return _from_file(metadata, data, meta, files)


def _from_file(metadata: Any, data: Path, name: Path, files: ExitStack) -> Opened:
    _datatype(metadata["global"], name)
    if not data.is_file():
        cause = "not an ordinary file" if data.exists() else "missing"
        raise InputError(f"the recording's data file {data} is {cause}")
    return _stored(metadata, data.stat().st_size, name), files.enter_context(data.open("rb"))


def _from_archive(path: Path, choice: str | None, files: ExitStack) -> Opened:
    sizes, extract = _members(path, files)
    # macOS adds a "._" file beside each one.
    metas = [each for each in sizes if each.suffix == META and not each.name.startswith("._")]
    stems = [each.stem for each in metas]
    if len(set(stems)) < len(stems):
        stems = ["-".join(each.with_suffix("").parts) for each in metas]
    meta = metas[stems.index(_choose(stems, choice, path))]
    if sizes[meta] > _MOST_METADATA_BYTES:
        raise InputError(f"{path} has more than {_MOST_METADATA_BYTES:,} bytes of metadata")
    metadata = json.loads(extract(meta).read())
    data = meta.with_suffix(DATA)
    if data not in sizes and (other := metadata["global"].get("core:dataset")):
        data = meta.parent / other
    others = [each for each in sizes if each.suffix == DATA]
    if data not in sizes and len(metas) == len(others) == 1:
        data = others[0]
    if data not in sizes:
        raise InputError(f"{path} has {meta}, but its data file {data} is missing")
    return _stored(metadata, sizes[data], path), files.enter_context(extract(data))


def _members(
    path: Path, files: ExitStack
) -> tuple[dict[PurePosixPath, int], Callable[[PurePosixPath], Any]]:
    """The size of each file in an archive, and the function that opens one. None is unpacked."""
    if path.suffix.lower() == ".zip":
        zipped = files.enter_context(zipfile.ZipFile(path))
        entries = {PurePosixPath(entry.filename): entry for entry in zipped.infolist()}
        return {n: e.file_size for n, e in entries.items()}, lambda n: zipped.open(entries[n])
    tar = files.enter_context(tarfile.TarFile.open(path))
    members = {PurePosixPath(member.name): member for member in tar if member.isfile()}
    return {n: m.size for n, m in members.items()}, lambda n: tar.extractfile(members[n])


def _choose(names: Sequence[str], choice: str | None, container: Path) -> str:
    if not names:
        raise InputError(f"{container} is not valid SigMF: it holds no recording")
    chosen = [name for name in names if choice is None or name == choice.removesuffix(META)]
    if len(chosen) != 1:
        raise InputError(
            f"{container} holds the recordings {', '.join(map(repr, names))}; "
            f"choose one, as in {container}/{names[0]}"
        )
    return chosen[0]


def _datatype(fields: dict[str, Any], path: Path) -> Datatype:
    name, channels = fields["core:datatype"], fields.get("core:num_channels", 1)
    if datatype := Datatype.of_sigmf(name):
        return datatype
    if name.startswith("r") and Datatype.of_sigmf(f"c{name[1:]}"):
        also = f" and it has {channels} channels" if channels != 1 else ""
        raise InputError(f"{path} is not an IQ recording: its samples are real ({name}){also}")
    raise InputError(f"{path} has the unknown datatype {name!r}, not one such as cf32_le")


def _hint(section: dict[str, Any], key: str, least: float = 0) -> float | None:
    """A figure that the samples can be read without. One such as "unknown" counts as left out."""
    with suppress(LookupError, TypeError, ValueError):
        value: float = section[key] if isinstance(section[key], int) else float(section[key])
        return value if math.isfinite(value) and value >= least else None
    return None


def _stored(metadata: Any, size: int, path: Path) -> Stored:
    """The layout of a data file of `size` bytes: a segment for each capture."""
    fields, captures = metadata["global"], metadata.get("captures") or [{}]

    def count(section: dict[str, Any], key: str, default: int = 0) -> int:
        value = section.get(key)
        value = int(value) if isinstance(value, str) else default if value is None else value
        return integer(f"{path}: {key}", value, 0, _LARGEST)

    datatype, rate = _datatype(fields, path), _hint(fields, "core:sample_rate") or None
    channels = count(fields, "core:num_channels", 1)
    channels = integer(f"{path}: core:num_channels", channels, 1, _MOST_CHANNELS)
    stride, offset = datatype.size * channels, count(fields, "core:offset")
    left = size - count(fields, "core:trailing_bytes")

    # SDRangel leaves the first capture's start out. All the samples before the second are its.
    starts = [max(0, count(capture, "core:sample_start") - offset) for capture in captures]
    stops = [*starts[1:], _LARGEST]
    segments, place, lost = list[Segment](), 0, None
    for capture, start, stop in zip(captures, starts, stops, strict=True):
        given = _hint(capture, "core:global_index")
        index = start + (lost or 0) if given is None else int(given)
        seconds, fraction = divmod(index / (rate or 1), 1)
        time = (int(seconds), fraction) if index - start != lost else None
        frequency = _hint(capture, "core:frequency", least=-math.inf)
        skip = count(capture, "core:header_bytes")
        length = max(0, min((stop - place) * stride, left - skip))
        segments.append(Segment(skip, length, time, frequency))
        place, lost, left = max(place, stop), index - start, left - skip - length
    if sum(segment.size or 0 for segment in segments) < stride:
        raise InputError(f"the recording {path} holds no samples")
    return Stored(datatype, channels, rate, segments)
