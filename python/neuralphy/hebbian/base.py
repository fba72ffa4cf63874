"""What the Hebbian networks share: batching, freezing, reporting and saving."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError, finite, integer, positive
from neuralphy.hebbian import infomax
from neuralphy.hebbian.covariance import Batch, RunningCovariance
from neuralphy.models import Model, Parts

H = TypeVar("H", bound="HebbianNetwork")

MAX_INPUTS = 1024
MEMORY = 32_768
_LARGEST_BATCH = 16_384


class HebbianNetwork(Model):
    """A linear network, y = x @ weights.T, that learns from its own zero-mean input.

    The weights change once a batch. Batches are counted along the stream, so the weights do not
    depend on how the stream is cut into calls. Samples that are all zero, NaN or infinite are
    passed through the weights, and are not learned from.

    memory: the samples over which the input's covariance is averaged. Less follows a drift more
        closely; more is more accurate.
    rate: None moves toward the rule's fixed point for that covariance, at any input gain.
        A number is the paper's η for one sample: its rule is then summed over each batch.
    batch: the samples between updates. By default a quarter of `memory`, 16,384 at most,
        and fewer at the start; with a `rate` it is 1, which is the paper's rule exactly.

    Saved tensors are `covariance` (n_in, n_in) and the subclass's weights, each with a last axis
    of (real,) or (real, imaginary). The config is the constructor's arguments and `weight`, the
    number of samples behind the covariance.
    """

    _synapses: ClassVar[tuple[str, ...]]
    """The attributes that the rule changes."""

    def __init__(
        self, n_in: int, n_out: int, memory: int, rate: float | None, batch: int | None
    ) -> None:
        super().__init__()
        self.n_in = integer("the number of inputs", n_in, 1, MAX_INPUTS)
        self.n_out = integer("the number of outputs", n_out, 1, self.n_in)
        self.memory = integer("memory", memory, 8, 2**53)
        self.rate = None if rate is None else positive("rate", rate)
        if batch is None:
            batch = 1 if self.rate else min(_LARGEST_BATCH, self.memory // 4)
        self.batch = integer("batch", batch, 1, 65_536)
        self.frozen = False
        """While true, the weights stay as they are. The input is still measured."""
        self._input = RunningCovariance(self.n_in, self.memory, self.n_out < self.n_in)
        self._waiting = Batch(self.batch, self.n_in)
        self._is_complex = False
        self._silence = 1e-280

    @property
    @abstractmethod
    def weights(self) -> Array:
        """(n_out, n_in); complex once the network has learned from complex input."""

    @property
    def covariance(self) -> Array:
        """(n_in, n_in): the running E[x xᴴ] of the input."""
        return self._input.value

    def process(self, x: Array) -> Array:
        """Learn from x (samples, n_in), real or complex, and return x @ weights.T.

        All of y comes from the weights as they stand afterwards. Single precision stays single.
        """
        x = self._checked(x)
        for _ in self._learning(x):
            pass
        return self._through(x)

    def stream(self, x: Array, out: Array | None = None) -> Array:
        """As `process`, but each sample meets the weights as they stood when it arrived.

        So y does not depend on how the stream is cut into calls. With `out`, it is written there.
        """
        x = self._checked(x)
        y = np.empty((len(x), self.n_out), self._output_type(x)) if out is None else out
        for rows in self._learning(x):
            self._through(x[rows], y[rows])
        return y

    def information(
        self, input_noise: float | None = None, output_noise: float | None = None
    ) -> infomax.Information:
        """The bits a sample that the weights pass of the recent input, and the Infomax optimum.

        The arguments are noise powers on each input and each output. By default a subspace stage
        takes the input's weakest component as the input noise, and a decorrelating stage takes
        β/100 as the output noise; the other noise is zero.
        """
        if not self.covariance.any():
            return infomax.Information(0.0, 0.0)
        usual_input, usual_output = self._usual_noise()
        noises = (
            finite("input_noise", usual_input if input_noise is None else input_noise),
            finite("output_noise", usual_output if output_noise is None else output_noise),
        )
        if min(noises) < 0 or max(noises) == 0:
            raise InputError("the noise powers must not be negative, and one must be above zero")
        return infomax.information(self.weights, self.covariance, *noises)

    def resumed_from(self: H, saved: "HebbianNetwork") -> H:
        """A network with our settings, and what `saved` has learned."""
        if (saved.kind, saved.n_in, saved.n_out) != (self.kind, self.n_in, self.n_out):
            raise InputError(
                f"{saved.name} is a {saved.kind} with {saved.n_in} inputs and {saved.n_out} "
                f"outputs, but a {self.kind} with {self.n_in} and {self.n_out} is needed"
            )
        tensors, config = saved.parts()
        network = self.from_parts(tensors, self.parts()[1] | {"weight": config["weight"]})
        network.frozen = self.frozen
        return network

    def facts(self) -> dict[str, str]:
        passed, optimum = self.information()
        return {
            "size": f"{self.n_in} inputs, {self.n_out} outputs",
            "signals": "complex" if np.iscomplexobj(self.covariance) else "real",
            "information": f"{passed:.3f} bits a sample; the Infomax optimum is {optimum:.3f}",
        }

    def parts(self) -> Parts:
        arrays = {name: getattr(self, name) for name in ("covariance", *self._synapses)}
        tensors = {name: a[..., None].copy().view(np.float64) for name, a in arrays.items()}
        common = {"memory": self.memory, "rate": self.rate, "batch": self.batch}
        return tensors, {**self._arguments(), **common, "weight": self._input.weight}

    @classmethod
    def from_parts(cls: type[H], tensors: dict[str, Array], config: dict[str, Any]) -> H:
        network = cls(**{key: value for key, value in config.items() if key != "weight"})
        for name in cls._synapses:
            setattr(network, name, _restored(name, tensors[name], getattr(network, name)))
        network._input.value = _restored("covariance", tensors["covariance"], network.covariance)
        network._input.weight = integer("weight", config["weight"], 0, 2**53)
        powers = np.linalg.eigvalsh(network.covariance)
        if network._input.weight and not 0 < powers[-1] > -1e3 * powers[0]:
            raise InputError("the covariance of the samples that it learned is zero or negative")
        network._is_complex = np.iscomplexobj(network.weights)
        return network

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments that are particular to the subclass."""

    @abstractmethod
    def _usual_noise(self) -> tuple[float, float]:
        """The default input and output noise of `information`."""

    @abstractmethod
    def _leap(self, covariance: Array) -> None:
        """Update the synapses with no learning rate."""

    @abstractmethod
    def _step(self, covariance: Array, rate: float) -> None:
        """Update the synapses by the paper's rule."""

    def _checked(self, x: Array) -> Array:
        x = np.asarray(x)
        if not np.can_cast(x.dtype, complex) or x.ndim != 2 or x.shape[1] != self.n_in:
            raise InputError(
                f"x must be numbers of shape (samples, {self.n_in}), not {x.dtype} {x.shape}"
            )
        return x

    def _output_type(self, x: Array) -> "np.dtype[Any]":
        return np.result_type(x, np.complex64 if self._is_complex else np.float32)

    def _through(self, x: Array, out: Array | None = None) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            return np.matmul(x, self.weights.T.astype(self._output_type(x)), out=out)

    def _learning(self, x: Array) -> Iterator[slice]:
        """Learns from `x`, and yields each stretch of one batch just before it is learned."""
        self._is_complex |= np.iscomplexobj(x)
        start = 0
        while start < len(x):
            size = self._batch_size()
            rows = slice(start, start + size - self._waiting.filled)
            yield rows
            self._waiting.add(x[rows])
            if self._waiting.filled == size:
                self._learn(*self._waiting.take_covariance(self._silence))
            start = rows.stop

    def _batch_size(self) -> int:
        # Short batches at first, so that a short stream is learned too.
        return self.batch if self.rate else min(self.batch, max(16, self._input.weight // 2))

    def _learn(self, covariance: Array, count: int) -> None:
        if not count:
            return
        self._input.add(covariance, count)
        if self.frozen:
            return
        if self.rate is None:
            self._leap(self.covariance)
            return
        before = {name: getattr(self, name) for name in self._synapses}
        self._step(covariance, self.rate * count)
        if not all(abs(getattr(self, name)).max() < 1e6 for name in self._synapses):
            vars(self).update(before)
            raise InputError(
                f"the weights diverge: the rate {self.rate:g} is too high for this input's power; "
                "lower it, or leave it out"
            )


def _restored(name: str, tensor: Array, like: Array) -> Array:
    if tensor.shape not in ((*like.shape, 1), (*like.shape, 2)):
        raise InputError(f"{name} has the shape {tensor.shape}, which does not fit {like.shape}")
    return tensor.astype(np.float64).view(complex if tensor.shape[-1] == 2 else float)[..., 0]
