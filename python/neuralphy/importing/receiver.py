"""The whole-frame receiver's role."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import channels
from neuralphy.arrays import Array
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError, integer
from neuralphy.importing.llr_checks import llr_notes, probability_notes
from neuralphy.importing.modems import checked_snr
from neuralphy.importing.role import Role, speeds
from neuralphy.link import Receiver, Transmitter
from neuralphy.link.receiver import MAX_ANTENNAS
from neuralphy.models import ModelLike
from neuralphy.models.imported import ImportedNetwork
from neuralphy.modem import Constellation
from neuralphy.modem.imported import ImportedReceiver
from neuralphy.modem.metrics import gmi_from_llrs
from neuralphy.ofdm import FrameFormat

_TEST_FRAMES, _TEST_BYTES, _GAP = 24, 200, 400
_FRAME_AXES = {0: "frames", 2: "symbols"}


class ReceiverRole(Role):
    """A receiver for the points of `modem`, measured on frames sent through `channel` at `snr_db`.

    The frames have the default layout and the code "ldpc-1/2". For others, give their
    `ofdm.FrameFormat` as `format`, in place of `modem`.
    """

    free_axes: ClassVar = {
        "cells": _FRAME_AXES,
        "known": {0: "frames", 1: "symbols"},
        "channel": _FRAME_AXES,
        "n0": {0: "frames"},
    }

    def __init__(
        self,
        modem: ModelLike | None = None,
        format: FrameFormat | None = None,
        antennas: int = 1,
        snr_db: float | None = None,
        channel: channels.ChannelLike = "awgn",
        llr_scale: ArrayLike = 1.0,
        bit_order: Sequence[int] | None = None,
    ) -> None:
        if (modem is None) == (format is None):
            raise InputError("the receiver role needs the option modem, or else format")
        self._format = format or FrameFormat(modem=modem, code="ldpc-1/2")
        self._modem = Constellation(self._format.modem.points)
        self._antennas = integer("antennas", antennas, 1, MAX_ANTENNAS)
        self._snr_db = checked_snr(snr_db, self._modem)
        self._channel = channels.before_noise(channel)
        self._corrections: dict[str, Any] = {"llr_scale": llr_scale, "bit_order": bit_order}

    def example(self, rows: int, length: int, rng: np.random.Generator) -> dict[str, Array]:
        shape = rows, self._antennas, length, self._format.layout.fft_len
        cells, known, channel = complex_normal(rng, (3, *shape))
        known = known[:, 0] * (rng.random(known[:, 0].shape) < 0.2)
        return ImportedReceiver.inputs(cells, known, channel, rng.uniform(0.01, 0.5, rows))

    def model(self, network: ImportedNetwork) -> ImportedReceiver:
        sizes = self._format.layout.fft_len, self._antennas
        return ImportedReceiver(self._modem.points, network, *sizes, **self._corrections)

    def measure(
        self, model: ImportedReceiver, rng: np.random.Generator
    ) -> tuple[dict[str, float], list[str]]:
        frames, labels = self._frames(rng)
        fields = "cells", "known", "response", "cell_n0"
        arrays = [np.array([getattr(frame, name) for frame in frames]) for name in fields]
        everywhere = model.frame_llrs(*arrays).reshape(len(frames), -1, model.bits_per_symbol)
        llrs = np.concatenate(
            [x[frame.places] for x, frame in zip(everywhere, frames, strict=True)]
        )
        built_in = np.concatenate([self._modem.llr(x.symbols, x.noise) for x in frames])
        quality = {
            "snr_db": self._snr_db,
            "gmi": gmi_from_llrs(llrs, labels),
            "built_in_gmi": gmi_from_llrs(built_in, labels),
        }
        first = [array[:4] for array in arrays]
        quality |= speeds("cells", first[1].size, own=lambda: model.frame_llrs(*first))
        notes = probability_notes(llrs) or llr_notes(llrs, labels, model.bit_order, model.llr_scale)
        return quality, notes

    def _frames(self, rng: np.random.Generator) -> tuple[list[Any], Array]:
        """The frames that the built-in receiver reads, and the true labels of their payloads."""
        payloads = [
            rng.bytes(min(_TEST_BYTES, self._format.max_bytes)) for _ in range(_TEST_FRAMES)
        ]
        bursts = np.array(Transmitter(self._format).bursts(payloads))
        noise = channels.AWGN(np.mean(np.abs(bursts) ** 2) * 10 ** (-self._snr_db / 10))
        sent = np.pad(bursts, ((0, 0), (_GAP, _GAP + self._channel.memory)))
        heard = channels.Chain(self._channel, noise).bursts(np.tile(sent, (self._antennas, 1)), rng)
        truth = {frame.number: frame for frame in self._read(sent.reshape(1, -1))}
        frames = [
            frame
            for frame in self._read(heard.reshape(self._antennas, -1))
            if frame.number in truth and np.shape(frame.known) == truth[frame.number].known.shape
        ]
        if not frames:
            raise InputError(f"no test frame was found at {self._snr_db:g} dB; raise snr_db")
        return frames, np.concatenate([truth[frame.number].labels for frame in frames])

    def _read(self, samples: Array) -> list[Any]:
        # Without feedback, the estimates are those that a network first meets.
        receiver = Receiver(
            self._format, keep_symbols=True, antennas=len(samples), without=["feedback"]
        )
        receiver.demapper = self._modem
        receiver.process(samples)
        return receiver.frames
