"""The OFDM packet transmitter."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike

from neuralphy.arrays import Array
from neuralphy.blocks.messages import byte_vector
from neuralphy.errors import InputError
from neuralphy.link.transmitter import Transmitter
from neuralphy.models import ModelLike
from neuralphy.ofdm.frame_format import FrameFormat
from neuralphy.ofdm.layout import (
    OCCUPIED_CARRIERS,
    PILOT_CARRIERS,
    PILOT_SYMBOLS,
    CarrierSets,
    PilotSets,
)
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block

_INPUT_BYTES = 1 << 17
_BATCH_SAMPLES = 1 << 17
_START_OF_BURST, _END_OF_BURST = pmt.intern("tx_sob"), pmt.intern("tx_eob")


@dataclass(slots=True)
class _Job:
    size: int
    payload: bytearray = field(default_factory=bytearray)
    tags: list[tuple[Any, Any]] = field(default_factory=list)


class ofdm_tx(Block):
    """Packets to OFDM bursts, in place of `digital.ofdm_tx`, whose arguments come first.

    Packets come as a tagged stream of bytes, as PDUs on "pdus", or both. With those arguments
    alone the frame is stock's; a `modem` or a `code` ("1/2", "2/3", "3/4") chooses our own. See
    `neuralphy.ofdm.Transmitter` for `level`. `debug_log` logs each packet, and writes no files.

    A burst's first sample has its length in samples under `packet_length_tag_key`, and the
    packet's other tags or metadata, such as `tx_time`. `burst_tags` adds `tx_sob` and `tx_eob`.
    A packet that no frame can hold is logged, counted in `refused`, and left out.
    """

    def __init__(
        self,
        fft_len: int = 64,
        cp_len: int = 16,
        packet_length_tag_key: str = "packet_length",
        occupied_carriers: CarrierSets = OCCUPIED_CARRIERS,
        pilot_carriers: CarrierSets = PILOT_CARRIERS,
        pilot_symbols: PilotSets = PILOT_SYMBOLS,
        bps_header: int = 1,
        bps_payload: int = 1,
        sync_word1: ArrayLike | None = None,
        sync_word2: ArrayLike | None = None,
        rolloff: int = 0,
        debug_log: bool = False,
        scramble_bits: bool = False,
        modem: ModelLike | None = None,
        code: str | None = None,
        level: float | None = None,
        burst_tags: bool = True,
    ) -> None:
        self.format = FrameFormat(
            fft_len,
            cp_len,
            occupied_carriers,
            pilot_carriers,
            pilot_symbols,
            bps_header,
            bps_payload,
            sync_word1,
            sync_word2,
            scramble_bits,
            modem,
            code,
        )
        self.transmitter = Transmitter(self.format, rolloff, level)
        # A tagged-stream block downstream needs a whole burst in the buffer.
        longest = self.format.samples(self.format.max_bytes)
        super().__init__(
            "ofdm_tx",
            gr.py_io_signature(0, 1, [np.uint8]),
            [np.complex64],
            input_items=_INPUT_BYTES,
            output_items=longest + 4 * _BATCH_SAMPLES,
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.listen("pdus", self._take_pdu)
        self.refused = 0
        self._length_key = pmt.intern(packet_length_tag_key)
        self._debug_log, self._burst_tags = debug_log, burst_tags
        self._shortest = self.format.samples(1)
        self._samples_a_byte = (longest - self._shortest) / self.format.max_bytes
        self._jobs: deque[_Job] = deque()
        self._open = _Job(0)
        self._wanted = 0
        self._outbox = Outbox(self)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._jobs or self._outbox.size else 1] * ninputs

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            if inputs and not self._jobs:
                self.consume(0, self._take_stream(inputs[0]))
            self._modulate()
        return self._outbox.drain(outputs[0])

    def stop(self) -> bool:
        if self._wanted:
            self.log.warn(f"the input ended {self._wanted:,} bytes before the end of a packet")
        return super().stop()

    def _take_pdu(self, message: Any) -> None:
        payload = bytearray(pmt.u8vector_elements(byte_vector(message)))
        items = pmt.dict_items(pmt.car(message))
        entries = [pmt.nth(index, items) for index in range(pmt.length(items))]
        job = _Job(len(payload), payload, [(pmt.car(entry), pmt.cdr(entry)) for entry in entries])
        if self._fits(job.size):
            self._jobs.append(job)

    def _take_stream(self, items: Array) -> int:
        """Queue the packets that end in `items`, and return how many items were used."""
        first, data, used = self.nitems_read(0), items.data, 0
        sizes, others = {}, deque[tuple[int, Any, Any]]()
        for tag in self.get_tags_in_window(0, 0, len(items)):
            if pmt.eq(tag.key, self._length_key):
                sizes[tag.offset - first] = pmt.to_long(tag.value)
            else:
                others.append((tag.offset - first, tag.key, tag.value))
        while used < len(items):
            if not self._wanted:
                if sizes.get(used, 0) < 1:
                    if used:
                        break  # What came before the fault is sent first.
                    raise InputError(
                        f"byte {first:,} starts a packet, but has no {str(self._length_key)!r} tag "
                        "with a length of 1 or more; check packet_length_tag_key"
                    )
                self._wanted = sizes[used]
                self._open = _Job(self._wanted if self._fits(self._wanted) else 0)
            job, end = self._open, min(used + self._wanted, len(items))
            while others and others[0][0] < end:
                job.tags.append(others.popleft()[1:])
            self._wanted -= end - used
            if job.size:
                job.payload += data[used:end]
                if not self._wanted:
                    self._jobs.append(job)
            used = end
        return used

    def _fits(self, size: int) -> bool:
        try:
            self.format.checked_size(size)
        except InputError as error:
            self.refused += 1
            self.log.error(str(error))
            return False
        return True

    def _modulate(self) -> None:
        jobs, samples = [], 0.0
        while self._jobs and samples < _BATCH_SAMPLES:
            jobs.append(self._jobs.popleft())
            samples += self._shortest + jobs[-1].size * self._samples_a_byte
        if not jobs:
            return
        position, add_tag = self.nitems_written(0), self.gateway.add_item_tag
        ours = self._length_key, _START_OF_BURST, _END_OF_BURST
        for job, burst in zip(jobs, self.transmitter.bursts(j.payload for j in jobs), strict=True):
            add_tag(0, position, self._length_key, pmt.from_long(len(burst)), pmt.PMT_F)
            for key, value in job.tags:
                if not any(pmt.eq(key, own) for own in ours):
                    add_tag(0, position, key, value, pmt.PMT_F)
            if self._burst_tags:
                add_tag(0, position, _START_OF_BURST, pmt.PMT_T, pmt.PMT_F)
                add_tag(0, position + len(burst) - 1, _END_OF_BURST, pmt.PMT_T, pmt.PMT_F)
            if self._debug_log:
                self.log.info(f"{job.size} bytes as {len(burst)} samples from sample {position}")
            self._outbox.add(burst)
            position += len(burst)
