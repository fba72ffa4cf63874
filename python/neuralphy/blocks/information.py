"""Entropy and mutual information of running streams."""

import threading
from collections import deque

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blocks.background import BackgroundLearner
from neuralphy.errors import integer, one_of
from neuralphy.information.renyi import DEFAULT_ALPHA
from neuralphy.information.windows import Window, WindowMeter
from neuralphy.stock.runtime import Block

_TYPES = {"complex": np.complex64, "float": np.float32, "byte": np.uint8}
_QUANTITIES = ("entropy", "conditional_entropy", "mutual_information")
_BUFFER_BYTES = 2**20
_MAX_VLEN = 8192
_MAX_UNSENT = 1024


class information_probe(Block):
    """Reports S(x) and, with two inputs, S(x | y) and I(x; y), in bits over `window` items.

    x and y are vectors of `vlen_x` and `vlen_y` numbers of `item_type`. Each measured window gives
    a dictionary on the port "report", which `latest` holds too, and with `stream` one float on each
    output. Measuring takes at most a quarter of a core, on its own thread, and the inputs never
    wait for it: windows that it has no time for are counted in `skipped`. Up to 1,024 values wait
    for room in the outputs; older ones are then dropped, and counted in `overflowed`.
    """

    def __init__(
        self,
        inputs: int = 2,
        item_type: str = "complex",
        vlen_x: int = 1,
        vlen_y: int = 1,
        window: int = 128,
        alpha: float = DEFAULT_ALPHA,
        sigma: float | None = None,
        stream: bool = True,
    ) -> None:
        dtype = _TYPES[one_of("item_type", item_type, _TYPES)]
        vlens = [integer("vlen_x", vlen_x, 1, _MAX_VLEN), integer("vlen_y", vlen_y, 1, _MAX_VLEN)]
        vlens = vlens[: integer("inputs", inputs, 1, 2)]
        self._meter = WindowMeter(window, alpha, sigma)
        self._outputs = _QUANTITIES[: 2 * len(vlens) - 1] if stream else ()
        super().__init__(
            "information_probe",
            [(dtype, (vlen,)) for vlen in vlens],
            [np.float32] * len(self._outputs),
            input_items=_BUFFER_BYTES // (max(vlens) * np.dtype(dtype).itemsize),
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.measured = self.overflowed = 0
        self.latest: dict[str, float] = {}
        self._publish = self.publisher("report")
        self._worker = BackgroundLearner(self._measure, self.log, self._meter.burst, share=0.25)
        self._offered = self._finished = 0
        self._unsent: deque[dict[str, float]] = deque(maxlen=_MAX_UNSENT)
        self._ready = threading.Event()

    @property
    def skipped(self) -> int:
        """The whole windows so far that will not be measured."""
        return self._meter.skipped + self._worker.skipped

    def start(self) -> bool:
        self._worker.start()
        return super().start()

    def stop(self) -> bool:
        self._worker.stop()
        return super().stop()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        # Asking for nothing keeps the block alive at a stream's end, until its last value is out.
        owed = self._offered > self._finished + self._worker.skipped or self._unsent
        return [0 if owed and self._outputs else 1] * ninputs

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        count = min(map(len, inputs))
        if count:
            for window in self._meter.cut([items[:count] for items in inputs]):
                self._offered += 1
                self._worker.offer(window)
            self.consume_each(count)
        elif not self._unsent:
            self._ready.wait(0.001)
            self._ready.clear()
        sent = min(len(self._unsent), len(outputs[0])) if outputs else 0
        for index in range(sent):
            report = self._unsent.popleft()
            for output, name in zip(outputs, self._outputs, strict=True):
                output[index] = report[name]
        return sent

    def _measure(self, windows: list[Window]) -> None:
        try:
            for window, values in zip(windows, self._meter.measure(windows), strict=True):
                self.measured += 1
                counts = {"measured": self.measured, "skipped": self.skipped}
                self.latest = values | {"offset": window.offset} | counts
                if self._outputs:
                    self.overflowed += len(self._unsent) == _MAX_UNSENT
                    self._unsent.append(values)
                self._publish(pmt.to_pmt(self.latest))
        finally:
            self._finished += len(windows)
            self._ready.set()
