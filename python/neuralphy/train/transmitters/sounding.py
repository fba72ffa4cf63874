"""Measuring a link that has an unknown delay, gain, phase, carrier offset and noise.

Each probe is one period, sent many times over. A delay then only rotates the period, the mean of
the periods has little noise left, and their spread measures the noise. This needs no torch.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.channels import ClockError
from neuralphy.channels.amplifier import band_limited_noise
from neuralphy.errors import InputError
from neuralphy.single_carrier.predistortion import within_peak
from neuralphy.train.amplifiers.alignment import carrier_offset, lag_products, related, turned
from neuralphy.train.transmitters.probing import Link, checked_response

LOWEST_SNR_DB = -6.0

_PHASE_RUN = 1024  # Samples that share one estimate of the oscillators' phase.
_LEVEL_RUN = 64
_LEAST_DRIFT = 1e-6


@dataclass(frozen=True)
class Response:
    """The mean period that arrived, and the noise power in one sample of one period."""

    samples: Array
    noise: float
    periods: int


@dataclass(frozen=True)
class Capture:
    """One period that was sent, in units of the peak, and all that arrived for its repeats."""

    sent: Array
    received: Array

    @classmethod
    def of(cls, link: Link, period: Array, repeats: int, peak: float) -> "Capture":
        """Send `period` times `peak`, with no I or Q beyond `peak`."""
        sent = within_peak((period * peak).astype(np.complex64), peak)
        received = checked_response(link, np.tile(sent, repeats))
        received = np.nan_to_num(received - np.nanmean(received))
        # The link's gain is of no interest, and could be beyond what single precision squares.
        return cls(sent / peak, (received / (received.std() or 1)).astype(np.complex64))

    def response(self, expected: Array) -> Response:
        """What arrived, brought to the timing, frequency, phase and gain of `expected`."""
        periods, delays = _timed(self.received, expected)
        drift = float(np.median(np.diff(delays))) / len(expected)
        if _LEAST_DRIFT < abs(drift) < 1e-3:
            periods, _ = _timed(ClockError(1e6 * drift)(self.received, 0), expected)
        periods = _steadied(periods, expected)
        # The first periods may be empty for the link's delay, and a radio may lose samples.
        gains = (periods @ expected.conj()).real / np.vdot(expected, expected).real
        whole = np.flatnonzero(gains > 0.8 * np.quantile(gains, 0.75))[1:]
        periods = periods[whole] / np.median(gains[whole]) if len(whole) > 1 else periods[:0]
        if len(periods):
            spreads = np.mean(np.abs(periods - periods.mean(axis=0)) ** 2, axis=1)
            periods = periods[spreads <= 2 * np.median(spreads)]
        if len(periods) < 3:
            raise InputError("the link is too unsteady, or its delay too long, to be measured")
        noise = float(periods.var(axis=0, ddof=1).mean())
        return Response(periods.mean(axis=0), noise, len(periods))


def check_noise(response: Response) -> None:
    power = np.mean(np.abs(response.samples) ** 2) - response.noise / response.periods
    if power < response.noise * 10 ** (LOWEST_SNR_DB / 10):
        snr_db = 10 * math.log10(max(power / response.noise, 1e-6))
        raise InputError(
            f"the link is too noisy to train through: its SNR is {snr_db:.0f} dB, and at least "
            f"{LOWEST_SNR_DB:g} dB is needed. Take out attenuation, or raise the receiver's gain"
        )


def exploring_probe(length: int, band: float, rng: np.random.Generator) -> Array:
    """Noise within ±`band` cycles a sample, whose level wanders from the peak to 34 dB below it.

    The knee of the amplifier may lie anywhere in that range.
    """
    noise = band_limited_noise(rng, length, band)
    levels = 0.02 ** (rng.random(length // _LEVEL_RUN) ** 1.5)
    times = np.arange(length) / _LEVEL_RUN
    return noise * np.interp(times, np.arange(len(levels)), levels, period=len(levels))


def _timed(received: Array, expected: Array) -> tuple[Array, Array]:
    """(periods, length) with the carrier offset and each period's delay undone; and the delays."""
    length = len(expected)
    folded = lag_products(received).reshape(-1, length).sum(axis=0)
    rough = np.abs(fft.ifft(fft.fft(folded) * fft.fft(lag_products(expected)).conj())).argmax()
    repeated = np.resize(np.roll(expected, rough), len(received))
    periods = turned(received, -carrier_offset(repeated, received)).reshape(-1, length)
    spectra = fft.fft(periods)
    products = spectra * fft.fft(expected).conj()
    correlations = np.abs(fft.ifft(products))
    delays = correlations.argmax(axis=1).astype(float)
    best = correlations.max(axis=1).argmax()
    if not related(np.roll(expected, int(delays[best])), periods[best]):
        raise InputError(
            "what the link returns does not depend on what is sent: it is dead, "
            "or so noisy that no trace of the signal is left"
        )
    frequencies = fft.fftfreq(length)
    for _ in range(3):
        # Newton's method, for the peak of the correlation between samples.
        left = products * phasors(np.outer(delays, frequencies))
        c0, c1, c2 = (left @ np.vander(2 * np.pi * frequencies, 3, increasing=True)).T
        curvature = np.maximum((c2 * c0.conj()).real - np.abs(c1) ** 2, 1e-30)
        delays += np.clip((1j * c1 * c0.conj()).real / curvature, -0.5, 0.5)
    delayed = fft.ifft(spectra * phasors(np.outer(delays, frequencies)))
    return delayed, np.unwrap(delays, period=length)


def _steadied(periods: Array, expected: Array) -> Array:
    """`periods`, with the slow wander of their phase against `expected` taken out."""
    sums = (periods * expected.conj()).reshape(len(periods), -1, _PHASE_RUN).sum(axis=2)
    centres = (np.arange(sums.shape[1]) + 0.5) * _PHASE_RUN
    turns = np.unwrap(np.angle(sums)) / (2 * np.pi)
    times = np.arange(len(expected))
    return periods * phasors(-np.array([np.interp(times, centres, row) for row in turns]))
