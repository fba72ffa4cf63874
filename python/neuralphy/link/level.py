"""The level at which bursts are sent. Full scale is ±1 in I and in Q."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError, positive

DEFAULT_LEVEL = 0.2


def checked_level(level: float | None) -> float:
    level = DEFAULT_LEVEL if level is None else positive("level", level)
    if level > 1:
        raise InputError(f"level is an RMS amplitude, with full scale at 1; not {level:g}")
    return level


def within_full_scale(bursts: Array) -> None:
    """Turn down, in place, each row of complex64 samples that passes full scale."""
    parts = bursts.view(np.float32)
    peaks = np.maximum(parts.max(axis=1), -parts.min(axis=1))
    parts[peaks > 1] /= peaks[peaks > 1, None]
