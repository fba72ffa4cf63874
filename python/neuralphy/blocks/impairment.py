"""Any of the simulated channels as a block."""

import numpy as np
from gnuradio import gr

from neuralphy import channels
from neuralphy.arrays import Array, Seed
from neuralphy.blas import one_thread
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block

_BUFFER_ITEMS = 1 << 16
_CACHED_ITEMS = 1 << 13


class channel(Block):
    """Complex samples through a `Channel`, or through its text, such as "multipath, awgn(0.01)".

    `doppler`, in cycles a sample, replaces that of every fading stage. Tags pass; they follow a
    clock error, but not the delay of a filter.
    """

    def __init__(
        self, stages: channels.ChannelLike, seed: Seed = 0, doppler: float | None = None
    ) -> None:
        super().__init__(
            "neuralphy_channel",
            [np.complex64],
            [np.complex64],
            input_items=_BUFFER_ITEMS,
            output_items=_BUFFER_ITEMS,
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._stream = channels.Chain().stream(seed)
        self._outbox = Outbox(self)
        self._use(stages, doppler)

    def set_stages(self, stages: channels.ChannelLike) -> None:
        """Change the channel. Safe while running: fades and phases go on from where they are."""
        self._use(stages, self.doppler)

    def set_doppler(self, doppler: float | None) -> None:
        """Change the speed of the fading. Safe while running."""
        self._use(self.stages, doppler)

    def _use(self, stages: channels.ChannelLike, doppler: float | None) -> None:
        chain = channels.with_doppler(stages, doppler)
        chain(np.zeros(1), seed=0)  # What cannot run fails here, and not in the flowgraph.
        self.stages, self.doppler, self._stream.channel = channels.parse(stages), doppler, chain

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outbox.size else 1]

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            samples = inputs[0][: len(outputs[0])]
            with np.errstate(invalid="ignore", over="ignore"), one_thread():
                for start in range(0, len(samples), _CACHED_ITEMS):
                    # A chain with no stage returns its input, which the scheduler will overwrite.
                    part = samples[start : start + _CACHED_ITEMS].copy()
                    self._outbox.add(self._stream.process(part))
            read, written = self.nitems_read(0), self.nitems_written(0)
            for tag in self.get_tags_in_range(0, read, read + len(samples)):
                tag.offset = written + (tag.offset - read) * self._outbox.size // len(samples)
                self.add_item_tag(0, tag)
            self.consume(0, len(samples))
        return self._outbox.drain(outputs[0])
