"""The ports, tags and queue of a packet transmitter, for any waveform."""

import functools
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array
from neuralphy.blocks.messages import byte_vector, entries
from neuralphy.errors import InputError
from neuralphy.link import Transmitter
from neuralphy.link.codec import Mode
from neuralphy.models import ModelLike
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block

PADDING = 64
"""Zeros at each end of a tagged burst. A USRP loses what is still in its filters at `tx_eob`."""
MAX_QUEUED_PACKETS, MAX_QUEUED_BYTES = 1 << 16, 1 << 24

_INPUT_BYTES = 1 << 17
_BATCH_SAMPLES = 1 << 17
_START_OF_BURST, _END_OF_BURST, _MODEM, _CODE = map(
    pmt.intern, ("tx_sob", "tx_eob", "modem", "code")
)
_SILENCE = np.zeros(PADDING, np.complex64)


@dataclass(slots=True)
class _Packet:
    payload: bytearray = field(default_factory=bytearray)
    tags: list[tuple[Any, Any]] = field(default_factory=list)


class PacketTransmitter(Block):
    """Packets, as a tagged stream of bytes or as PDUs on "pdus", to the bursts of `transmitter`.

    A burst's first sample has its length under `packet_length_tag_key`, and the packet's other
    tags or metadata, such as `tx_time`. Those called "modem" and "code" choose them, by name, for
    that packet alone. `burst_tags` adds `tx_sob` and `tx_eob`, with `PADDING` zeros inside each.

    A packet is logged, counted in `refused` and left out if no frame can hold it, or if 65,536
    packets or 16 MiB wait already. `skipped` counts the stream's bytes that a restart cut off from
    their length tags.
    """

    def __init__(
        self,
        name: str,
        transmitter: Transmitter,
        packet_length_tag_key: str = "packet_length",
        burst_tags: bool = True,
        debug_log: bool = False,
    ) -> None:
        self.transmitter, self.format = transmitter, transmitter.format
        super().__init__(
            name,
            gr.py_io_signature(0, 1, [np.uint8]),
            [np.complex64],
            input_items=_INPUT_BYTES,
            # A tagged-stream block downstream needs a whole burst in the buffer.
            output_items=self.format.samples(self.format.max_bytes) + 4 * _BATCH_SAMPLES,
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.listen("pdus", self._take_pdu)
        self.packet_length_tag_key = packet_length_tag_key
        self.refused = self.skipped = 0
        self._length_key = pmt.intern(packet_length_tag_key)
        self._debug_log, self._burst_tags = debug_log, burst_tags
        self._samples = functools.lru_cache(maxsize=1 << 12)(self.format.samples)
        self._queue: deque[_Packet] = deque()
        self._queued_bytes = 0
        self._arriving: _Packet | None = None
        self._missing = 0
        self._outbox = Outbox(self)

    def set_modem(self, modem: ModelLike) -> None:
        """Send the next packets with another modem. Safe while running."""
        self.transmitter.modem = modem

    def set_code(self, code: str | None) -> None:
        """Send the next packets with another code. Safe while running."""
        self.transmitter.code = code or "none"

    def stop(self) -> bool:
        if self._missing and self._arriving:
            self.skipped += len(self._arriving.payload)
            self.log.warn(f"the input ended {self._missing:,} bytes before the end of a packet")
        self._missing = 0
        return super().stop()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._queue or self._outbox.size else 1] * ninputs

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            if inputs and not self._queue:
                self.consume(0, self._take_stream(inputs[0]))
            self._modulate()
        return self._outbox.drain(outputs[0])

    def _take_pdu(self, message: Any) -> None:
        if len(self._queue) >= MAX_QUEUED_PACKETS or self._queued_bytes >= MAX_QUEUED_BYTES:
            self._refuse("PDUs come faster than they can be sent, and the queue is full")
        elif self._could_fit(pmt.length(data := byte_vector(message))):
            self._enqueue(
                _Packet(bytearray(pmt.u8vector_elements(data)), entries(pmt.car(message)))
            )

    def _take_stream(self, items: Array) -> int:
        """Queue the packets that end in `items`, and return how many items were used."""
        first, data, used = self.nitems_read(0), items.data, 0
        sizes, others = {}, deque[tuple[int, Any, Any]]()
        for tag in self.get_tags_in_range(0, first, first + len(items)):
            if (key := tag.key) is self._length_key:
                sizes[tag.offset - first] = pmt.to_long(tag.value)
            else:
                others.append((tag.offset - first, key, tag.value))
        while used < len(items):
            if not self._missing:
                if sizes.get(used, 0) >= 1:
                    self._missing = sizes[used]
                    self._arriving = _Packet() if self._could_fit(self._missing) else None
                elif self.starts > 1:
                    self._missing = next((at for at in sizes if at > used), len(items)) - used
                    self._arriving = None
                    self.skipped += self._missing
                elif used:
                    break  # What came before the fault is sent first.
                else:
                    raise InputError(
                        f"byte {first:,} starts a packet, but has no {str(self._length_key)!r} tag "
                        "with a length of 1 or more; check packet_length_tag_key"
                    )
            packet, end = self._arriving or _Packet(), min(used + self._missing, len(items))
            while others and others[0][0] < end:
                packet.tags.append(others.popleft()[1:])
            packet.payload += data[used:end]
            self._missing -= end - used
            if self._arriving and not self._missing:
                self._enqueue(packet)
            used = end
        return used

    def _could_fit(self, size: int) -> bool:
        """Whether a frame of any mode might hold so many bytes. If not, they are refused."""
        try:
            if not 0 < size <= self.format.codec.max_bytes:
                self.format.checked_size(size)
        except InputError as error:
            self._refuse(str(error))
            return False
        return True

    def _enqueue(self, packet: _Packet) -> None:
        self._queue.append(packet)
        self._queued_bytes += len(packet.payload)

    def _refuse(self, reason: str) -> None:
        self.refused += 1
        if self.refused <= 16 or self.refused.bit_count() == 1:  # A flood must not fill the log.
            self.log.error(f"{reason} ({self.refused:,} refused so far)")

    def _mode(self, packet: _Packet) -> Mode:
        names = {
            str(k): str(v) for k, v in packet.tags if k in (_MODEM, _CODE) and pmt.is_symbol(v)
        }
        return self.transmitter.mode_for(**names) if names else self.transmitter.mode

    def _modulate(self) -> None:
        packets, modes, samples = [], [], 0
        while self._queue and samples < _BATCH_SAMPLES:
            packet = self._queue.popleft()
            self._queued_bytes -= len(packet.payload)
            try:
                mode = self._mode(packet)
                samples += self._samples(len(packet.payload), mode)
            except (InputError, OSError) as error:
                self._refuse(str(error))
            else:
                packets.append(packet)
                modes.append(mode)
        if packets:
            bursts = self.transmitter.bursts([packet.payload for packet in packets], modes)
            for packet, burst in zip(packets, bursts, strict=True):
                self._send(packet, burst)

    def _send(self, packet: _Packet, burst: Array) -> None:
        if self._burst_tags:
            burst = np.concatenate([_SILENCE, burst, _SILENCE])
        ours = self._length_key, _START_OF_BURST, _END_OF_BURST
        tags = [(0, self._length_key, pmt.from_long(len(burst)))]
        tags += [(0, key, value) for key, value in packet.tags if key not in ours]
        if self._burst_tags:
            tags += (0, _START_OF_BURST, pmt.PMT_T), (len(burst) - 1, _END_OF_BURST, pmt.PMT_T)
        if self._debug_log:
            position = self.nitems_written(0) + self._outbox.size
            self.log.info(f"{len(packet.payload)} bytes as {len(burst)} samples from {position}")
        self._outbox.add(burst, tags)
