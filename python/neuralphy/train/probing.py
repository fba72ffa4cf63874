"""What is sent to explore a link, and the check on what comes back. This needs no torch."""

import logging
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError

Link: TypeAlias = Callable[[Array], Array]
"""Takes complex samples (samples,), and returns the sample that was received for each."""

# Samples stay this far inside a peak limit, so that rounding to complex64 cannot cross it.
INSIDE = 1 - 1e-6

_log = logging.getLogger(__name__)
_WEAKEST_PROBE = 0.01
_WILD = 100.0


def probes(count: int, rng: np.random.Generator) -> Array:
    """Samples within |x| = 1: half fill the disc evenly, and half are even in decibels."""
    kind, place, turn = rng.random((3, count))
    radius = np.where(kind < 0.5, np.sqrt(place), _WEAKEST_PROBE**place)
    return (INSIDE * radius * np.exp(2j * np.pi * turn)).astype(np.complex64)


def clipped(samples: Array) -> Array:
    """`samples`, with those beyond |x| = 1 drawn in."""
    return samples / np.maximum(np.abs(samples) / INSIDE, 1)


def exchange(link: Link, samples: Array, peak: float) -> Array:
    """What arrives when `samples` within |x| = 1 are sent at `peak`. Unusable ones are NaN."""
    sent = (peak * clipped(samples)).astype(np.complex64).reshape(-1)
    received = np.asarray(link(sent))
    if received.shape != sent.shape or received.dtype.kind != "c":
        raise InputError(
            f"the link must return one complex sample for each one sent; "
            f"for {sent.shape} it gave {received.dtype} {received.shape}"
        )
    received = received.astype(np.complex128)
    usable = sound(received)
    if usable.mean() < 0.5:
        raise InputError("most of the samples that the link returned are NaN or infinite")
    if not usable.all():
        _log.warning("%d NaN, infinite or wild samples from the link are left out", np.sum(~usable))
    return np.where(usable, received, np.nan).reshape(samples.shape)


def sound(received: Array) -> Array:
    """Which samples are finite, and not so far from the rest that they would swamp a fit."""
    finite = np.isfinite(received)
    if not finite.any():
        return finite
    size = np.abs(np.where(finite, received, 0))
    return finite & (size <= _WILD * np.quantile(size[finite], 0.9))
