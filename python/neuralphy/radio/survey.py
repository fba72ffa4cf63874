"""What was in the samples, for the user who finds no frame in them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.radio.stream import Chunk, Source

_BINS = 256
_FULL_SCALE = 0.98
_MOST_CLIPPED = 0.01
_ABSURD = 1e12  # Integers that are read as floats give values past this, and NaN.
_ABOVE_FLOOR = 4.0
_OFDM_WIDTH = 53 / 64
_CENTRED, _FILLED = 0.03, 0.72


class Survey:
    """Measures the level, the clipping and the spectrum of a source, `until()` is true.

    `source` is the same source, to be read in the original's place.
    """

    def __init__(self, source: Source) -> None:
        self.source = replace(source, chunks=self._watch(source.chunks))
        self.until: Callable[[], bool] = lambda: False
        self._count = self._values = self._clipped = self._invalid = 0
        self._energy = self._peak = 0.0
        self._spectrum = np.zeros(_BINS)

    def report(self) -> list[str]:
        """Sentences that say what was seen, and what to try."""
        source = self.source
        if not self._count:
            return ["No samples came."]
        length = f" ({self._count / source.rate:.3g} s)" if source.rate else ""
        seen = f"Saw {self._count:,} samples{length}"
        if self._invalid > self._values / 1000:
            return [
                f"{seen}, of which {self._invalid / self._values:.1%} are not numbers or are huge, "
                f"so they are not {source.datatype or 'complex floats'}. Try --datatype cu8 "
                "(rtl_sdr), ci8 (hackrf_transfer) or ci16_le."
            ]
        if not self._energy:
            return [f"{seen}, all of them zero."]
        level = 10 * np.log10(2 * self._energy / self._values)
        clipped = self._clipped / self._values if self._peak <= 1 else 0
        lines = [f"{seen} at a level of {level:.1f} dBFS, with {clipped:.1%} clipped."]
        if clipped > _MOST_CLIPPED:
            check = ", or check --datatype" if source.datatype else ""
            lines.append(f"Lower the receiver's gain, or add attenuation{check}.")
        else:
            lines.append(self._band())
        return lines + ([f"{source.settings()}."] if source.settings else [])

    def _watch(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            if chunk.count and not self.until():
                self._add(chunk.samples)
            yield chunk

    def _add(self, samples: Array) -> None:
        parts = np.ascontiguousarray(samples).reshape(-1).view(np.float32)
        sizes = np.abs(parts)
        if not sizes.max() < _ABSURD:
            with np.errstate(invalid="ignore"):
                valid = sizes < _ABSURD
            self._invalid += len(parts) - int(np.count_nonzero(valid))
            parts, sizes = np.where(valid, parts, 0), np.where(valid, sizes, 0)
        self._count, self._values = self._count + samples.shape[-1], self._values + len(parts)
        self._energy += float(parts @ parts)
        self._peak = max(self._peak, float(sizes.max()))
        self._clipped += int(np.count_nonzero(sizes >= _FULL_SCALE))
        blocks = parts[: len(parts) - len(parts) % (2 * _BINS)].view(np.complex64)
        # Every fourth block is enough to show a frame, and keeps a fast radio's pace.
        windowed = blocks.reshape(-1, _BINS)[::4] * np.hanning(_BINS).astype(np.float32)
        self._spectrum += np.sum(np.abs(fft.fft(windowed, norm="forward")) ** 2, axis=0)

    def _band(self) -> str:
        """Where the signal is: the run of bins above the noise floor that has the most power."""
        spectrum = fft.fftshift(self._spectrum)
        # The median of eleven neighbours leaves DC and other tones out.
        spectrum = np.median([np.roll(spectrum, shift) for shift in range(-5, 6)], axis=0)
        # A radio's own filter takes the noise down at the edges of its band.
        floor = np.quantile(spectrum[_BINS // 32 : -_BINS // 32], 0.05)
        above = spectrum > max(_ABOVE_FLOOR * floor, spectrum.max() / 10)
        runs = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2)
        if not len(runs):
            return (
                "No signal stands above the noise. Check the frequency and the antenna, "
                "and raise the transmitter's --gain."
            )
        low, high = (max(runs, key=lambda run: spectrum[slice(*run)].sum()) - 0.5) / _BINS - 0.5
        return self._advice((low + high) / 2, high - low)

    def _advice(self, centre: float, width: float) -> str:
        rate, frequency = self.source.rate, self.source.frequency
        if abs(centre) < _CENTRED and width > _FILLED:
            return (
                "A signal is centred and fills the band, so it may be of another waveform, "
                "such as --waveform wifi, or have I and Q swapped."
            )
        if not rate:
            return (
                f"The strongest signal fills {width:.0%} of the band, {centre:+.2f} cycles a "
                "sample from its centre. To tune or resample, give --source-rate and "
                "--source-frequency, and the link's --rate and --frequency."
            )
        tuning = (
            f"--frequency {round(frequency + centre * rate, -3) / 1e6:.10g}e6"
            if frequency is not None
            else f"--frequency {round(centre * rate, -3):.0f}"
        )
        return (
            f"The strongest signal is {width * rate / 1e3:,.0f} kHz wide, "
            f"{centre * rate / 1e3:+,.0f} kHz from the centre. If it is the link, try {tuning}, "
            f"and its --rate (for OFDM, near {width * rate / _OFDM_WIDTH:.2g})."
        )
