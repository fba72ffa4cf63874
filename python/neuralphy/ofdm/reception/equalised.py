"""The equalised cells of a batch of OFDM frames, and what is reported about them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.batches import size_class
from neuralphy.link.combining import combine
from neuralphy.link.maths import power
from neuralphy.link.waveform import Reception
from neuralphy.ofdm.frame_map import FrameMap, placed
from neuralphy.ofdm.reception.chain import Chain
from neuralphy.ofdm.reception.channel import least_squares, over_symbols
from neuralphy.ofdm.reception.frames import Frames

_SNR_CELLS = 600  # So many give the noise to 0.2 dB.


class Equalised(Reception):
    """The cells at `places`, equalised and combined.

    `cells` is (frames, antennas, symbols, fft_len), and `known` (frames, symbols, fft_len). The
    `response` and the `noise` power broadcast against `cells`.
    """

    def __init__(
        self,
        chain: Chain,
        frame_map: FrameMap,
        frames: Frames,
        cells: Array,
        known: Array,
        places: Array,
        response: Array,
        noise: Array,
    ) -> None:
        self.chain, self.frame_map, self.frames = chain, frame_map, frames
        self.cells, self.known, self.places = cells, known, places
        self.response = response
        self.symbols, self.noise = equalise(cells, response, noise, places)

    def taken(self, rows: Array) -> tuple[Frames, Array, Array]:
        """Copies of some rows' frames, cells and known cells, no longer than they need to be."""
        frames = self.frames[rows]
        symbols = frames.symbols.max()
        return frames, self.cells[rows, :, :symbols], self.known[rows, :symbols]

    def beliefs(
        self, known: Array, mean: Array, variance: Array | None, step: int = 1
    ) -> tuple[Array, Array | None]:
        """The mean and variance of each `step`th symbol, from those of the cells at `places`."""
        places = self.places[: np.count_nonzero(self.places < known[0].size)]
        sent = placed(mean, places, known.shape, step)
        sent += known[:, ::step]
        if variance is None:
            return sent, None
        return sent, placed(variance, places, known.shape, step)

    def frame_llrs(self, network: Any) -> Array:
        response = np.broadcast_to(self.response, self.cells.shape)
        llrs = network.frame_llrs(self.cells, self.known, response, self.frames.n0.mean(axis=1))
        at_places = llrs.reshape(len(llrs), -1, llrs.shape[-1]).take(self.places, axis=1)
        return at_places.reshape(len(llrs), -1)

    def measured(
        self, rows: Array | slice, frames: Frames, mean: Array, variance: Array | None, step: int
    ) -> tuple[Frames, Array, Array]:
        """`frames` with the whole frame's noise; its least-squares response; and its energy.

        The fit is made on each `step`th symbol.
        """
        used = self.chain.layout.used
        sent, doubt = self.beliefs(self.known[rows], mean, variance, step)
        counts = -(-frames.symbols // step)
        fit = least_squares(self.cells[rows, :, ::step], sent, counts, used, doubt)
        whole = over_symbols(power(self.cells[rows]))[..., used].sum(axis=2)
        return (
            frames.replaced(n0=fit.n0),
            fit.ls,
            whole - fit.n0 * frames.symbols[:, None] * len(used),
        )

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        layout, frame_map = self.chain.layout, self.frame_map
        chosen = rows if len(rows) < len(self.frames) else slice(None)
        frames = self.frames[rows] if len(rows) < len(self.frames) else self.frames
        enough = max(_SNR_CELLS // len(layout.used), 3)
        step = 1 if in_full else max(int(size_class(self.known.shape[1])) // enough, 1)
        frames, measured, received = self.measured(chosen, frames, mean, variance, step)
        snrs = (received / frames.n0).mean(axis=1) / frames.symbols / layout.fft_len
        lengths = np.rint(frames.symbols * layout.symbol_len * (1 + frames.clock)).astype(np.int64)
        preamble = power(frame_map.preamble.words).sum(axis=0) * frame_map.head_gain**2
        ls_noise = self.chain.estimator.noise(preamble, frames.n0) / frames.gain**2

        def as_received(response: Array) -> Array:
            response = response * (1 / frames.gain[..., None])
            return response[:, 0] if response.shape[1] == 1 else response

        columns: dict[str, Sequence[Any] | Array] = {
            "length": lengths.tolist(),
            "snr_db": (10 * np.log10(np.maximum(snrs, 1e-3))).tolist(),
            "carrier_offset": frames.offset.tolist(),
            "channel": as_received(frames.unsteered(frames.channel)),
            "ls": as_received(frames.ls),
            "n0": ls_noise.mean(axis=1).tolist(),
        }
        if in_full:
            cells, known = self.cells[chosen], self.known[chosen]
            response = np.broadcast_to(self.response[chosen], cells.shape)
            symbols = frames.symbols.tolist()
            counts = np.where(frames.whole, frames.cells, len(self.places)).tolist()
            columns |= {
                "measured": as_received(frames.unsteered(measured)),
                "cells": [row[:, :n] for row, n in zip(cells, symbols, strict=True)],
                "known": [row[:n] for row, n in zip(known, symbols, strict=True)],
                "places": [self.places[:n] for n in counts],
                "response": [row[:, :n] for row, n in zip(response, symbols, strict=True)],
                "cell_n0": self.frames.n0[chosen].mean(axis=1).tolist(),
            }
        return columns


def equalise(cells: Array, channel: Array, noise: Array, places: Array) -> tuple[Array, Array]:
    """The symbols at some flat indices of a frame, and their noise power: each (frames, places)."""
    symbols, left = (x.reshape(len(cells), -1) for x in combine(cells, channel, noise))
    return symbols.take(places, axis=1), left.take(places % left.shape[1], axis=1)
