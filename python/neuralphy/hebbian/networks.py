"""The three networks of Plumbley, "Communications and Neural Networks: Theory and Practice"."""

from typing import Any, ClassVar

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.errors import one_of, positive
from neuralphy.hebbian import rules
from neuralphy.hebbian.base import MEMORY, HebbianNetwork

RULES = ("subspace", "ordered")
_FIRST_LATERAL = 0.1  # V = 0 is a resting point of eq. 9, so the rule cannot start there.
_OUTPUT_SNR = 100
_SILENCE = 1e-9


class PrincipalSubspace(HebbianNetwork):
    """Passes the `n_out` strongest directions of `n_in` inputs (eq. 5): ΔW = η (y xᴴ - K W).

    The "subspace" rule, K = y yᴴ, finds some orthonormal basis of them. The "ordered" rule, the
    lower triangle of that, finds the principal components, strongest first. With one output both
    are Oja's neuron. `y @ weights.conj()` is the part of x that was kept.

    The weights are `forward` (n_out, n_in). See `HebbianNetwork` for the other arguments.

    >>> rng = np.random.default_rng(0)
    >>> network = PrincipalSubspace(3, 1)
    >>> y = network.process(rng.normal(size=(50_000, 3)) * [1, 5, 1])
    >>> abs(network.weights).round(1)
    array([[0., 1., 0.]])
    """

    kind = "hebbian.subspace"
    _synapses: ClassVar[tuple[str, ...]] = ("forward",)

    def __init__(
        self,
        n_in: int,
        n_out: int,
        rule: str = "subspace",
        *,
        memory: int = MEMORY,
        rate: float | None = None,
        batch: int | None = None,
        seed: Seed = 0,
    ) -> None:
        super().__init__(n_in, n_out, memory, rate, batch)
        self.rule = one_of("the rule", rule, RULES)
        start = np.random.default_rng(seed).normal(size=(self.n_out, self.n_in))
        self.forward = rules.orthonormal(start, ordered=False)

    @property
    def weights(self) -> Array:
        return self.forward

    def _arguments(self) -> dict[str, Any]:
        return {"n_in": self.n_in, "n_out": self.n_out, "rule": self.rule}

    def _usual_noise(self) -> tuple[float, float]:
        powers = np.linalg.eigvalsh(self.covariance)
        return max(powers[0], 1e-12 * powers[-1]), 0.0

    def _leap(self, covariance: Array) -> None:
        self.forward = rules.subspace_leap(self.forward, covariance, self.rule == "ordered")

    def _step(self, covariance: Array, rate: float) -> None:
        self.forward = rules.subspace_step(self.forward, covariance, rate, self.rule == "ordered")


class Decorrelator(HebbianNetwork):
    """Makes `n` signals uncorrelated, each of power `beta`, by inhibition (eq. 6 to 9).

    y = (I + V Vᴴ)⁻¹ x, and ΔV = η (y yᴴ - βI) V. It only ever reduces power: a component that is
    below `beta` passes unchanged. Input more than 90 dB below `beta` counts as silence.

    The weights are `lateral`, V (n, n). See `HebbianNetwork` for the other arguments.

    >>> x = np.random.default_rng(0).normal(size=(100_000, 2)) @ [[9, 3], [0, 2]]
    >>> y = Decorrelator(2).process(x)
    >>> abs(np.cov(y[50_000:].T)).round(1)
    array([[1., 0.],
           [0., 1.]])
    """

    kind = "hebbian.decorrelator"
    _synapses = ("lateral",)

    def __init__(
        self,
        n: int,
        beta: float = 1.0,
        *,
        memory: int = MEMORY,
        rate: float | None = None,
        batch: int | None = None,
    ) -> None:
        super().__init__(n, n, memory, rate, batch)
        self.beta = positive("beta", beta)
        self._silence = _SILENCE * self.beta
        self.lateral: Array = _FIRST_LATERAL * np.eye(self.n_in)

    @property
    def weights(self) -> Array:
        return rules.inhibition(self.lateral)

    def _arguments(self) -> dict[str, Any]:
        return {"n": self.n_in, "beta": self.beta}

    def _usual_noise(self) -> tuple[float, float]:
        return 0.0, self.beta / _OUTPUT_SNR

    def _leap(self, covariance: Array) -> None:
        self.lateral = rules.lateral_leap(covariance, self.beta)

    def _step(self, covariance: Array, rate: float) -> None:
        self.lateral = rules.lateral_step(self.lateral, covariance, rate, self.beta)


class WhitenedSubspace(PrincipalSubspace):
    """A `PrincipalSubspace` that feeds a `Decorrelator`: y = (I + V Vᴴ)⁻¹ W x.

    The first stage keeps what stands above the input's noise, and the second guards it against
    noise at the output. The weights are `forward` (n_out, n_in) and `lateral` (n_out, n_out).
    """

    kind = "hebbian.whitened"
    _synapses = ("forward", "lateral")

    def __init__(
        self,
        n_in: int,
        n_out: int,
        beta: float = 1.0,
        rule: str = "subspace",
        *,
        memory: int = MEMORY,
        rate: float | None = None,
        batch: int | None = None,
        seed: Seed = 0,
    ) -> None:
        super().__init__(n_in, n_out, rule, memory=memory, rate=rate, batch=batch, seed=seed)
        self.beta = positive("beta", beta)
        self._silence = _SILENCE * self.beta
        self.lateral: Array = _FIRST_LATERAL * np.eye(self.n_out)

    @property
    def weights(self) -> Array:
        return rules.inhibition(self.lateral) @ self.forward

    def _arguments(self) -> dict[str, Any]:
        return {**super()._arguments(), "beta": self.beta}

    def _usual_noise(self) -> tuple[float, float]:
        return super()._usual_noise()[0], self.beta / _OUTPUT_SNR

    def _leap(self, covariance: Array) -> None:
        super()._leap(covariance)
        self.lateral = rules.lateral_leap(rules.through(self.forward, covariance), self.beta)

    def _step(self, covariance: Array, rate: float) -> None:
        kept = rules.through(self.forward, covariance)
        super()._step(covariance, rate)
        self.lateral = rules.lateral_step(self.lateral, kept, rate, self.beta)
