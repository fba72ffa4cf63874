"""Every workaround for GNU Radio's runtime: what makes a Python block safe and fast."""

import ctypes
import inspect
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.stock.outbox import Outbox

WORK_DONE = -1  # Returning gr.WORK_DONE itself raises a TypeError.
WORK_CALLED_PRODUCE = -2

_TICK_SECONDS = 0.1

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_memory_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_WRITABLE = 0x200

# Blocks whose flowgraph is unknown, because they were connected inside a hierarchical block.
_kept_for_ever: set[object] = set()


class Block(gr.basic_block):
    """A general block. A subclass defines `general_work`, and `forecast` if 1 item will not do.

    An exception in `general_work` is logged, kept in `error`, and ends the flowgraph. Returning 0
    without consuming makes the scheduler spin, so ask for what is needed in `forecast`.

    `input_items` and `output_items` are the least that the buffers on each side should hold. A
    call into Python costs microseconds, so a fast block wants tens of thousands. A subclass that
    overrides `start` or `stop` calls ours too, and declares a rate change with `declare_rate`.

    `unlock`, like a second `start` of the flowgraph, calls `stop` and `start`, empties the buffers
    and counts items from 0 again. So the input may then begin in the middle of a packet. Each start
    empties the block's outboxes, calls `begin_stream`, and is counted in `starts`.
    """

    def __init__(
        self,
        name: str,
        in_sig: Sequence[Any] | None = None,
        out_sig: Sequence[Any] | None = None,
        *,
        input_items: int = 0,
        output_items: int = 0,
    ) -> None:
        super().__init__(name, in_sig, out_sig)
        self.error: Exception | None = None
        self.log = gr.logger(name)
        self.starts = 0
        self.outboxes: list[Outbox] = []
        self._input_items, self._output_items = input_items, output_items
        self._rate = (1, 1)
        self._running = False
        self._apply_rate()
        if output_items:
            # The form that sets every port at once prints a line each time.
            for port, _ in enumerate(self.out_sig()):
                self.set_min_output_buffer(port, output_items)

    def declare_rate(self, outputs: int, inputs: int) -> None:
        """The ratio by which the scheduler moves tags."""
        self._rate = (outputs, inputs)
        self._apply_rate()

    def listen(self, port: str, handler: Callable[[Any], None]) -> None:
        """Add a message input. A message that `handler` raises on is logged and dropped."""

        symbol, take_next = pmt.intern(port), self.gateway.delete_head_nowait

        def guarded(message: Any) -> None:
            # The scheduler would wait for the interpreter anew for each message. A busy Python
            # sender would then outrun it, and the scheduler's queue has no bound.
            while message is not None:
                try:
                    handler(message)
                except Exception as error:
                    self.log.error(f"dropped a message on port {port!r}: {_describe(error)}")
                message = take_next(symbol)

        # The scheduler looks a handler up on the block by its name.
        guarded.__name__ = f"_message_on_{port}"
        setattr(self, guarded.__name__, guarded)
        self.message_port_register_in(symbol)
        self.set_msg_handler(symbol, guarded)

    def publisher(self, port: str) -> Callable[[Any], None]:
        """Add a message output, and return the function that sends on it."""
        symbol = pmt.intern(port)
        self.message_port_register_out(symbol)
        publish = self.gateway.message_port_pub
        return lambda message: publish(symbol, message)

    def has_listener(self, port: str) -> bool:
        """Whether anything is connected to a message output. Valid from `start` on."""
        return not pmt.is_null(self.gateway.message_subscribers(pmt.intern(port)))

    def begin_stream(self) -> None:
        """Forget any place in the stream, since what comes next does not follow what came last."""

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def start(self) -> bool:
        self._running = True
        self._apply_rate()
        self.starts += 1
        for outbox in self.outboxes:
            outbox.clear()
        self.begin_stream()
        return True

    def stop(self) -> bool:
        self._running = False
        self._apply_rate()
        # The scheduler records each buffer's size as its maximum. At the next start a maximum
        # would hide our minimum, and the buffer would shrink to the default.
        for port in range(self.gateway.detail().noutputs() if self.starts else 0):
            if 0 < self._output_items <= self.max_output_buffer(port):
                self.set_max_output_buffer(port, -1)
        return True

    def _apply_rate(self) -> None:
        # The input buffer belongs to the block upstream. The scheduler makes it twice our
        # decimation, which it reads before `start`; so until then we claim a large one.
        claim = self._input_items and not self._running
        self.set_relative_rate(*((1, max(1, self._input_items // 2)) if claim else self._rate))

    def to_basic_block(self) -> Any:
        _keep_alive(self)
        return super().to_basic_block()

    def handle_general_work(
        self, noutput_items: int, ninput_items: list[int], inputs: list[Any], outputs: list[Any]
    ) -> int:
        # Replaces the gateway's version, which defines a new class for every buffer of every call.
        try:
            in_types = self.in_sig().port_types(len(inputs))
            out_types = self.out_sig().port_types(len(outputs))
            return self.general_work(
                list(map(view, inputs, in_types, ninput_items)),
                list(map(view, outputs, out_types, [noutput_items] * len(outputs))),
            )
        except Exception as error:
            self.error = error
            self.log.error(f"stopping: {_describe(error)}")
            return WORK_DONE


class SyncBlock(Block):
    """A block whose ports all move together. A subclass defines `work`."""

    def work(self, inputs: list[Array], outputs: list[Array]) -> int:
        """Handle arrays of equal length, and return how many items were handled."""
        raise NotImplementedError

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        count = min(map(len, inputs + outputs))
        done = self.work([items[:count] for items in inputs], [items[:count] for items in outputs])
        if done > 0:
            self.consume_each(done)
        return done


class HierBlock(gr.hier_block2):
    """A hierarchical block that lives as long as its flowgraph, and so may hold our blocks."""

    def to_basic_block(self) -> Any:
        _keep_alive(self)
        return self._impl.to_basic_block()


def _keep_alive(block: object) -> None:
    """Make the flowgraph that is connecting `block` hold it.

    C++ holds a Python block by a bare pointer, and crashes if Python has collected it. `connect`
    does not tell a block who is calling, so the flowgraph is found on the stack.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__") == gr.hier_block2.__module__:
            owner = frame.f_locals.get("self")
            if owner is block:
                return
            if isinstance(owner, gr.top_block | HierBlock):
                owner.__dict__.setdefault("_neuralphy_blocks", set()).add(block)
                return
            if owner is not None:
                break
    _kept_for_ever.add(block)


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


def view(capsule: Any, dtype: "np.dtype[Any]", count: int) -> Array:
    """The memory that C++ points to, which is valid only while its owner is."""
    memory = _memory_at(_capsule_pointer(capsule, None), count * dtype.itemsize, _WRITABLE)
    return np.ndarray(count, dtype, memory)


def _describe(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    return "".join(traceback.format_exception(error))
