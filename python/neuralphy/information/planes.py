"""Information planes: what each layer of a network holds about its input and its output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.errors import InputError, integer, positive
from neuralphy.information import exact
from neuralphy.information.renyi import DEFAULT_ALPHA
from neuralphy.information.samples import as_samples
from neuralphy.models.model import Model, Parts

PLANES = {
    "I": ("I(T;V)", "I(T;V')"),
    "II": ("I(T;V)", "I(T';V')"),
    "III": ("I(T;V)", "I(T';V)"),
}
"""The axes of each plane. V is the input, V' the output, T a hidden layer and T' its mirror."""

_PENDING_STEPS = 64
_PENDING_BYTES = 2**26


class InformationPlanes(Model):
    """The record of a training run, in bits (Liu et al., Fig. 5).

    Tensors: `steps` and `loss` (records,); `with_input` and `with_output` (records, hidden layers),
    which are I(T;V) and I(T;V'); `entropy` (records, hidden layers + 2), the input first and the
    output last. Config: `layers`, the hidden layers' names; `alpha`; `samples`, the rows a record.
    """

    kind = "planes.record"
    _TENSORS = ("steps", "loss", "entropy", "with_input", "with_output")

    def __init__(
        self,
        steps: Array,
        loss: Array,
        entropy: Array,
        with_input: Array,
        with_output: Array,
        layers: Sequence[str],
        alpha: float,
        samples: int,
    ) -> None:
        super().__init__()
        shape = (len(steps), len(layers))
        if (
            0 in shape
            or not steps.shape == loss.shape == shape[:1]
            or not with_input.shape == with_output.shape == shape
            or entropy.shape != (shape[0], shape[1] + 2)
        ):
            raise InputError("the record needs a value for every step and layer")
        self.steps, self.loss, self.entropy = steps, loss, entropy
        self.with_input, self.with_output = with_input, with_output
        self.layers = [str(layer) for layer in layers]
        self.alpha, self.samples = positive("alpha", alpha), int(samples)

    def plane(self, name: str) -> tuple[Array, Array]:
        """Plane "I", "II" or "III" as x and y, each (records, curves). See `PLANES`.

        Plane I has a curve for every hidden layer. The others pair each layer up to the middle one
        with its mirror, the layer as far from the output as it is from the input.
        """
        if name not in PLANES:
            raise InputError(f"the planes are {', '.join(PLANES)}; not {name!r}")
        if name == "I":
            return self.with_input, self.with_output
        pairs = (len(self.layers) + 1) // 2
        mirrored = (self.with_output if name == "II" else self.with_input)[:, ::-1]
        return self.with_input[:, :pairs], mirrored[:, :pairs]

    def parts(self) -> Parts:
        tensors = {name: getattr(self, name) for name in self._TENSORS}
        return tensors, {"layers": self.layers, "alpha": self.alpha, "samples": self.samples}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "InformationPlanes":
        parts: dict[str, Any] = {name: tensors[name] for name in cls._TENSORS}
        return cls(**parts, **config)

    def facts(self) -> dict[str, str]:
        last = zip(self.layers, self.with_input[-1], self.with_output[-1], strict=True)
        return {
            "records": f"{len(self.steps):,}, from step {self.steps[0]:,} to {self.steps[-1]:,}",
            "estimator": f"order {self.alpha:g} on {self.samples} samples",
            "loss": f"{self.loss[0]:.4g} at first, {self.loss[-1]:.4g} at last",
        } | {f"layer {name}": f"I(T;V) {v:.3f}, I(T;V') {w:.3f} bits" for name, v, w in last}


class PlaneLog:
    """Collects a network's activations step by step, and turns them into `InformationPlanes`.

    A step keeps the first `samples` rows of its batch. Every layer's Gram matrix is computed once
    a step and shared by all that needs it. `sigma` defaults to `kernel_width` of each layer at each
    step. `layers` may be set to the hidden layers' names.
    """

    def __init__(
        self, alpha: float = DEFAULT_ALPHA, sigma: float | None = None, samples: int = 128
    ) -> None:
        self.layers: list[str] = []
        self._alpha = positive("alpha", alpha)
        self._sigma = 0.0 if sigma is None else positive("sigma", sigma)
        self.samples = integer("samples", samples, 2, 4096)
        self._shapes: list[tuple[int, ...]] = []
        self._steps: list[int] = []
        self._losses: list[float] = []
        self._pending: list[list[Array]] = []
        self._entropies: list[Array] = []

    def add(self, activations: Sequence[ArrayLike], loss: float, step: int | None = None) -> None:
        """Record one step: the input, each hidden layer and the output, all (batch, ...).

        The values depend on the number of rows, so every step uses as many as the first had. A
        shorter batch, such as an epoch's last, is left out.
        """
        if step is None:
            step = self._steps[-1] + 1 if self._steps else 0
        if not np.isfinite(loss):
            raise InputError(f"the loss at step {step} is {loss}")
        layers = [as_samples(f"layer {i} at step {step}", a) for i, a in enumerate(activations)]
        if len(layers) < 3 or len({len(layer) for layer in layers}) > 1:
            raise InputError(
                "information planes need an input, at least one hidden layer and an output, with "
                f"equally many rows; these have {[len(layer) for layer in layers]}"
            )
        if not self._shapes:
            self.samples = min(self.samples, len(layers[0]))
            self._shapes = [layer.shape[1:] for layer in layers]
        if [layer.shape[1:] for layer in layers] != self._shapes:
            raise InputError(f"the layers at step {step} differ in size from the first step's")
        if len(layers[0]) < self.samples:
            return
        self._steps.append(step)
        self._losses.append(float(loss))
        self._pending.append([layer[: self.samples].copy() for layer in layers])
        # Many steps at once fill every core and vector lane.
        held = len(self._pending) * sum(layer.nbytes for layer in self._pending[0])
        if len(self._pending) == _PENDING_STEPS or held > _PENDING_BYTES:
            self._measure_pending()

    def finish(self) -> InformationPlanes:
        """The record so far."""
        if not self._steps:
            raise InputError("no training step was recorded")
        self._measure_pending()
        hidden = len(self._shapes) - 2
        alone, with_input, with_output = np.split(
            np.concatenate(self._entropies), [hidden + 2, 2 * hidden + 2], axis=1
        )
        return InformationPlanes(
            steps=np.array(self._steps),
            loss=np.array(self._losses),
            entropy=alone,
            with_input=alone[:, 1:-1] + alone[:, :1] - with_input,
            with_output=alone[:, 1:-1] + alone[:, -1:] - with_output,
            layers=self.layers or [str(i + 1) for i in range(hidden)],
            alpha=self._alpha,
            samples=self.samples,
        )

    def _measure_pending(self) -> None:
        if not self._pending:
            return
        variables = [np.stack(layer) for layer in zip(*self._pending, strict=True)]
        last = len(variables) - 1
        groups = [[i] for i in range(last + 1)]
        groups += [[i, end] for end in (0, last) for i in range(1, last)]
        sigmas = [self._sigma] * len(variables)
        self._entropies.append(
            exact.group_entropies(variables, sigmas, groups, self._alpha, exact.cores())
        )
        self._pending = []
