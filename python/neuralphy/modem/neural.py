"""Points with a dense network as their decoder."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy import _native
from neuralphy.arrays import Array
from neuralphy.errors import InputError, finite, positive
from neuralphy.models import Network, Parts
from neuralphy.modem.learned import LearnedModem

# Symbols are decoded in blocks whose last hidden layer holds this many numbers.
_BLOCK_NUMBERS = 1 << 16


class NeuralModem(LearnedModem):
    """A modem whose `network` gives each label's score; their softmax is the posterior.

    The network was trained at the noise `n0`, which `decide` assumes. At another noise n0' its
    scores are divided by n0'/n0, which is exact in white noise. With `span_db` above zero it was
    trained within that many dB of `n0`, and takes 10·log10(n0'/n0)/span_db as a last input. Below
    the span it is run at the span's edge, because distortion does not vanish with the noise.

    The file holds `points`, the layers `decoder.*`, and `n0`, `span_db` and `for_carriers`.
    """

    kind = "modem.neural"

    def __init__(
        self, points: ArrayLike, network: Network, n0: float, span_db: float = 0.0
    ) -> None:
        super().__init__(points)
        self.name = f"neural-{self.m}x{self.n}"
        self.network = network
        self.n0 = positive("n0", n0)
        self.span_db = finite("span_db", span_db)
        if not 0 <= self.span_db <= 100:
            raise InputError(f"span_db must be from 0 to 100, not {span_db:g}")
        *hidden, last = network.layers
        inputs = self.n + (self.span_db > 0)
        if (network.widths[0], network.widths[-1], last.activation) != (inputs, self.m, "linear"):
            raise InputError(
                f"a decoder of widths {network.widths} does not take {inputs} inputs "
                f"to {self.m} linear scores"
            )
        self._hidden = Network(hidden) if hidden else np.asarray
        self._weights = np.column_stack([last.bias, last.weight]).astype(np.float64)
        self._rows = max(256, _BLOCK_NUMBERS // network.widths[-2])

    def _features(self, y: Array, noise_ratio: Array) -> Array:
        inputs = np.empty((len(y), self.network.widths[0]), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            inputs[:, : self.n] = y
            if self.span_db:
                inputs[:, -1] = np.minimum(10 * np.log10(noise_ratio) / self.span_db, 1)
            features = self._hidden(inputs)
        # An activation can make infinity finite, and the kernel must still see that it was not.
        if not np.isfinite(inputs).all():
            features[~np.isfinite(inputs).all(axis=1)] = np.nan
        return features

    def _decide(self, y: Array) -> Array:
        labels = np.empty(len(y), np.int32)
        for start in range(0, len(y), self._rows):
            part = slice(start, start + self._rows)
            labels[part] = _native.best_labels(self._features(y[part], np.ones(1)), self._weights)
        return labels

    def _llr(self, y: Array, n0: Array, out: Array, priors: Array | None = None) -> None:
        ratios = np.maximum(n0 / self.n0, 10 ** (-self.span_db / 10) if self.span_db else 0)
        for start in range(0, len(y), self._rows):
            part = slice(start, start + self._rows)
            ratio = ratios[part] if len(ratios) > 1 else ratios
            known = None if priors is None else priors[part]
            _native.bit_llrs(self._features(y[part], ratio), self._weights, ratio, out[part], known)

    def facts(self) -> dict[str, str]:
        widths = "-".join(map(str, self.network.widths))
        return super().facts() | {"decoder": f"dense {widths}, at n0 = {self.n0:.3g}"}

    def parts(self) -> Parts:
        tensors, config = self.network.parts("decoder")
        settings = {"n0": self.n0, "span_db": self.span_db, "for_carriers": self.for_carriers}
        return tensors | {"points": self.points}, config | settings

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "NeuralModem":
        network = Network.from_parts("decoder", tensors, config)
        return cls(tensors["points"], network, config["n0"], config["span_db"])
