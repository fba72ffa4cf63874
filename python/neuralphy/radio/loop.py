"""A transmitter and a receiver as one function, from the samples sent to the samples heard."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from scipy import signal

from neuralphy.arrays import Array, phasors
from neuralphy.errors import InputError
from neuralphy.radio.address import Soapy, Usrp, ZeroMQ, parse_address
from neuralphy.radio.link import GUARD
from neuralphy.radio.opening import open_sink, open_source
from neuralphy.radio.resampling import converted
from neuralphy.radio.stream import DEFAULT_RATE, Sink, Source, Tuning

PATIENCE = 5.0
"""Seconds to wait for a burst to come back, beyond the time that it takes to send."""

_MARKER_BITS, _SAMPLES_A_BIT = 2048, 8
# Noise and other signals correlate with a marker to about 0.02; at an SNR of 0 dB it gives 0.5.
_LEAST_CORRELATION = 0.15
_TRIES = 3


@contextmanager
def radio_loop(
    to: str, from_: str, sending: Tuning, receiving: Tuning
) -> Iterator[Callable[[Array], Array]]:
    """Give the function `link(x) -> y`, which sends x to one address and hears y at the other.

    y is as long as x, and aligned with it to a few samples. Its gain, phase and carrier offset are
    whatever the radios make them. No I or Q that is sent is larger than the largest of x.
    """
    addresses = parse_address(to), parse_address(from_, reading=True)
    if not all(isinstance(address, Usrp | Soapy | ZeroMQ) for address in addresses):
        raise InputError(
            "a loop needs a radio or zmq:PORT at both ends, since a file cannot answer"
        )
    rate = receiving.rate or DEFAULT_RATE
    with (
        open_sink(addresses[0], sending, patience=PATIENCE) as sink,
        open_source(addresses[1], replace(receiving, antennas=1)) as source,
    ):
        yield _Loop(sink, converted(source, rate, receiving.frequency), rate)


class _Loop:
    """Each burst follows a marker of its own, which tells it from earlier ones in the buffers."""

    def __init__(self, sink: Sink, source: Source, rate: float) -> None:
        self._sink, self._chunks, self._rate = sink, source.chunks, rate
        self._rng = np.random.default_rng()

    def __call__(self, x: Array) -> Array:
        x = np.ascontiguousarray(x, np.complex64)
        rms, peak = np.sqrt(np.mean(np.abs(x) ** 2)), np.abs(x.view(np.float32)).max()
        if not 0 < peak <= 1:
            raise InputError(f"a radio sends I and Q above 0 and up to 1; these reach {peak:g}")
        for _ in range(_TRIES):
            # Minimum-shift keying: its envelope is constant, so an amplifier does not distort it.
            steps = self._rng.choice([-0.25, 0.25], _MARKER_BITS).repeat(_SAMPLES_A_BIT)
            marker = phasors(steps.cumsum() / _SAMPLES_A_BIT)
            burst = np.concatenate([np.pad(marker * min(rms, peak), GUARD), np.pad(x, (0, GUARD))])
            with ThreadPoolExecutor(1) as pool:
                sent = pool.submit(self._sink, burst)
                try:
                    heard = self._listen(marker, len(marker) + GUARD + len(x))
                finally:
                    sent.result()
            if heard is not None:
                return heard[-len(x) :]
        raise InputError(f"the receiver lost samples in each of {_TRIES} tries; lower --rate")

    def _listen(self, marker: Array, count: int) -> Array | None:
        """`count` samples from the marker's start, or None if there was a gap in them."""
        deadline = time.monotonic() + PATIENCE + count / self._rate
        pieces, found, gaps = [np.empty(0, np.complex64)], False, False
        for chunk in self._chunks:
            if found and chunk.time:
                return None
            gaps |= chunk.time is not None and len(pieces[0]) > 0
            pieces.append(chunk.samples)
            if not found and chunk.count:
                heard = np.concatenate(pieces[-1:] if chunk.time else pieces)
                start = _find(marker, heard)
                found = start is not None
                pieces = [heard[start:] if found else heard[-len(marker) - 2 * GUARD :]]
            if found and sum(map(len, pieces)) >= count:
                return np.concatenate(pieces)[:count]
            if time.monotonic() > deadline:
                break
        if gaps:
            return None
        cause = "only part" if found else "nothing"
        raise InputError(
            f"the receiver heard {cause} of what was sent; check the cable, the antennas and "
            "the gains of both radios"
        )


def _find(marker: Array, heard: Array) -> int | None:
    """Where the marker starts. Products over one bit's lag make it blind to a carrier offset."""
    if len(heard) < len(marker) + 2 * GUARD:
        return None
    wanted, got = (
        z[_SAMPLES_A_BIT:] * z[:-_SAMPLES_A_BIT].conj() for z in (marker, heard - heard.mean())
    )
    wanted -= wanted.mean()
    match = np.abs(signal.oaconvolve(got, wanted[::-1].conj(), "valid"))
    start = int(match.argmax())
    scale = np.linalg.norm(wanted) * np.linalg.norm(got[start : start + len(wanted)])
    is_whole = start < len(match) - GUARD  # Otherwise this may be the flank of the peak.
    return start if is_whole and match[start] > _LEAST_CORRELATION * scale else None
