"""An `OnlineDemapper` that learns beside a block's stream, and the ports that go with it."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pmt

from neuralphy.arrays import Array, Seed
from neuralphy.blocks.background import BackgroundLearner, ModelSaver
from neuralphy.files import PathLike
from neuralphy.modem import Modem
from neuralphy.stock.runtime import Block
from neuralphy.train.demappers import OnlineDemapper
from neuralphy.train.demappers.packets import known_symbols

if TYPE_CHECKING:
    from neuralphy.link import Packet, Receiver

BACKLOG = 4096
"""The most known symbols that wait for the learner. Older ones are skipped."""

_Lesson: TypeAlias = tuple[OnlineDemapper, Array, Array, Array | None]


class Adaptation:
    """Gives `block` a "save" input and a "learning" output. Call `start` and `stop` with it.

    `adopted` is called, on the learner's thread, with each modem that is better than the last.
    Given `in_link`, the modem of a packet receiver, only packets in that modem teach it.
    """

    def __init__(
        self,
        block: Block,
        modem: Modem,
        method: str,
        save_path: PathLike | None,
        force: bool,
        seed: Seed,
        adopted: Callable[[Modem], None] = lambda modem: None,
        in_link: Modem | None = None,
    ) -> None:
        self._rng, self._in_link = np.random.default_rng(seed), in_link
        self.demapper = OnlineDemapper(modem, self._rng, method, in_link is not None)
        self.saver = ModelSaver(lambda: self.demapper.learned, block.log, save_path, force)
        self._learner = BackgroundLearner(self._learn, block.log, BACKLOG)
        self._adopted = adopted
        self._report = block.publisher("learning")
        block.listen("save", lambda message: self._save())

    @classmethod
    def of_receiver(
        cls,
        block: Block,
        receiver: "Receiver",
        method: str,
        save_path: PathLike | None,
        force: bool,
        seed: Seed,
    ) -> "Adaptation":
        """One that keeps the demapper of a packet receiver up to date, from `offer_packets`."""
        adopted = functools.partial(setattr, receiver, "demapper")
        saving = save_path, force
        return cls(block, receiver.demapper, method, *saving, seed, adopted, receiver.format.modem)

    def offer_packets(self, packets: Sequence["Packet"]) -> None:
        if own := [packet for packet in packets if packet.mode.modem is self._in_link]:
            self.offer(*(values[-BACKLOG:] for values in known_symbols(own)))

    def restart(self, modem: Modem) -> None:
        """Forget all that was learned, and begin again from `modem`."""
        self.demapper = OnlineDemapper(modem, self._rng, self.demapper.method)

    def offer(self, samples: Array, labels: Array, n0: Array | None = None) -> None:
        """Hand over known symbols, without waiting. The arrays must not change afterwards."""
        if len(labels):
            self._learner.offer((self.demapper, samples, labels, n0), len(labels))

    def start(self) -> None:
        self._learner.start()

    def stop(self) -> None:
        self._learner.stop()
        self.saver.save_at_stop()

    def _save(self) -> None:
        self.saver.save()

    def _learn(self, lessons: list[_Lesson]) -> None:
        demapper = lessons[-1][0]
        _, samples, labels, n0 = zip(*(x for x in lessons if x[0] is demapper), strict=True)
        noise = None if n0[0] is None else np.concatenate(n0)
        update = demapper.learn(np.concatenate(samples), np.concatenate(labels), noise)
        if update.adopted:
            self._adopted(demapper.modem)
        if update.used or update.refused:
            figures = dataclasses.asdict(update) | {"skipped": self._learner.skipped}
            figures |= demapper.learned.quality if demapper.learned else {}
            self._report(pmt.to_pmt(figures))
