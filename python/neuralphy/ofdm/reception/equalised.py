"""The equalised cells of a batch of OFDM frames, and what is reported about them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.maths import power
from neuralphy.link.waveform import Reception
from neuralphy.ofdm.frame_map import FrameMap, placed
from neuralphy.ofdm.reception.chain import Chain
from neuralphy.ofdm.reception.channel import least_squares
from neuralphy.ofdm.reception.equaliser import equalise
from neuralphy.ofdm.reception.frames import Frames


class Equalised(Reception):
    """The cells at `places`, through `frames.channel`.

    `cells` is (frames, antennas, symbols, fft_len), `known` (frames, symbols, fft_len), and
    `carrier_noise` (frames, antennas, fft_len or 1).
    """

    def __init__(
        self,
        chain: Chain,
        frame_map: FrameMap,
        frames: Frames,
        cells: Array,
        known: Array,
        places: Array,
        carrier_noise: Array,
    ) -> None:
        self.chain, self.frame_map, self.frames = chain, frame_map, frames
        self.cells, self.known, self.places = cells, known, places
        self.response = frames.channel[:, :, None]
        self.symbols, self.noise = equalise(cells, self.response, carrier_noise[:, :, None], places)

    def beliefs(
        self, known: Array, mean: Array, variance: Array | None
    ) -> tuple[Array, Array | None]:
        """The mean and variance of every cell, from those of the cells at `places`."""
        places = self.places[: np.count_nonzero(self.places < known[0].size)]
        sent = placed(mean[:, : len(places)], places, known.shape)
        sent += known
        if variance is None:
            return sent, None
        return sent, placed(variance[:, : len(places)], places, known.shape)

    def frame_llrs(self, network: Any) -> Array:
        response = np.broadcast_to(self.response, self.cells.shape)
        llrs = network.frame_llrs(self.cells, self.known, response, self.frames.n0.mean(axis=1))
        at_places = llrs.reshape(len(llrs), -1, llrs.shape[-1]).take(self.places, axis=1)
        return at_places.reshape(len(llrs), -1)

    def describe(
        self, rows: Array, mean: Array, variance: Array | None, in_full: bool
    ) -> dict[str, Sequence[Any] | Array]:
        layout, frame_map = self.chain.layout, self.frame_map
        frames, cells, known = self.frames, self.cells, self.known
        if len(rows) < len(frames):
            frames, cells, known = frames[rows], cells[rows], known[rows]
        sent, doubt = self.beliefs(known, mean, variance)
        fit = least_squares(cells, sent, frames.symbols, layout.used, doubt)
        received = (power(fit.ls) * fit.weights)[..., layout.used].sum(axis=2)
        snrs = (received / fit.n0 - len(layout.used)).mean(axis=1) / frames.symbols / layout.fft_len
        lengths = np.rint(frames.symbols * layout.symbol_len * (1 + frames.clock)).astype(np.int64)
        preamble = power(frame_map.preamble.words).sum(axis=0) * frame_map.head_gain**2
        ls_noise = self.chain.estimator.noise(preamble, fit.n0) / frames.gain**2

        def as_received(response: Array) -> Array:
            response = response * (1 / frames.gain[..., None])
            return response[:, 0] if response.shape[1] == 1 else response

        columns: dict[str, Sequence[Any] | Array] = {
            "length": lengths.tolist(),
            "snr_db": (10 * np.log10(np.maximum(snrs, 1e-3))).tolist(),
            "carrier_offset": frames.offset.tolist(),
            "channel": as_received(frames.channel),
            "ls": as_received(frames.ls),
            "n0": ls_noise.mean(axis=1).tolist(),
        }
        if in_full:
            response = np.broadcast_to(self.response[rows], cells.shape)
            symbols = frames.symbols.tolist()
            counts = np.where(frames.whole, frames.cells, len(self.places)).tolist()
            columns |= {
                "measured": as_received(fit.ls),
                "cells": [row[:, :n] for row, n in zip(cells, symbols, strict=True)],
                "known": [row[:n] for row, n in zip(known, symbols, strict=True)],
                "places": [self.places[:n] for n in counts],
                "response": [row[:, :n] for row, n in zip(response, symbols, strict=True)],
                "cell_n0": frames.n0.mean(axis=1).tolist(),
            }
        return columns
