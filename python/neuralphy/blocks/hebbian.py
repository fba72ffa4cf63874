"""The Hebbian networks as blocks."""

from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blocks.background import ModelSaver
from neuralphy.blocks.messages import model_from_message, value_of
from neuralphy.errors import InputError, one_of
from neuralphy.files import PathLike
from neuralphy.hebbian import (
    Decorrelator,
    HebbianNetwork,
    Information,
    PrincipalSubspace,
    WhitenedSubspace,
)
from neuralphy.hebbian.base import MEMORY
from neuralphy.models import ModelLike, resolve
from neuralphy.stock.runtime import SyncBlock

_TYPES = {"complex": np.complex64, "float": np.float32}
_BUFFER_NUMBERS = 1 << 19


class HebbianBlock(SyncBlock):
    """Runs `network` on one port of vectors, or if not `vector` on one port a channel.

    `weights` is a saved network to start from. The weights are written to `save_path` when the
    flowgraph stops, and on a "save" message. The "freeze" and "weights" ports do as the setters.
    """

    def __init__(
        self,
        network: HebbianNetwork,
        *,
        type: str = "complex",
        vector: bool = True,
        weights: ModelLike | None = None,
        frozen: bool = False,
        save_path: PathLike | None = None,
        force: bool = False,
    ) -> None:
        item = _TYPES[one_of("the type", type, _TYPES)]
        sides = [[(item, (n,))] if vector else [item] * n for n in (network.n_in, network.n_out)]
        items = _BUFFER_NUMBERS // max(network.n_in, 8)
        super().__init__(self.__class__.__name__, *sides, input_items=items, output_items=items)
        self.network = network
        self._real, self._vector = type == "float", vector
        self._saver = ModelSaver(self._learned, self.log, save_path, force)
        self.set_frozen(frozen)
        self.set_weights(weights)
        if not vector:
            self.set_tag_propagation_policy(gr.TPP_DONT)
        self.listen("freeze", self._on_freeze)
        self.listen("weights", lambda m: self.set_weights(model_from_message(m, "hebbian")))
        self.listen("save", self._on_save)

    def set_frozen(self, frozen: bool) -> None:
        self.network.frozen = bool(frozen)

    def set_weights(self, weights: ModelLike | None) -> None:
        """Go on from a saved network of the same kind and size. Our own settings stay."""
        if not weights:
            return
        saved = resolve(weights, "hebbian")
        if self._real and np.iscomplexobj(saved.covariance):
            raise InputError(f"{saved.name} has complex weights, but this block's type is float")
        self.network = self.network.resumed_from(saved)

    def weights(self) -> Array:
        return self.network.weights

    def information(self) -> Information:
        """The bits a sample that the weights pass, and the Infomax optimum."""
        return self.network.information()

    def work(self, inputs: list[Array], outputs: list[Array]) -> int:
        count = len(inputs[0])
        if self._vector:
            self.network.stream(inputs[0].reshape(count, -1), outputs[0].reshape(count, -1))
            return count
        y = self.network.stream(np.stack(inputs).T)
        for output, column in zip(outputs, y.T, strict=True):
            output[:] = column
        self._pass_tags(count)
        return count

    def stop(self) -> bool:
        self._saver.save_at_stop()
        return super().stop()

    def _pass_tags(self, count: int) -> None:
        # A radio puts the same tag on every channel; the scheduler would repeat it on each output.
        tags = {
            (tag.offset, str(tag.key), pmt.serialize_str(tag.value)): tag
            for port in range(self.network.n_in)
            for tag in self.get_tags_in_window(port, 0, count)
        }
        for port in range(self.network.n_out):
            for tag in tags.values():
                self.add_item_tag(port, tag)

    def _on_freeze(self, message: Any) -> None:
        value = pmt.to_python(value_of(message))
        if not isinstance(value, int | float):
            raise InputError(f"expected true or false, not {value!r}")
        self.set_frozen(bool(value))

    def _on_save(self, message: Any) -> None:
        self._saver.save()

    def _learned(self) -> HebbianNetwork | None:
        return self.network if self.network.covariance.any() else None


class principal_subspace(HebbianBlock):
    """`n_in` channels to their `n_out` strongest directions. See `HebbianBlock` for the options."""

    def __init__(
        self, n_in: int, n_out: int, rule: str = "subspace", memory: int = MEMORY, **options: Any
    ) -> None:
        super().__init__(PrincipalSubspace(n_in, n_out, rule, memory=memory), **options)


class decorrelator(HebbianBlock):
    """`n` channels to uncorrelated ones of power `beta`. See `HebbianBlock` for the options."""

    def __init__(self, n: int, beta: float = 1.0, memory: int = MEMORY, **options: Any) -> None:
        super().__init__(Decorrelator(n, beta, memory=memory), **options)


class whitened_subspace(HebbianBlock):
    """`principal_subspace` and then `decorrelator`. See `HebbianBlock` for the options."""

    def __init__(
        self,
        n_in: int,
        n_out: int,
        beta: float = 1.0,
        rule: str = "subspace",
        memory: int = MEMORY,
        **options: Any,
    ) -> None:
        super().__init__(WhitenedSubspace(n_in, n_out, beta, rule, memory=memory), **options)
