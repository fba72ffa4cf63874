"""Measuring the preamble, and equalising the header."""

import numpy as np

from neuralphy.arrays import Array, phasors
from neuralphy.link.history import History
from neuralphy.link.maths import energy, power
from neuralphy.modem import psk
from neuralphy.ofdm.frame_map import FrameMap
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.reception.chain import Chain, drifted
from neuralphy.ofdm.reception.channel import Fit, least_squares
from neuralphy.ofdm.reception.decisions import estimate_by_decisions
from neuralphy.ofdm.reception.equalised import Equalised, equalise
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.interference import fit_amount
from neuralphy.ofdm.reception.moving import cell_noise
from neuralphy.ofdm.reception.windows import FftWindows

_FALSE_AGREEMENTS = 1e-6
_TONE_GAIN = 0.8
_STEADY_SYMBOLS = 3  # The preamble's offset holds the phase through a header of this length.
_LONG_SYMBOLS = 12  # Such a header is sent where noise would hide that it has turned.
_BPSK = psk(2)  # Of every header that is longer than a symbol.
_ASKEW = 0.12  # A header can be read with this share of its power in quadrature.


def read_header(chain: Chain, history: History, frames: Frames, frame_map: FrameMap) -> Equalised:
    """The header's cells. It sets the DC, offset, channel, noise and quality of `frames`."""
    if frames.has_tone.any():
        frames.has_tone[frames.has_tone] = _tones_are_real(
            chain, history, frames[frames.has_tone], frame_map
        )
    cells, fit = _measure_preamble(chain, history, frames, frame_map)
    frames.ls, frames.n0 = frames.unsteered(fit.ls), fit.n0
    frames.channel, untracked = chain.estimator.response(fit), cells
    known = frame_map.known(None, frames.symbols)
    if frame_map.header_symbols > _STEADY_SYMBOLS:
        drift = chain.drift(frames, frame_map, cells, known)
        cells = cells * drift.correction
        frames.offset = drifted(frames, drift).offset
        frames.channel = chain.estimator.response(chain.fit_known(cells, known))
    frames.quality = (energy(frames.channel) / frames.n0).sum(axis=1)
    places, noise = frame_map.header_places, fit.carrier_noise()[:, :, None]
    header = Equalised(
        chain, frame_map, frames, cells, known, places, frames.channel[:, :, None], noise
    )
    if frame_map.header_symbols > 1 and {"doppler", "decisions"} <= chain.stages:
        _follow_movement(header, untracked)
    return header


def _follow_movement(header: Equalised, cells: Array) -> None:
    """Equalise again, by decisions, long headers and those that have left the real axis."""
    snrs, count = 1 / header.noise, header.noise.shape[1]
    excess = np.einsum("fn,fn->f", snrs, np.square(header.symbols.imag)) - count / 2
    heard = snrs.mean(axis=1) > header.frame_map.preamble.weakest_snr
    askew = excess > np.maximum(_ASKEW * snrs.sum(axis=1), 3 * count**0.5)
    rows = np.flatnonzero(heard & (askew | (header.frame_map.header_symbols >= _LONG_SYMBOLS)))
    if len(rows):
        cells, known, symbols = cells[rows], header.known[rows], header.frames.symbols[rows]
        found = estimate_by_decisions(
            header.chain.time_frequency, cells, known, symbols, header.places, _BPSK
        )
        header.symbols[rows], header.noise[rows] = equalise(
            cells, found.channel, cell_noise(found, 1), header.places
        )


def words_agree(header: Equalised, rows: Array) -> Array:
    """Whether the start and the end of the preamble show one channel, as a real frame's do."""
    words = header.frame_map.preamble.words
    split = len(words) - -(-len(words) // 3)
    if not split:
        return np.ones(len(rows), bool)
    columns = np.flatnonzero(words[:split].any(axis=0) & words[split:].any(axis=0))
    responses = (header.cells[rows, :, : len(words)] * words.conj())[..., columns]
    first, second = responses[:, :, :split].sum(axis=2), responses[:, :, split:].sum(axis=2)
    chance = 1 - _FALSE_AGREEMENTS ** (1 / max(len(columns) - 1, 1))
    shared = power((first * second.conj()).sum(axis=2))
    return (shared > chance * energy(first) * energy(second)).any(axis=1)


def _tones_are_real(chain: Chain, history: History, frames: Frames, frame_map: FrameMap) -> Array:
    """A peak of the channel can lift a carrier of the preamble until it looks like a tone.

    Taking out a real tone makes the sync words agree better.
    """
    plain, cancelled = (
        _measure_preamble(chain, history, frames.replaced(has_tone=flags), frame_map)[1].n0
        for flags in (~frames.has_tone, frames.has_tone)
    )
    return np.any(cancelled < _TONE_GAIN * plain, axis=1)


def _measure_preamble(
    chain: Chain, history: History, frames: Frames, frame_map: FrameMap
) -> tuple[Array, Fit]:
    """Set the DC, offset and beams of `frames`. Returns the head's cells and the preamble's fit."""
    layout, words = chain.layout, frame_map.preamble.words[None]
    count, windows = words.shape[1], FftWindows(layout, frames)
    cells, of_dc = windows.cells(chain.samples(history, frames, windows)), windows.cells(1)

    # A carrier offset moves DC onto a data carrier, where a plain mean cannot tell it apart.
    dc = np.zeros_like(frames.dc)
    if "dc" in chain.stages:
        fit = least_squares(cells[:, :, :count], words, count, layout.used)
        dc = fit_amount(fit, words, of_dc[:, :, :count], frames.dc)
    of_dc *= (dc - frames.dc)[..., None, None]
    cells -= of_dc
    frames.dc = dc

    fit = _refine_offset(layout, frames, cells, words)
    if (antennas := cells.shape[1]) > 1:
        frames.beams = np.tile(np.eye(antennas, dtype=np.complex64), (len(frames), 1, 1))
        steered, cells = chain.decorrelated(frames, cells, fit.ls[:, :, None], words)
        frames.beams, fit = steered.beams, _refine_offset(layout, frames, cells, words)
    return cells, fit


def _refine_offset(layout: Layout, frames: Frames, cells: Array, words: Array) -> Fit:
    """Take more carrier offset out of `frames` and `cells`. Returns the preamble's fit."""
    # Words that lie further apart give the offset more finely.
    count = words.shape[1]
    gap, responses = -(-count // 3), cells[:, :, :count] * words.conj()
    turns = np.einsum("fask,fask->fa", responses[:, :, gap:], responses[:, :, :-gap].conj())
    if cells.shape[1] > 1:
        turns /= least_squares(cells[:, :, :count], words, count, layout.used).n0
    more = np.angle(turns.sum(axis=1)) / (2 * np.pi * gap * layout.symbol_len)
    middles = np.arange(cells.shape[2]) * layout.symbol_len + layout.fft_len / 2
    cells *= phasors(-more[:, None] * middles)[:, None, :, None]
    frames.offset = frames.offset + more
    return least_squares(cells[:, :, :count], words, count, layout.used)
