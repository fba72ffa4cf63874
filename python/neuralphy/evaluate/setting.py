"""A trial's channel in words, its Doppler, and the power that it leaves of a signal."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.channels import AWGN, Chain, Fading, Rayleigh, Tone
from neuralphy.channels.base import within
from neuralphy.channels.fading import MAX_DOPPLER
from neuralphy.channels.multipath import Multipath
from neuralphy.models import Model

DOPPLER_SAMPLES = 80
"""A Doppler is in cycles an OFDM symbol. Where there is none, this is its length."""


def doppler_a_sample(doppler: float | None, symbol_len: int = DOPPLER_SAMPLES) -> float | None:
    if doppler is None:
        return None
    unit = f"cycles in {symbol_len} samples"
    shift = within("doppler", doppler, 0, MAX_DOPPLER * symbol_len, unit) / symbol_len
    return min(shift, MAX_DOPPLER)


def describe(chain: Chain, multipath: Multipath | ArrayLike | None = None, *more: str) -> str:
    return ", ".join(filter(None, [str(chain), _in_words(multipath), *more, "awgn"]))


def _in_words(multipath: Multipath | ArrayLike | None) -> str:
    if multipath is None:
        return ""
    if not isinstance(multipath, Multipath):
        digest = hashlib.sha256(np.asarray(multipath).tobytes()).hexdigest()
        return f"measured responses {digest[:12]}"
    return "{} at {:g} MHz, spread {:g} to {:g} ns, {:g} to {:g} samples late".format(
        "/".join(multipath.profiles),
        multipath.sample_rate / 1e6,
        *multipath.spread_ns,
        *multipath.offset,
    )


def fingerprints(*things: object) -> list[str]:
    """Of those that are models. A model's name or path does not show that it has changed."""
    return [thing.fingerprint().hex() for thing in things if isinstance(thing, Model)]


def rms(samples: Array) -> float:
    return float(np.sqrt(np.mean(np.abs(samples) ** 2)))


def output_power(chain: Chain, bursts: Array) -> float:
    """The mean power that `bursts` arrive with, over many fades and without noise or tones."""
    steady = Chain(*(s for s in chain.stages if not isinstance(s, Fading | Rayleigh | Tone | AWGN)))
    received = steady.bursts(np.pad(bursts, ((0, 0), (0, steady.memory))), seed=0)
    return rms(received) ** 2 * received.size / bursts.size
