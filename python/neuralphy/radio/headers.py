"""The headers of WAV and NumPy files, read from a stream that cannot seek.

SciPy's WAV reader takes a whole file into memory unless it can map it, which it cannot if the
samples have 24 bits, the file was cut short, or it comes through a pipe. It also drops the tuning.
"""

import re
import struct
import tokenize
from typing import Any, Protocol

import numpy as np

from neuralphy.errors import InputError
from neuralphy.radio.datatypes import Datatype
from neuralphy.radio.stored import Segment, Stored
from neuralphy.radio.stream import MOST_ANTENNAS

MAGIC_BYTES = 12
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WAV_SAMPLES = {(_PCM, 8): "u", **{(_PCM, bits): "i" for bits in (16, 24, 32)}} | {
    (_FLOAT, bits): "f" for bits in (32, 64)
}
_LARGEST_CHUNK = 1 << 24
_UNKNOWN_SIZE = 0x7FFF_0000  # Programs that stream, or pass 2 GiB, write 0 or at least this.
# SDR#, SDR++ and HDSDR put the frequency in the name: SDRSharp_..._433920000Hz_IQ.wav.
_NAMED_FREQUENCY = re.compile(r"_(\d+)(k?)Hz[_.]")


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def read_header(magic: bytes, file: Readable, name: str) -> Stored | None:
    """Read up to the samples, if the first `MAGIC_BYTES` of `file` are of a format that we know."""
    try:
        if magic[:4] in (b"RIFF", b"RF64", b"BW64") and magic[8:12] == b"WAVE":
            return _wav(file, name)
        return _npy(file, name) if magic.startswith(b"\x93NUMPY") else None
    except InputError:
        raise
    except (struct.error, ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise InputError(f"{name} has a header that is damaged or cut short") from None


def _wav(file: Readable, name: str) -> Stored:
    file.read(MAGIC_BYTES)
    chunks = {}
    while True:
        kind, size = struct.unpack("<4sI", file.read(8))
        if kind == b"data":
            break
        if size > _LARGEST_CHUNK:
            raise ValueError(size)
        chunks[kind] = file.read(size + size % 2)
    described = chunks.get(b"fmt ", b"")
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", described)
    if encoding == _EXTENSIBLE:
        (encoding,) = struct.unpack_from("<H", described, 24)
    if (encoding, bits) not in _WAV_SAMPLES:
        raise InputError(f"{name} is compressed audio, not I and Q as integers or floats")
    if channels % 2 or not channels:
        raise InputError(f"{name} has {channels} audio channel(s), where I and Q need a pair")
    if b"ds64" in chunks:
        (size,) = struct.unpack_from("<Q", chunks[b"ds64"], 8)
    elif size >= _UNKNOWN_SIZE:
        size = 0
    segment = Segment(size=size or None, frequency=_wav_frequency(chunks.get(b"auxi", b""), name))
    datatype = Datatype(_WAV_SAMPLES[encoding, bits], bits // 8)
    return Stored(datatype, channels // 2, float(rate) or None, [segment])


def _wav_frequency(auxi: bytes, name: str) -> float | None:
    """From the name, or else SpectraVue's "auxi" chunk: two 16-byte dates, then the frequency."""
    if match := _NAMED_FREQUENCY.search(name.rpartition("/")[2]):
        return float(match[1]) * (1000 if match[2] else 1) or None
    is_binary = len(auxi) >= 36 and not auxi.startswith((b"<", b"\xff\xfe"))  # Some write XML.
    return (float(struct.unpack_from("<I", auxi, 32)[0]) or None) if is_binary else None


def _npy(file: Any, name: str) -> Stored:
    formats: Any = np.lib.format
    is_first = formats.read_magic(file) == (1, 0)
    read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
    shape, by_columns, dtype = read(file)
    axes = [length for length in (shape[::-1] if by_columns else shape) if length != 1]
    channels = axes[1] if len(axes) == 2 else 1
    if dtype.kind != "c" or dtype.itemsize > 16 or len(axes) > 2 or channels > MOST_ANTENNAS:
        raise InputError(
            f"{name} holds {dtype} of shape {shape}; save complex samples as a vector, "
            "or as a C-ordered (samples, antennas)"
        )
    return Stored(Datatype("f", dtype.itemsize // 2, dtype.str[0]), channels)
