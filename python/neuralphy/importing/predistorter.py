"""The predistorter's role."""

from typing import ClassVar

import numpy as np
from scipy import fft

from neuralphy import channels
from neuralphy.arrays import Array
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import positive
from neuralphy.importing.role import Role, speeds
from neuralphy.models.imported import ImportedNetwork, pairs
from neuralphy.single_carrier.imported_predistorter import MAX_MEMORY, ImportedPredistorter

_TEST_SAMPLES = 1 << 14
_NEGLIGIBLE = 1e-5


class PredistorterRole(Role):
    """A predistorter, measured on a signal that peaks at `peak`, ahead of `amplifier` if given.

    `memory` is how many samples on either side an output depends on; by default it is measured.
    """

    free_axes: ClassVar = {"x": {0: "rows", 1: "samples"}}

    def __init__(
        self,
        memory: int | None = None,
        amplifier: channels.ChannelLike | None = None,
        peak: float = 0.9,
    ) -> None:
        self._memory, self._peak = memory, positive("peak", peak)
        self._amplifier = None if amplifier is None else channels.before_noise(amplifier)

    def example(self, rows: int, length: int, rng: np.random.Generator) -> dict[str, Array]:
        return {"x": pairs(self._signal(rows * length, rng).reshape(rows, length))}

    def model(self, network: ImportedNetwork) -> ImportedPredistorter:
        model = ImportedPredistorter(network, self._memory or 0)
        if self._memory is None:
            model.memory = min(self._reach(network), MAX_MEMORY)
        return model

    def measure(
        self, model: ImportedPredistorter, rng: np.random.Generator
    ) -> tuple[dict[str, float], list[str]]:
        x, notes = self._signal(_TEST_SAMPLES, rng), []
        sent = model.process(x)
        quality = {"largest_output": float(np.abs(sent).max())}
        if self._amplifier is not None:
            with_it, without = (_nmse_db(x, self._amplifier(each, 0)) for each in (sent, x))
            quality |= {"nmse_db": with_it, "amplifier_alone_nmse_db": without}
            if with_it > without:
                notes.append(f"It makes the amplifier {with_it - without:.1f} dB less linear.")
        if delay := _delay(x, sent):
            notes.append(f"Its output is {delay} samples late; a predistorter here has no delay.")
        if self._reach(model.network) > model.memory:
            notes.append(
                f"An output depends on samples more than {model.memory} away, so results will "
                "depend on how the signal is cut."
            )
        return quality | speeds("samples", len(x), own=lambda: model.process(x)), notes

    def _signal(self, count: int, rng: np.random.Generator) -> Array:
        """Gaussian noise in a quarter of the band, like OFDM at four samples a symbol."""
        spectrum = complex_normal(rng, (count,)) * (np.abs(fft.fftfreq(count)) <= 1 / 8)
        x = fft.ifft(spectrum)
        return (x * self._peak / np.abs(x).max()).astype(np.complex64)

    def _reach(self, network: ImportedNetwork) -> int:
        """The farthest output that a change to one sample moves."""
        centre = 2 * MAX_MEMORY
        x = self.example(4, 2 * centre + 1, np.random.default_rng(0))["x"]
        changed = x.copy()
        changed[:, centre] += self._peak / 2
        before, after = network({"x": x}, 1), network({"x": changed}, 1)
        moved = np.abs(after - before).max(axis=(0, 2)) > _NEGLIGIBLE * np.abs(before).max()
        return int(np.abs(np.flatnonzero(moved) - centre).max(initial=0))


def _delay(x: Array, y: Array) -> int:
    """The lag at which `y` is most like `x`, or 0 if it is like it at none."""
    likeness = np.abs(fft.ifft(fft.fft(y) * fft.fft(x).conj()))
    if likeness.max() <= 0.9 * np.linalg.norm(x) * np.linalg.norm(y):
        return 0
    return int((likeness.argmax() + len(x) // 2) % len(x) - len(x) // 2)


def _nmse_db(x: Array, y: Array) -> float:
    """What is left of `y` after the best gain and whole delay of `x`, over that linear part."""
    inner = slice(MAX_MEMORY, -MAX_MEMORY)
    x, y = np.roll(x, _delay(x, y))[inner].astype(complex), y[inner]
    linear = x * np.vdot(x, y) / np.vdot(x, x)
    error, power = (np.sum(np.abs(each) ** 2) + 1e-30 for each in (y - linear, linear))
    return float(10 * np.log10(error / power))
