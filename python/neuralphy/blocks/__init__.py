"""The GNU Radio blocks. Each is imported when it is first used."""

from neuralphy.lazy import exports

_HOMES = {
    "demapper": "mapping",
    "mapper": "mapping",
    "soft_demapper": "mapping",
}

__all__ = sorted(_HOMES)
__getattr__ = exports(__name__, _HOMES)
