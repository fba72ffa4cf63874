"""Measuring the preamble and reading the header."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.ofdm.framing.base import Framing
from neuralphy.ofdm.reception.channel import (
    Smoother,
    equalise,
    fit_interference,
    is_significant,
    sound,
)
from neuralphy.ofdm.reception.demodulator import Demodulator
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.history import History
from neuralphy.ofdm.reception.maths import energy, power

_AGREEMENT = 0.65  # The correlation of two sync words that noise reaches once in 100,000.
_TONE_GAIN = 0.8


class Verdicts(NamedTuple):
    """A row that is not readable, failed or foreign held no frame."""

    readable: Array
    failed: Array
    objections: list[str]
    """Why each foreign frame cannot be read."""


class HeaderReader:
    def __init__(self, framing: Framing, smoother: Smoother) -> None:
        self._framing, self._smoother = framing, smoother
        self._words = framing.preamble[None]

    def read(self, history: History, frames: Frames) -> Verdicts:
        """Fill in the channel and the header of `frames`."""
        framing = self._framing
        if frames.toned.any():
            frames.toned[frames.toned] = self._tones_are_real(history, frames[frames.toned])
        cells, n0 = self._measured(history, frames)
        columns = framing.header_cells % framing.layout.fft_len
        received = cells.reshape(len(frames), -1).take(framing.header_cells, axis=1)
        symbols, noise = equalise(received, frames.channel, n0, columns)
        llrs = framing.header_modem.llr(symbols.reshape(-1), noise.reshape(-1))
        headers, readable, objections = framing.read_headers(llrs.reshape(len(frames), -1))
        frames.size, frames.number = headers.size, headers.number
        frames.code = np.where(readable, headers.code, 0)
        frames.total = framing.symbol_count(frames.size, frames.code)
        head_gains = framing.head_gains(frames.code)[:, None]
        frames.ls /= head_gains
        frames.channel /= head_gains
        failed = ~readable
        failed[list(objections)] = False
        if failed.any():
            failed[failed] = self._words_agree(cells[failed])
        return Verdicts(readable, failed, list(objections.values()))

    def _tones_are_real(self, history: History, frames: Frames) -> Array:
        """A peak of the channel can lift a carrier of the preamble until it looks like a tone.

        Taking out a real tone makes the sync words agree better.
        """
        plain = replace(frames, toned=~frames.toned)
        self._measured(history, plain)
        self._measured(history, frames)
        return frames.n0 < _TONE_GAIN * plain.n0

    def _words_agree(self, cells: Array) -> Array:
        """Whether the last two sync words show one channel, as those of a real frame do."""
        last = self._words.shape[1]
        words = self._words[:, -2:]
        responses = cells[:, last - words.shape[1] : last] * words.conj() * words.all(axis=1)
        first, second = responses[:, 0], responses[:, -1]
        shared = np.abs((first * second.conj()).sum(axis=1))
        return shared >= _AGREEMENT * np.sqrt(energy(first) * energy(second))

    def _measured(self, history: History, frames: Frames) -> tuple[Array, Array]:
        """Measure the DC, offset and channel. Returns the head's cells and each carrier's noise."""
        layout, words = self._framing.layout, self._words
        count, symbols = words.shape[1], self._framing.head_symbols
        demodulator = Demodulator(layout, frames, symbols)
        cells, dc_cells = demodulator.cells(demodulator.samples(history)), demodulator.cells_of_dc()

        # A carrier offset moves DC onto a data carrier, where a plain mean cannot tell it apart.
        sounding = sound(cells[:, :count], words, layout.used, count)
        more_dc, evidence = fit_interference(sounding, words, dc_cells[:, :count])
        dc = frames.dc + more_dc
        left = energy(sounding.residuals) - power(more_dc) * evidence
        dc *= is_significant(dc, evidence, left / (words.size - len(self._smoother.sounded)))
        cells -= (dc - frames.dc)[:, None, None] * dc_cells
        frames.dc = dc

        responses = cells[:, :count] * words.conj()
        turn = np.angle(np.einsum("fsk,fsk->f", responses[:, 1:], responses[:, :-1].conj()))
        more_offset = turn / (2 * np.pi * layout.symbol_len)
        middles = np.arange(symbols) * layout.symbol_len + layout.fft_len / 2
        cells *= phasors(-more_offset[:, None] * middles)[:, :, None]
        frames.offset = frames.offset + more_offset

        sounding = sound(cells[:, :count], words, layout.used, count)
        frames.ls, frames.n0 = sounding.ls, sounding.n0
        frames.channel = self._smoother.response(sounding.ls, sounding.weights, sounding.n0)
        return cells, sounding.carrier_noise(max(count - 1, 1))
