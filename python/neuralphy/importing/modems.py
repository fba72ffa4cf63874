"""The roles that decode one symbol at a time."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import channels
from neuralphy.arrays import Array, to_bits
from neuralphy.errors import InputError, finite, integer
from neuralphy.files import PathLike
from neuralphy.importing.llr_checks import llr_notes, probability_notes
from neuralphy.importing.role import Role, speeds
from neuralphy.models import ModelLike, onnx_file, resolve
from neuralphy.models.graph import Graph
from neuralphy.models.imported import ImportedNetwork
from neuralphy.modem import Constellation, Modem
from neuralphy.modem.imported import MAX_SCORES, SYMBOLS_A_RUN, ImportedModem
from neuralphy.modem.metrics import SNR_LIMIT_DB, gmi_from_llrs

_TEST_SYMBOLS = 1 << 14


class DemapperRole(Role):
    """A decoder for the points of `modem`, measured through `channel` at `snr_db`."""

    free_axes: ClassVar = {"y": {0: "symbols"}, "n0": {0: "symbols"}}
    fixed_rows: ClassVar = 512

    def __init__(
        self,
        modem: ModelLike,
        snr_db: float | None = None,
        channel: channels.ChannelLike = "awgn",
        llr_scale: ArrayLike = 1.0,
        bit_order: Sequence[int] | None = None,
    ) -> None:
        self._built_in: Modem = resolve(modem, "modem")
        self._snr_db = checked_snr(snr_db, self._built_in)
        self._n0 = self._built_in.n0_at(self._snr_db)
        self._channel = channels.before_noise(channel)
        self._corrections = {"llr_scale": llr_scale, "bit_order": bit_order}

    def example(self, rows: int, length: int, rng: np.random.Generator) -> dict[str, Array]:
        y, _ = self._received(rows, rng)
        return ImportedModem.inputs(y, self._n0 * rng.uniform(0.5, 2, rows))

    def model(self, network: ImportedNetwork) -> ImportedModem:
        return ImportedModem(self._built_in.points, network, self._n0, **self._corrections)

    def measure(
        self, model: ImportedModem, rng: np.random.Generator
    ) -> tuple[dict[str, float], list[str]]:
        y, labels = self._received(_TEST_SYMBOLS, rng)
        quality, rivals = {"snr_db": self._snr_db}, {"": model, "built_in_": self._built_in}
        for prefix, modem in rivals.items():
            quality[f"{prefix}ser"] = float(np.mean(modem.decide(y) != labels))
            if modem.has_bits:
                quality[f"{prefix}gmi"] = gmi_from_llrs(modem.llr(y, self._n0), labels)
        some = y[:SYMBOLS_A_RUN]

        def demap(modem: Modem) -> Array:
            return modem.llr(some, self._n0) if modem.has_bits else modem.decide(some)

        quality |= speeds(
            "symbols", len(some), own=lambda: demap(model), built_in=lambda: demap(self._built_in)
        )
        notes = probability_notes(
            model.network(model.inputs(some, np.array([self._n0])), len(some))
        )
        if model.has_bits and not notes:
            notes = llr_notes(model.llr(y, self._n0), labels, model.bit_order, model.llr_scale)
        return quality, notes

    def _received(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Real (count, N) symbols, and their labels."""
        modem = self._built_in
        labels = rng.integers(modem.m, size=count)
        link = channels.Chain(self._channel, channels.AWGN(self._n0))
        return modem.checked_symbols(link(modem.modulate(labels).reshape(count, -1), rng)), labels


class AutoencoderRole(DemapperRole):
    """A decoder, with the `encoder` that gives its M points.

    The encoder is an ONNX file, or its points. It takes one-hot rows (M, M), bits (M, log2 M), or
    integer labels (M,); only for labels must `m` be given.
    """

    def __init__(
        self,
        encoder: PathLike | Array,
        m: int | None = None,
        snr_db: float | None = None,
        channel: channels.ChannelLike = "awgn",
        llr_scale: ArrayLike = 1.0,
        bit_order: Sequence[int] | None = None,
    ) -> None:
        points = encoder if isinstance(encoder, np.ndarray) else _points(encoder, m)
        super().__init__(Constellation(points), snr_db, channel, llr_scale, bit_order)


def checked_snr(snr_db: float | None, modem: Modem) -> float:
    """`snr_db`, or one a little above what Shannon allows for a code of rate 0.8."""
    if snr_db is None:
        return round(1 + 10 * float(np.log10(modem.m ** (1.6 / modem.n) - 1)), 1)
    if abs(finite("snr_db", snr_db)) > SNR_LIMIT_DB:
        raise InputError(f"snr_db must be within ±{SNR_LIMIT_DB:g} dB, not {snr_db:g}")
    return float(snr_db)


def encoder_inputs(m: object) -> list[Array]:
    """All M messages in each form that an encoder may take: one-hot, as labels, and as bits."""
    count = integer("m, the number of points,", m, 2, MAX_SCORES)
    labels = np.arange(count)
    bits = to_bits(labels, (count - 1).bit_length()).astype(np.float32)
    return [np.eye(count, dtype=np.float32), labels, bits]


def _points(path: PathLike, m: int | None) -> Array:
    graph = Graph(onnx_file.read(path), str(path))
    tensor = graph.inputs[0] if len(graph.inputs) == 1 else None
    if tensor and m is None and len(tensor.shape) == 2:
        m = tensor.shape[1]
    for messages in encoder_inputs(m):
        # All at once, so that an encoder which normalises its power sees every point.
        if tensor and tensor.shape in ((None, *messages.shape[1:]), messages.shape):
            return graph.trial({tensor.name: messages.astype(tensor.dtype)})[0][0]
    raise InputError(
        f"the encoder {path} takes {', '.join(map(str, graph.inputs))}, which is not all {m} "
        "messages as one-hot rows, labels or bits"
    )
