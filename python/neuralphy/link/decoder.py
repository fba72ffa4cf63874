"""From a batch's equalised cells to its frames' results: demap, decode, check, and go round."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.link.batches import groups
from neuralphy.link.codec import Codec
from neuralphy.link.maths import TINY, energy
from neuralphy.link.results import Frame, results_from
from neuralphy.link.waveform import Reception, Sightings
from neuralphy.modem import Constellation, Modem

_BAD_CRC = "its payload failed the CRC"
_PADDING = -100  # The LLR of the zeros that fill the last label.
ROUNDS = 4
"""The most times that a failed frame goes round again, on each reading of it."""
_PROGRESS = 0.9  # A further round needs the last to have cut the noise or the doubt to this share.


@dataclasses.dataclass(slots=True)
class _Attempt:
    """One decoding of a batch. The arrays are padded to its longest frame."""

    reception: Reception
    frames: Sightings
    symbols: Array
    noise: Array
    llrs: Array | None
    labels: Array
    payloads: list[bytes]
    passed: Array
    posteriors: Array | None


class PayloadDecoder:
    """Decodes batches of one mode with `demapper`, which gives the LLRs.

    A frame that fails its CRC goes round again, for as long as that helps: the decoder's soft
    output refines the waveform's estimates and the demapper's priors. Then the waveform may offer
    other readings of the frame, which are treated alike.
    """

    def __init__(
        self, codec: Codec, demapper: Modem, stages: frozenset[str], keep_symbols: bool
    ) -> None:
        self._codec, self._demapper = codec, demapper
        self._stages, self._keep_symbols = stages, keep_symbols
        self.latest: Array | None = None
        """The equalised symbols of one of the frames."""

    def decode(self, frames: Sightings, reception: Reception, alternatives: int) -> list[Frame]:
        """A result for each frame, in order."""
        results = self._iterated(frames, reception)

        def failed() -> Array:
            return np.flatnonzero([result.status == "failed" for result in results])

        def read_again(rows: Array, reading: Reception) -> None:
            for row, result in zip(rows, self._iterated(frames[rows], reading), strict=True):
                if result.status == "delivered":
                    results[row] = result

        for number in range(alternatives):
            if len(rows := failed()) and (other := reception.alternative(number, rows)):
                read_again(*other)
        if not self._demapper.for_carriers and len(rows := failed()):
            # Our training made this decoder for one channel, and the frames met another.
            self._demapper = Constellation(self._demapper.points)
            read_again(rows, _Rows(reception, rows))
        return results

    def _iterated(self, frames: Sightings, reception: Reception) -> list[Frame]:
        results: dict[int, Frame] = {}
        rows, priors, before = np.arange(len(frames)), None, np.full((2, len(frames)), np.inf)
        for round_ in range(ROUNDS + 1):
            attempt = self._attempt(frames, reception, priors, first=not round_)
            passed = np.flatnonzero(attempt.passed)
            results.update(zip(rows[passed].tolist(), self._results(attempt, passed), strict=True))
            if not len(failed := np.flatnonzero(~attempt.passed)):
                break
            extrinsic, mean, variance = self._beliefs(attempt, failed)
            noise = _harmonic_means(reception.noise[failed], frames.cells[failed])
            now = np.array([noise, variance.sum(axis=1)])
            # Interference is first fitted in the second round, so that one is always run.
            again = (now < _PROGRESS * before[:, failed]).any(axis=0) | (round_ < 2)
            again &= round_ < ROUNDS
            foreign = self._codec.foreign(
                frames.mode[0], frames.size[failed], reception.symbols[failed]
            )
            again[list(foreign)] = False
            ended = self._results(attempt, failed[~again], mean[~again], variance[~again])
            results.update(zip(rows[failed[~again]].tolist(), ended, strict=True))
            for row, name in foreign.items():
                result = results[rows[failed[row]]]
                result.status, result.reason = "foreign", f"it was sent with {name}"
            if not len(failed := failed[again]):
                break
            refined = None
            if "feedback" in self._stages:
                refined = reception.refined(failed, mean[again], variance[again])
            reception = refined or _Rows(reception, failed)
            frames, rows, before = frames[failed], rows[failed], now[:, again]
            if "priors" in self._stages and frames.mode[0].is_coded:
                priors = extrinsic[again, : _bit_count(reception, frames)]
        return [results[row] for row in range(len(results))]

    def _attempt(
        self, frames: Sightings, reception: Reception, priors: Array | None, first: bool
    ) -> _Attempt:
        mode, count, demapper = frames.mode[0], len(frames), self._demapper
        symbols, noise = reception.symbols, reception.noise
        if mode.scale != 1:
            symbols, noise = symbols * np.float32(1 / mode.scale), noise / np.float32(mode.scale**2)
        if demapper.samples_per_symbol > 1:
            noise = noise.reshape(count, -1, demapper.samples_per_symbol).mean(axis=2)
        self.latest = symbols[-1, : frames.cells[-1]]

        # With no code, the nearest points are all that a first attempt needs.
        hard = first and not mode.is_coded and type(demapper) is Constellation
        labels: Array
        if hard and not self._keep_symbols:
            llrs, labels = None, demapper.decide(symbols.reshape(-1)).reshape(count, -1)
            table = to_bits(np.arange(demapper.m), demapper.bits_per_symbol)
            decided = table.take(labels, axis=0).reshape(count, -1)
        else:
            llrs = self._llrs(reception, symbols, noise, priors)
            labels = np.zeros(noise.shape, np.intp)

        payloads, passed = [b""] * count, np.zeros(count, bool)
        numbers = frames.number.copy()
        posteriors = None if llrs is None or first else np.full_like(llrs, _PADDING)
        for size, rows in groups(frames.size.tolist()):
            k = self._codec.data_bits(mode, size)
            n, doubts = mode.code.coded_bits(k), None
            if llrs is None:
                bits = decided[rows, :n]
            elif posteriors is None:
                bits = mode.code.decode(llrs[rows, :n], k)
            else:
                bits, posteriors[rows, :n] = mode.code.decode_soft(llrs[rows, :n], k)
                if "chase" in self._stages and not mode.is_coded:
                    doubts = llrs[rows, :n]
            unpacked = self._codec.unpack(mode, bits, size, frames.number[rows], doubts)
            read, passed[rows], numbers[rows] = unpacked
            for row, payload in zip(rows.tolist(), read, strict=True):
                payloads[row] = payload
            if llrs is not None:
                sent = mode.labels(bits)
                labels[rows, : sent.shape[1]] = sent
        frames = frames.replaced(number=numbers)
        return _Attempt(
            reception, frames, symbols, noise, llrs, labels, payloads, passed, posteriors
        )

    def _llrs(
        self, reception: Reception, symbols: Array, noise: Array, priors: Array | None
    ) -> Array:
        demapper = self._demapper
        if hasattr(demapper, "frame_llrs"):
            return reception.frame_llrs(demapper)
        given = {} if priors is None else {"priors": priors.reshape(noise.size, -1)}
        llrs = demapper.llr(symbols.reshape(-1), noise.reshape(-1), **given)
        return llrs.reshape(len(symbols), -1)

    def _beliefs(self, attempt: _Attempt, rows: Array) -> tuple[Array, Array, Array]:
        """For failed rows, what decoding added to the LLRs, and the cells' mean and variance."""
        frames = attempt.frames
        mode = frames.mode[0]
        if attempt.llrs is None:
            attempt.llrs = np.zeros(
                (len(frames), attempt.labels[0].size * mode.modem.bits_per_symbol), "f4"
            )
            attempt.llrs[rows] = self._llrs(
                attempt.reception, attempt.symbols[rows], attempt.noise[rows], None
            )
        llrs = attempt.llrs[rows]
        if attempt.posteriors is not None:
            posteriors = attempt.posteriors[rows]
        else:
            posteriors = np.full_like(llrs, _PADDING)
            for size, part in groups(frames.size[rows].tolist()):
                k = self._codec.data_bits(mode, size)
                n = mode.code.coded_bits(k)
                posteriors[part, :n] = mode.code.decode_soft(llrs[part, :n], k)[1]
        mean, variance = mode.modem.soft_symbols(posteriors.reshape(-1, mode.modem.bits_per_symbol))
        within = _within(frames.cells[rows], attempt.symbols.shape[1]) * np.float32(mode.scale)
        shape = len(rows), -1
        return posteriors - llrs, mean.reshape(shape) * within, variance.reshape(shape) * within**2

    def _results(
        self,
        attempt: _Attempt,
        rows: Array,
        mean: Array | None = None,
        variance: Array | None = None,
    ) -> list[Frame]:
        """Of rows that passed; or, given their soft symbols, of rows that failed."""
        if not len(rows):
            return []
        frames, delivered = attempt.frames, mean is None
        mode, counts = frames.mode[0], frames.cells[rows]
        decided, symbols = mode.cells(attempt.labels[rows]), attempt.reception.symbols[rows]
        if counts.min() < symbols.shape[1]:
            within = _within(counts, symbols.shape[1])
            decided, symbols = decided * within, symbols * within
        in_full = self._keep_symbols or not delivered
        columns = attempt.reception.describe(
            rows, decided if mean is None else mean, variance, in_full
        )
        columns |= {
            "start": frames.start[rows].tolist(),
            "payload": [attempt.payloads[row] for row in rows.tolist()],
            "number": frames.number[rows].tolist(),
            "mode": [mode] * len(rows),
            "evm": np.sqrt(energy(symbols - decided) / (energy(decided) + TINY)).tolist(),
        }
        if not delivered:
            columns |= {"status": ["failed"] * len(rows), "reason": [_BAD_CRC] * len(rows)}
        if in_full:
            assert attempt.llrs is not None
            labels = counts // mode.modem.samples_per_symbol
            llrs = attempt.llrs.reshape(*attempt.labels.shape, -1)
            for name, values, lengths in [
                ("symbols", attempt.symbols, counts),
                ("noise", attempt.noise, labels),
                ("llrs", llrs, labels),
                ("labels", attempt.labels, labels),
            ]:
                columns[name] = [values[row, :n] for row, n in zip(rows, lengths, strict=True)]
        return results_from(columns)


def _bit_count(reception: Reception, frames: Sightings) -> int:
    modem = frames.mode[0].modem
    return reception.symbols.shape[1] // modem.samples_per_symbol * modem.bits_per_symbol


class _Rows(Reception):
    """Some rows of a reception, unchanged."""

    def __init__(self, reception: Reception, rows: Array) -> None:
        self._reception, self._rows = reception, rows
        self.symbols, self.noise = reception.symbols[rows], reception.noise[rows]

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        return self._reception.describe(self._rows[rows], mean, variance, in_full)

    def frame_llrs(self, network: Any) -> Array:
        return self._reception.frame_llrs(network)[self._rows]


def _within(counts: Array, width: int) -> Array:
    return np.arange(width) < counts[:, None]


def _harmonic_means(noise: Array, counts: Array) -> Array:
    return counts / (_within(counts, noise.shape[1]) / noise).sum(axis=1)
