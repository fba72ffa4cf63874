"""Admission control as message blocks: a controller, the queue that it guards, and callers."""

import math
from collections.abc import Sequence
from typing import Any

import pmt

from neuralphy.admission import CELL_BYTES, Controller, Link, Source
from neuralphy.admission.callers import Callers
from neuralphy.admission.gate import Gate
from neuralphy.admission.queue import PacketQueue, Report
from neuralphy.admission.simulation import checked_requests
from neuralphy.blocks.background import ModelSaver
from neuralphy.blocks.messages import byte_vector
from neuralphy.errors import InputError, integer
from neuralphy.files import PathLike
from neuralphy.models import ModelLike, resolve
from neuralphy.stock.runtime import Block

_MAX_BYTES = 1 << 24


class admission_controller(Block):
    """Decides on requests, passes the PDUs of admitted connections, and learns from reports.

    "requests" takes {connection, class}, and {connection, release: true} when it ends; "decisions"
    gives the request back with `admitted` added. A PDU names its `connection` in its metadata.
    `model` is a controller to start from, trained for the same capacity, peaks and targets.
    """

    def __init__(
        self,
        capacity: float,
        peaks: Sequence[float],
        target_loss: float = 1e-3,
        target_delay: float | None = None,
        model: ModelLike | None = None,
        save_path: PathLike | None = None,
        force: bool = False,
    ) -> None:
        super().__init__("admission_controller")
        controller = Controller(capacity, peaks, target_loss, target_delay=target_delay or None)
        if model:
            controller = controller.resumed_from(resolve(model, "admission"))
        self.gate = Gate(controller)
        self.strays = 0
        """The PDUs that were dropped because their connection is not admitted."""
        self._saver = ModelSaver(lambda: controller, self.log, save_path, force)
        self._decide, self._pass = self.publisher("decisions"), self.publisher("pdus")
        self.listen("requests", self._on_request)
        self.listen("pdus", self._on_pdu)
        self.listen("reports", self._on_report)

    def connections(self) -> int:
        return int(self.gate.counts.sum())

    def stop(self) -> bool:
        self._saver.save_at_stop()
        return super().stop()

    def _on_request(self, message: Any) -> None:
        request = _metadata(message)
        connection = str(_field(request, "connection"))
        if pmt.to_python(pmt.dict_ref(request, pmt.intern("release"), pmt.PMT_F)):
            self.gate.release(connection)
            return
        admitted = False
        try:
            admitted = self.gate.request(connection, _field(request, "class"))
        finally:  # A caller whose request is wrong must not wait for ever.
            self._decide(pmt.dict_add(request, pmt.intern("admitted"), pmt.from_bool(admitted)))

    def _on_pdu(self, pdu: Any) -> None:
        if self.gate.passes(str(_field(_metadata(pdu), "connection"))):
            self._pass(pdu)
        else:
            self.strays += 1

    def _on_report(self, message: Any) -> None:
        report = _metadata(message)
        self.gate.observe(Report(*(_field(report, name) for name in Report._fields)))


class pdu_queue(Block):
    """A finite queue that sends `capacity` cells at each message on "clock".

    A PDU of n bytes is ceil(n / cell_bytes) + overhead cells. After every `interval` slots,
    "reports" gives {offered, lost, delay, slots}, in cells and slots.
    """

    def __init__(
        self,
        capacity: float,
        buffer_cells: float,
        interval: int = 500,
        cell_bytes: int = CELL_BYTES,
        overhead: int = 0,
    ) -> None:
        super().__init__("pdu_queue")
        self.queue: PacketQueue[Any] = PacketQueue(Link(capacity, buffer_cells, interval))
        self._cell_bytes = integer("cell_bytes", cell_bytes, 1, _MAX_BYTES)
        self._overhead = integer("overhead", overhead, 0, _MAX_BYTES)
        self._offered = self._lost = 0.0
        self._latest = Report(0, 0, 0, interval)
        self._send, self._report = self.publisher("pdus"), self.publisher("reports")
        self.listen("pdus", self._on_pdu)
        self.listen("clock", self._on_clock)

    def loss(self) -> float:
        """The share of cells lost in all the intervals so far."""
        return self._lost / self._offered if self._offered else 0.0

    def delay(self) -> float:
        """The mean wait in the last interval, in slots."""
        return self._latest.delay

    def load(self) -> float:
        """The cells that the last interval kept, as a share of the capacity."""
        offered, lost, _, slots = self._latest
        return (offered - lost) / (slots * self.queue.link.capacity)

    def _on_pdu(self, pdu: Any) -> None:
        cells = max(1, math.ceil(pmt.length(byte_vector(pdu)) / self._cell_bytes))
        self.queue.offer(pdu, cells + self._overhead)

    def _on_clock(self, message: Any) -> None:
        leaving, report = self.queue.end_slot()
        for pdu in leaving:
            self._send(pdu)
        if report:
            self._latest = report
            self._offered += report.offered
            self._lost += report.lost
            self._report(pmt.to_pmt(report._asdict()))


class pdu_callers(Block):
    """Simulated callers, who ask for admission and then send one PDU for each cell of a source.

    A message on "clock" is a slot. `requests[k]` callers a slot ask for the class that sends
    `sources[k]`, and those admitted stay for `holding` slots on average.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        requests: Sequence[float],
        holding: float = 500,
        cell_bytes: int = CELL_BYTES,
        seed: int = 0,
    ) -> None:
        super().__init__("pdu_callers")
        if not all(isinstance(source, Source) for source in sources):
            raise InputError("make each source with neuralphy.admission.on_off or read_sources")
        self.callers = Callers(sources, requests, holding, seed)
        size = integer("cell_bytes", cell_bytes, 1, _MAX_BYTES)
        self._cell = pmt.init_u8vector(size, [index * 157 % 256 for index in range(size)])
        self._ask, self._send = self.publisher("requests"), self.publisher("pdus")
        self.listen("clock", self._on_clock)
        self.listen("decisions", self._on_decision)

    def set_requests(self, requests: Sequence[float]) -> None:
        self.callers.requests = checked_requests(requests, self.callers.sources)

    def _on_clock(self, message: Any) -> None:
        for caller in self.callers.leaving():
            self._ask(pmt.to_pmt({"connection": caller, "release": True}))
        for caller, kind in self.callers.asking():
            self._ask(pmt.to_pmt({"connection": caller, "class": kind}))
        for caller in self.callers.sending():
            self._send(pmt.cons(pmt.to_pmt({"connection": caller}), self._cell))

    def _on_decision(self, decision: Any) -> None:
        if _field(decision, "admitted"):
            self.callers.connect(_field(decision, "connection"), _field(decision, "class"))


def _metadata(message: Any) -> Any:
    """A dictionary, given alone or as the first half of a PDU."""
    if pmt.is_pair(message) and pmt.is_uniform_vector(pmt.cdr(message)):
        message = pmt.car(message)
    if not pmt.is_dict(message):
        raise InputError("expected a dictionary or a PDU")
    return message


def _field(metadata: Any, name: str) -> Any:
    value = pmt.dict_ref(metadata, pmt.intern(name), pmt.PMT_NIL)
    if pmt.is_null(value):
        raise InputError(f"the message has no {name!r}")
    return pmt.to_python(value)
