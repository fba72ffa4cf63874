"""Any of the simulated channels as a block."""

import numpy as np

from neuralphy import channels
from neuralphy.arrays import Array, Seed
from neuralphy.blocks.base import SyncBlock

_BUFFER_ITEMS = 1 << 16
_CACHED_ITEMS = 1 << 13


class channel(SyncBlock):
    """Complex samples through a `Channel`, or through its text, such as "gain(3), rapp".

    Fading and phase noise are drawn anew for each sample. There is no delay, and tags pass.
    """

    def __init__(self, stages: channels.ChannelLike, seed: Seed = 0) -> None:
        super().__init__(
            "neuralphy_channel",
            [np.complex64],
            [np.complex64],
            input_items=_BUFFER_ITEMS,
            output_items=_BUFFER_ITEMS,
        )
        self._rng = np.random.default_rng(seed)
        self.set_stages(stages)

    def set_stages(self, stages: channels.ChannelLike) -> None:
        """Change the channel. Safe while running."""
        self.stages = channels.parse(stages)

    def work(self, inputs: list[Array], outputs: list[Array]) -> int:
        stages, samples = self.stages, inputs[0]
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(samples), _CACHED_ITEMS):
                part = slice(start, start + _CACHED_ITEMS)
                outputs[0][part] = stages(samples[part], self._rng)
        return len(samples)
