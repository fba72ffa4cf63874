"""How samples are stored as bytes, under SigMF's names. Full scale is 1."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import FORMATS

_NAME = re.compile(r"c(?:(f)(16|32|64)|([ius])(8|16|32|64))(?:_([lb])e)?")
# What GNU Radio, UHD, SoapySDR and other radio programs call the same types.
_ALIASES = {
    **dict.fromkeys(["fc32", "cfile", "c64", "complex", "complex64", "f32"], "cf32"),
    **dict.fromkeys(["fc64", "complex128", "f64"], "cf64"),
    **dict.fromkeys(["sc16", "c16", "complex32s", "s16", "i16", "int16"], "ci16"),
    **dict.fromkeys(["sc8", "c8", "complex16s", "s8", "i8", "int8"], "ci8"),
    **dict.fromkeys(["uc8", "complex16u", "u8", "uint8"], "cu8"),
    "complex32u": "cu16",
}
_OTHER_FORMATS = {
    *FORMATS,
    *(".pcap", ".pcapng", ".sdriq", ".blue", ".tdms", ".vrt", ".sigmf-collection", ".zst", ".7z"),
    *(".flac", ".ogg", ".mp3", ".mp4", ".wave", ".w64", ".rf64"),
    *(".aiff", ".tgz", ".docx", ".cs12", ".sc12", ".sc16q11"),
}


@dataclass(frozen=True)
class Datatype:
    """I and Q as a NumPy `kind` ("f", "i" or "u") of `width` bytes each, in a byte `order`.

    >>> Datatype.named("cu8").decode(bytes([128, 0, 192, 128]))
    array([0. -1.j, 0.5+0.j], dtype=complex64)
    """

    kind: str
    width: int
    order: str = "<"

    @classmethod
    def of_sigmf(cls, name: str) -> "Datatype | None":
        if not (match := _NAME.fullmatch(name)):
            return None
        kind = (match[1] or match[3]).replace("s", "i")
        return cls(kind, int(match[2] or match[4]) // 8, ">" if match[5] == "b" else "<")

    @classmethod
    def named(cls, name: str) -> "Datatype":
        """From SigMF's name, or one that another radio program uses."""
        if datatype := cls.of_sigmf(_ALIASES.get(name.lower(), name.lower())):
            return datatype
        raise InputError(
            f"{name!r} is not a complex datatype, such as cf32_le, ci16_le, ci8 or cu8"
        )

    @classmethod
    def of_suffix(cls, path: Path) -> "Datatype | None":
        suffix = path.suffix.lower().removeprefix(".")
        return cls.of_sigmf(_ALIASES.get(suffix, suffix))

    def __str__(self) -> str:
        order = "" if self.width == 1 else "_be" if self.order == ">" else "_le"
        return f"c{self.kind}{8 * self.width}{order}"

    @property
    def size(self) -> int:
        """The bytes of one sample of one channel."""
        return 2 * self.width

    def decode(self, data: bytes | bytearray | memoryview, channels: int = 1) -> Array:
        """Interleaved channels to complex64: (samples,) for one, or else (channels, samples)."""
        if self.width == 3:  # NumPy has no 24-bit integer, so each gets a low byte of zero.
            wide = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), ((0, 0), (1, 0)))
            return Datatype("i", 4).decode(wide.tobytes(), channels)
        with np.errstate(all="ignore"):
            parts = np.frombuffer(data, self._dtype).astype(np.float32, copy=False)
        if self.kind != "f":
            parts *= 1 / self._full_scale
            parts -= self.kind == "u"
        samples = parts.view(np.complex64)
        return samples if channels == 1 else samples.reshape(-1, channels).T

    def encode(self, samples: Array) -> memoryview:
        """The inverse of `decode`. Integers are rounded and clipped."""
        parts = np.ascontiguousarray(samples.T, np.complex64).reshape(-1).view(np.float32)
        if self.kind != "f":
            exact = np.nan_to_num(parts if self.width < 4 else parts.astype(np.float64))
            largest = 1 - 1 / min(self._full_scale, 2.0**50)
            parts = np.rint((exact.clip(-1, largest) + (self.kind == "u")) * self._full_scale)
        return parts.astype(self._dtype, copy=False).view(np.uint8).data

    @property
    def _dtype(self) -> str:
        return f"{self.order}{self.kind}{self.width}"

    @property
    def _full_scale(self) -> float:
        return 2.0 ** (8 * self.width - 1)


COMPLEX_FLOAT = Datatype("f", 4)
"""What GNU Radio's File Sink writes."""


def names_another_format(path: Path) -> bool:
    """Whether the file's suffix stands for something other than bare complex samples."""
    return path.suffix.lower() in _OTHER_FORMATS and not Datatype.of_suffix(path)
