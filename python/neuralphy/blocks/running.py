"""Running a flowgraph from a command."""

import threading
from collections.abc import Callable, Iterable

from gnuradio import gr

from neuralphy.blocks.base import Block

_TICK_SECONDS = 0.1


def run_to_end(flowgraph: gr.top_block, blocks: Iterable[Block], tick: Callable[[], None]) -> None:
    """Run until the flowgraph ends, calling `tick` now and then; raise the first error of `blocks`.

    `top_block.run` swallows Ctrl-C, which would pass a half-done job off as finished.
    """
    blocks = list(blocks)
    ended = threading.Event()

    def wait() -> None:
        gr.top_block_wait_unlocked(flowgraph._impl)
        ended.set()

    flowgraph.start()
    threading.Thread(target=wait, daemon=True).start()
    try:
        while not ended.wait(_TICK_SECONDS) and not any(block.error for block in blocks):
            tick()
    finally:
        flowgraph.stop()
        # A block may be stuck reading a silent pipe, which must not hold up Ctrl-C.
        ended.wait(2.0)
    for block in blocks:
        if block.error:
            raise block.error
