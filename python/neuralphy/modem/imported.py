"""Points with a user's own network as their decoder. docs/your-network.md gives the shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import _native
from neuralphy.arrays import Array, from_bits
from neuralphy.errors import InputError, integer, positive
from neuralphy.models import Parts
from neuralphy.models.imported import ImportedNetwork, pairs
from neuralphy.modem.base import Modem

MAX_SCORES = 4096
SYMBOLS_A_RUN = 4096
_CELLS_A_RUN = 1 << 13


class _NetworkModem(Modem):
    """Bit b's LLR is `llr_scale[b]` times the network's output `bit_order[b]`."""

    def __init__(
        self,
        points: ArrayLike,
        network: ImportedNetwork,
        llr_scale: ArrayLike = 1.0,
        bit_order: Sequence[int] | None = None,
    ) -> None:
        super().__init__(points)
        self.network = network
        places = list(range(self.m.bit_length() - 1))
        order = places if bit_order is None else np.ravel(bit_order).tolist()
        if sorted(order, key=str) != sorted(places, key=str):
            raise InputError(f"bit_order must be an order of {places}, not {bit_order!r}")
        self.bit_order: list[int] = order
        try:
            self.llr_scale = np.broadcast_to(np.array(llr_scale, np.float32), len(places))
        except (TypeError, ValueError):
            self.llr_scale = np.zeros(1, np.float32)
        if not (np.isfinite(self.llr_scale) & (self.llr_scale != 0)).all():
            raise InputError(
                f"llr_scale must be a number other than zero, or {len(places)} of them; "
                f"not {llr_scale!r}"
            )
        self._is_as_given = order == places and (self.llr_scale == 1).all()

    def _corrected(self, llrs: Array) -> Array:
        return llrs if self._is_as_given else llrs.take(self.bit_order, -1) * self.llr_scale

    def facts(self) -> dict[str, str]:
        changed = f"outputs {self.bit_order} times {self.llr_scale}"
        llrs = {} if self._is_as_given else {"LLRs": changed}
        return super().facts() | llrs | self.network.facts()

    def parts(self) -> Parts:
        tensors, config = self.network.parts()
        corrections = {"llr_scale": self.llr_scale.tolist(), "bit_order": self.bit_order}
        return tensors | {"points": self.points}, config | corrections


class ImportedModem(_NetworkModem):
    """A modem whose network gives each symbol's LLRs, or a score for each of the M labels.

    The softmax of scores is the posterior. `decide` tells the network that the noise is `n0`.
    The file holds `points`, `onnx`, and the settings `n0`, `llr_scale`, `bit_order` and `notes`.
    """

    kind = "modem.imported"

    def __init__(
        self, points: ArrayLike, network: ImportedNetwork, n0: float, **corrections: Any
    ) -> None:
        super().__init__(points, network, **corrections)
        self.name = f"imported-{self.m}x{self.n}"
        self.n0 = positive("n0", n0)
        example = self.inputs(self.points[[0, 1, 0]], np.array([self.n0]))
        (shape,) = network.output_shapes(example)
        self.gives_scores = shape == (self.m,)
        if not self.gives_scores and not (self.has_bits and shape == (self.bits_per_symbol,)):
            llrs = f"({self.bits_per_symbol},), an LLR a bit, or " if self.has_bits else ""
            raise network.misfit(shape, f"{llrs}({self.m},), a score a label")
        if self.gives_scores and self.m > MAX_SCORES:
            raise InputError(f"above M = {MAX_SCORES:,} a network must give LLRs, not scores")
        # The demapper's kernel sums over labels; these weights hand it each score as it is.
        self._each_score = np.eye(self.m, self.m + 1, 1) if self.gives_scores else None
        self.decide(example["y"])

    @staticmethod
    def inputs(y: Array, n0: Array) -> dict[str, Array]:
        """What the network is given for symbols (n, N) and noise powers (1,) or (n,)."""
        return {"y": y, "n0": np.broadcast_to(n0[:, None], (len(y), 1))}

    def _decide(self, y: Array) -> Array:
        labels = np.empty(len(y), np.int32)
        for part in _runs(len(y)):
            found = self.network(self.inputs(y[part], np.array([self.n0])), SYMBOLS_A_RUN)
            if self.gives_scores:
                labels[part] = found.argmax(axis=1)
            else:
                labels[part] = from_bits(self._corrected(found) > 0)
        return labels

    def _llr(self, y: Array, n0: Array, out: Array, priors: Array | None = None) -> None:
        for part in _runs(len(y)):
            found = self.network(
                self.inputs(y[part], n0[part] if len(n0) > 1 else n0), SYMBOLS_A_RUN
            )
            if self._each_score is not None:
                # The options change the LLRs after the sum, so the priors would not fit it.
                known = priors[part] if priors is not None and self._is_as_given else None
                _native.bit_llrs(found, self._each_score, np.ones(1), out[part], known)
                found = out[part]
            out[part] = self._corrected(found)

    def parts(self) -> Parts:
        tensors, config = super().parts()
        return tensors, config | {"n0": self.n0}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "ImportedModem":
        settings = {key: config[key] for key in ("n0", "llr_scale", "bit_order")}
        return cls(tensors["points"], ImportedNetwork.from_parts(tensors, config), **settings)


class ImportedReceiver(_NetworkModem):
    """A modem whose network turns the cells of whole OFDM frames into LLRs.

    It decodes nothing else. The file holds `points`, `onnx`, and the settings `fft_len`,
    `antennas`, `llr_scale`, `bit_order` and `notes`.
    """

    kind = "modem.receiver"

    def __init__(
        self,
        points: ArrayLike,
        network: ImportedNetwork,
        fft_len: int = 64,
        antennas: int = 1,
        **corrections: Any,
    ) -> None:
        super().__init__(points, network, **corrections)
        self.name = f"receiver-{self.m}"
        self.fft_len = integer("fft_len", fft_len, 4, 8192)
        self.antennas = integer("antennas", antennas, 1, 64)
        if self.n != 2:
            raise InputError(
                f"a whole-frame receiver has a symbol in each cell, so N = 2, not {self.n}"
            )
        # Frames come in all lengths, and an odd one shows up a network that pools.
        for frames, symbols in (2, 6), (1, 9):
            cells = np.ones((frames, self.antennas, symbols, self.fft_len), np.complex64)
            arrays = cells, cells[:, 0], cells, np.ones(frames)
            shape = symbols, self.fft_len, self.bits_per_symbol
            network.check(shape, "which is (symbols, fft_len, bits)", self.inputs(*arrays))
        self.frame_llrs(*arrays)

    @staticmethod
    def inputs(cells: Array, known: Array, channel: Array, n0: Array) -> dict[str, Array]:
        """What the network is given for the arguments of `frame_llrs`."""
        return {"cells": pairs(cells), "known": pairs(known), "channel": pairs(channel), "n0": n0}

    def frame_llrs(self, cells: Array, known: Array, channel: Array, n0: Array) -> Array:
        """ln(P(1)/P(0)) for every cell: float32 (frames, symbols, fft_len, bits).

        `cells` and our estimate `channel` are complex (frames, antennas, symbols, fft_len).
        `known` is (frames, symbols, fft_len): the preamble, header and pilots, with zeros
        elsewhere. `n0` is (frames,). A frame that holds NaN or infinity gives zeros.
        """
        frames, antennas, symbols, fft_len = np.shape(cells)
        if (antennas, fft_len) != (self.antennas, self.fft_len):
            raise InputError(
                f"{self.name} is for fft_len={self.fft_len} and antennas={self.antennas}; "
                f"these frames have {fft_len} and {antennas}"
            )
        if not frames:
            return np.empty((0, symbols, fft_len, self.bits_per_symbol), np.float32)
        rows = max(1, _CELLS_A_RUN // (symbols * fft_len))
        return self._corrected(self.network(self.inputs(cells, known, channel, n0), rows))

    def _decide(self, y: Array) -> Array:
        raise InputError(
            f"{self.name} is a whole-frame receiver, which reads OFDM frames and not lone "
            "symbols; use it in ofdm_rx, `neuralphy rx` or `neuralphy evaluate ofdm`"
        )

    def _llr(self, y: Array, n0: Array, out: Array) -> None:
        self._decide(y)

    def facts(self) -> dict[str, str]:
        return super().facts() | {"frames": f"FFT {self.fft_len}, antennas {self.antennas}"}

    def parts(self) -> Parts:
        tensors, config = super().parts()
        return tensors, config | {"fft_len": self.fft_len, "antennas": self.antennas}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "ImportedReceiver":
        settings = {key: config[key] for key in ("fft_len", "antennas", "llr_scale", "bit_order")}
        return cls(tensors["points"], ImportedNetwork.from_parts(tensors, config), **settings)


def _runs(symbols: int) -> list[slice]:
    return [slice(start, start + SYMBOLS_A_RUN) for start in range(0, symbols, SYMBOLS_A_RUN)]
