"""Tuning and resampling a stream, in flat memory."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.errors import InputError
from neuralphy.radio.stream import Chunk, Source

LARGEST_RATIO = 4096
PASSBAND = 0.45
"""The filter is flat to this share of the lower rate, and falls as a raised cosine to a half."""

_RATIO_ERROR = 5e-6  # Far less than a radio's clock has, and it keeps the ratio's terms small.
_MARGIN = 128  # The filter's reach each way, in samples of the lower rate, down to -75 dB.
_MARGINS_A_BLOCK = 16
_MOST_OUTPUT = 1 << 19


class Mixer:
    """y[n] = x[n] exp(2πj `shift` n) along the last axis, with n counted over all calls."""

    def __init__(self, shift: float) -> None:
        self._shift, self._phase = shift, 0.0
        self._table = np.empty(0, np.complex64)

    def __call__(self, samples: Array) -> Array:
        count = samples.shape[-1]
        if not self._shift:
            return samples
        if count > len(self._table):
            self._table = phasors(self._shift * np.arange(count))
        mixed = samples * self._table[:count]
        mixed *= np.complex64(np.exp(2j * np.pi * self._phase))
        self._phase = (self._phase + self._shift * count) % 1
        return mixed


class Resampler:
    """Changes the rate of the last axis by `ratio`, with no delay: output m is at input m / ratio.

    It is overlap-save: the spectrum of each block is tapered, and cut or padded to the new rate.
    That is several times quicker than `scipy.signal.resample_poly`, which also keeps no state.

    >>> resampler = Resampler(1 / 2.4)
    >>> y = np.concatenate([resampler(np.ones(2400, np.complex64)), resampler.flush()])
    >>> len(y), round(float(abs(y[500])), 3)
    (1000, 1.0)
    """

    def __init__(self, ratio: float) -> None:
        if not 1 / LARGEST_RATIO <= ratio <= LARGEST_RATIO:
            raise InputError(
                f"the two sample rates differ by a factor of {max(ratio, 1 / ratio):,.0f}, and at "
                f"most {LARGEST_RATIO:,} can be resampled; rates are in samples a second, as in 1e6"
            )
        exact = Fraction(min(ratio, 1 / ratio))
        nearby = (exact.limit_denominator(1 << bits) for bits in itertools.count())
        below_one = next(each for each in nearby if abs(each / exact - 1) < _RATIO_ERROR)
        self.ratio = below_one if ratio < 1 else 1 / below_one
        # Margins and blocks are whole periods of the ratio, which have whole samples at both rates.
        periods = 1 << ((_MARGIN - 1) // below_one.numerator).bit_length()
        self._margin, self._margin_out = (periods * n for n in self.ratio.as_integer_ratio()[::-1])
        lower = _MARGINS_A_BLOCK * min(self._margin, self._margin_out)
        edge = np.clip((np.abs(fft.fftfreq(lower)) - PASSBAND) / (0.5 - PASSBAND), 0, 1)
        self._taper = (np.cos(np.pi / 2 * edge) ** 2).astype(np.float32)
        self._input: Array | None = None  # From a margin before the next period to be given out.

    def __call__(self, samples: Array) -> Array:
        """The output that these samples settle. It lags by up to two margins."""
        if self._input is None:
            self._input = np.zeros((*samples.shape[:-1], self._margin), np.complex64)
        self._input = np.concatenate([self._input, samples], axis=-1)
        ready = max(0, self._input.shape[-1] // self._margin - 2)
        output = self._convert(self._input, ready)[..., : ready * self._margin_out]
        self._input = self._input[..., ready * self._margin :]
        return output

    def flush(self) -> Array:
        """The rest, as if zeros followed. The next call starts a new stream."""
        if self._input is None:
            return np.empty(0, np.complex64)
        held, self._input = self._input, None
        count = -(-(held.shape[-1] - self._margin) * self._margin_out // self._margin)
        return self._convert(held, 2)[..., :count]

    def _convert(self, samples: Array, margins: int) -> Array:
        """At least `margins` margins of output, from the second margin of `samples` on."""
        hop, lead = _MARGINS_A_BLOCK - 2, samples.shape[:-1]
        blocks = -(-margins // hop)
        if not blocks:
            return np.empty((*lead, 0), np.complex64)
        padded = np.zeros((*lead, (blocks * hop + 2) * self._margin), np.complex64)
        padded[..., : samples.shape[-1]] = samples[..., : padded.shape[-1]]
        windows = np.lib.stride_tricks.sliding_window_view(
            padded, _MARGINS_A_BLOCK * self._margin, axis=-1
        )
        spectra = fft.fft(windows[..., :: hop * self._margin, :], norm="forward")
        half = len(self._taper) // 2
        kept = np.zeros((*lead, blocks, _MARGINS_A_BLOCK * self._margin_out), np.complex64)
        kept[..., :half] = spectra[..., :half] * self._taper[:half]
        kept[..., -half:] = spectra[..., -half:] * self._taper[-half:]
        output = fft.ifft(kept, norm="forward", overwrite_x=True)
        return output[..., self._margin_out : -self._margin_out].reshape(*lead, -1)


def converted(source: Source, rate: float | None, frequency: float | None) -> Source:
    """`source` as a radio at this rate and frequency would have heard it.

    What is not asked for is left as it is. What the source does not say of itself is taken to be
    as asked; but if it has a rate and no centre, a `frequency` within its band is an offset.
    """
    if source.frequency is None:
        is_offset = frequency and source.rate and abs(frequency) < source.rate / 2
        source = replace(source, frequency=0.0 if is_offset else frequency)
    source = replace(source, rate=source.rate or rate)
    if frequency is not None and {source.frequency, *source.retunings} != {frequency}:
        source = _tuned(source, frequency)
    if rate and source.rate and rate != source.rate:
        chunks = resampled(source.chunks, Resampler(rate / source.rate))
        source = replace(source, chunks=chunks, rate=rate)
    return source


def _tuned(source: Source, frequency: float) -> Source:
    rate, centre = source.rate, source.frequency or 0.0
    if rate is None:
        raise InputError("tuning needs the samples' rate; give --source-rate")
    if all(abs(frequency - each) >= rate / 2 for each in (centre, *source.retunings)):
        raise InputError(
            f"the samples cover {centre - rate / 2:.10g} to {centre + rate / 2:.10g} Hz, "
            f"which leaves out --frequency {frequency:.10g}"
        )
    chunks = _mixed(source.chunks, frequency, centre, rate)
    return replace(source, chunks=chunks, frequency=frequency, retunings=())


def _mixed(
    chunks: Iterator[Chunk], frequency: float, centre: float, rate: float
) -> Iterator[Chunk]:
    mixer = Mixer((centre - frequency) / rate)
    for chunk in chunks:
        if chunk.frequency is not None and chunk.frequency != centre:
            centre = chunk.frequency
            mixer = Mixer((centre - frequency) / rate)
        in_band = abs(centre - frequency) < rate / 2
        with np.errstate(all="ignore"):
            samples = mixer(chunk.samples) if in_band else np.zeros_like(chunk.samples)
        yield Chunk(samples, chunk.time)


def resampled(chunks: Iterable[Chunk], resampler: Resampler) -> Iterator[Chunk]:
    """The chunks at the new rate, in pieces of bounded size. The filter starts anew at a gap."""
    step = max(1, int(_MOST_OUTPUT / resampler.ratio))
    time = frequency = None
    for chunk in chunks:
        if not chunk.count:
            yield chunk
        if chunk.time and (rest := resampler.flush()).size:
            yield Chunk(rest, time, frequency)
        time, frequency = chunk.time or time, chunk.frequency or frequency
        for start in range(0, chunk.count, step):
            with np.errstate(all="ignore"):
                samples = resampler(chunk.samples[..., start : start + step])
            if samples.size:
                yield Chunk(samples, time, frequency)
                time = frequency = None
    if (rest := resampler.flush()).size:
        yield Chunk(rest, time, frequency)
