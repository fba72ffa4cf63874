"""What is sent to explore a link, and the checks on what comes back. This needs no torch."""

import logging
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.modem import Modem
from neuralphy.modem.metrics import gmi_from_llrs

Link: TypeAlias = Callable[[Array], Array]
"""Takes complex samples (samples,), and returns the sample that was received for each."""

# Samples stay this far inside a peak limit, so that rounding to complex64 cannot cross it.
INSIDE = 1 - 1e-6

_log = logging.getLogger(__name__)
_WEAKEST_PROBE = 0.01
_WILD = 100.0
# Unrelated samples explain this many samples' worth of variance about once in 50,000 trials.
_EVIDENCE = 18.0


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
    return checked_response(link, sent).reshape(samples.shape)


def checked_link(link: Link) -> Link:
    if not callable(link):
        raise InputError(f"the link must be a function from samples to samples, not {link!r}")
    return link


def checked_response(link: Link, sent: Array) -> Array:
    """What `link` returns for (samples,), as complex128. Unusable samples are NaN."""
    received = np.asarray(link(sent))
    if received.shape != sent.shape or received.dtype.kind != "c":
        raise InputError(
            "the link must return one complex sample for each one sent, so an equal length; "
            f"for {sent.shape} it gave {received.dtype} {received.shape}"
        )
    received = received.astype(np.complex128)
    usable = sound(received)
    if usable.mean() < 0.5:
        raise InputError("most of the samples that the link returned are NaN or infinite")
    if not usable.all():
        _log.warning("%d NaN, infinite or wild samples from the link are left out", np.sum(~usable))
    return np.where(usable, received, np.nan)


def check_alive(sent: Array, received: Array) -> None:
    """Refuse finite samples in whose value and size no trace is found of those sent."""
    turn, size = np.exp(1j * np.angle(sent)), np.abs(sent)
    if len(sent) > _EVIDENCE and received.std() > 1e-6 * np.abs(received.mean()):
        offsets = received - received.mean()
        for causes, effect in ([sent, turn, turn.conj()], offsets), ([size], np.abs(offsets)):
            terms = np.column_stack([np.ones(len(sent)), *causes])
            fitted = terms @ np.linalg.lstsq(terms, effect, rcond=None)[0]
            if len(sent) * fitted.var() > _EVIDENCE * effect.var():
                return
    raise InputError(
        "what the link returns does not depend on what is sent: it is dead, "
        "or its output is not aligned with its input"
    )


def measured_quality(modem: Modem, y: Array, labels: Array, n0: float) -> dict[str, float]:
    """The symbol error rate and, where symbols carry whole bits, the GMI in bits a symbol."""
    quality = {"ser": float(np.mean(modem.decide(y) != labels))}
    if modem.has_bits:
        quality["gmi"] = gmi_from_llrs(modem.llr(y, n0), labels)
    return quality


def sound(received: Array) -> Array:
    """Which samples are finite, and not so far from the rest that they would swamp a fit."""
    finite = np.isfinite(received)
    if not finite.any():
        return finite
    size = np.abs(np.where(finite, received, 0))
    return finite & (size <= _WILD * np.quantile(size[finite], 0.9))
