"""The OFDM packet receiver."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike

from neuralphy.arrays import Array, Seed
from neuralphy.blocks.adaptation import Adaptation
from neuralphy.blocks.messages import bytes_pdu, samples_pdu
from neuralphy.files import PathLike
from neuralphy.link.receiver import Receiver
from neuralphy.link.results import Counters, Packet
from neuralphy.models import ModelLike
from neuralphy.ofdm.estimators import EstimatorLike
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

_BATCH_SAMPLES = 1 << 18
_OUTPUT_BYTES = 1 << 18  # A tagged-stream block downstream needs a whole packet in the buffer.
_SHOWN_SYMBOLS = 1024
_PORTS = "pdus", "symbols", "channel", "counters"
_RX_TIME, _RX_RATE, _RX_SAMPLE, _SNR, _OFFSET, _EVM = map(
    pmt.intern, ("rx_time", "rx_rate", "rx_sample", "snr_db", "carrier_offset", "evm")
)


class ofdm_rx(Block):
    """OFDM bursts to packets, in place of `digital.ofdm_rx`, whose arguments come first.

    With those alone the frame is stock's; a `modem` or a `code` chooses our own, whose header then
    names the code. `estimator` is as in `neuralphy.ofdm.estimators.estimator_for`. `debug_log`
    logs each packet, and writes no files. `frame_length_tag_key` is not needed.

    Packets that pass their CRC leave as a tagged stream of bytes and as PDUs on "pdus", with their
    number, `snr_db`, `carrier_offset` (cycles a sample), `evm` and `rx_sample`; and `rx_time`,
    given `sample_rate` or an `rx_rate` tag. "symbols" and "channel" give a recent frame's as
    complex PDUs for Qt sinks, and "counters" gives a dictionary whenever a count changes.

    `adapt` ("gaussian" or "elm") makes the demapper learn from packets that pass their CRC, and
    adds the ports "save" and "learning". See `adaptive_demapper` for `save_path`, `force`, `seed`.

    `receiver` is the plain object. Each of `observers` is called with each list of new packets.
    """

    def __init__(
        self,
        fft_len: int = 64,
        cp_len: int = 16,
        frame_length_tag_key: str = "frame_length",
        packet_length_tag_key: str = "packet_length",
        packet_num_tag_key: str = "packet_num",
        occupied_carriers: CarrierSets = OCCUPIED_CARRIERS,
        pilot_carriers: CarrierSets = PILOT_CARRIERS,
        pilot_symbols: PilotSets = PILOT_SYMBOLS,
        bps_header: int = 1,
        bps_payload: int = 1,
        sync_word1: ArrayLike | None = None,
        sync_word2: ArrayLike | None = None,
        debug_log: bool = False,
        scramble_bits: bool = False,
        modem: ModelLike | None = None,
        code: str | None = None,
        estimator: EstimatorLike = "auto",
        sample_rate: float | None = None,
        adapt: str | None = None,
        save_path: PathLike | None = None,
        force: bool = False,
        seed: Seed = 0,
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
        self.receiver = Receiver(self.format, estimator, sample_rate, keep_symbols=True)
        super().__init__(
            "ofdm_rx",
            [np.complex64],
            gr.py_io_signature(0, 1, [np.uint8]),
            input_items=2 * _BATCH_SAMPLES,
            output_items=_OUTPUT_BYTES,
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.observers: list[Callable[[list[Packet]], None]] = []
        self._send = {port: self.publisher(port) for port in _PORTS}
        self._heard: set[str] = set()
        self._length_key = pmt.intern(packet_length_tag_key)
        self._number_key = pmt.intern(packet_num_tag_key or "packet_num")
        self._debug_log = debug_log
        self._outbox = Outbox(self)
        self._reported = Counters()
        self._shown: object = None
        self._objections = {""}
        self.adaptation: Adaptation | None = None
        if adapt:
            self.adaptation = Adaptation.of_receiver(
                self, self.receiver, adapt, save_path, force, seed
            )
            self.observers.append(self.adaptation.offer_packets)

    @property
    def counters(self) -> Counters:
        return self.receiver.counters

    def summary(self) -> str:
        """The counters as a line of text, for a Function Probe and a label."""
        return ", ".join(f"{n:,} {name}" for name, n in dataclasses.asdict(self.counters).items())

    def start(self) -> bool:
        listeners = {port: self.message_subscribers(pmt.intern(port)) for port in _PORTS}
        self._heard = {port for port, found in listeners.items() if not pmt.is_null(found)}
        if self.adaptation:
            self.adaptation.start()
        return super().start()

    def stop(self) -> bool:
        if self.adaptation:
            self.adaptation.stop()
        return super().stop()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outbox.size else 1] * ninputs

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            samples = inputs[0][:_BATCH_SAMPLES]
            packets = self._receive(samples)
            # A block is not told that its input has ended, so these samples may be the last.
            if len(samples) == len(inputs[0]):
                packets += self.receiver.finish_early()
            self.consume(0, len(samples))
            if packets:
                self._deliver(packets, to_stream=bool(outputs))
            self._report()
        return self._outbox.drain(outputs[0]) if outputs else 0

    def _receive(self, samples: Array) -> list[Packet]:
        first, used, packets = self.nitems_read(0), 0, []
        tags = [
            *self.get_tags_in_window(0, 0, len(samples), _RX_RATE),
            *self.get_tags_in_window(0, 0, len(samples), _RX_TIME),
        ]
        for tag in sorted(tags, key=lambda tag: tag.offset):
            packets += self.receiver.process(samples[used : tag.offset - first])
            used = tag.offset - first
            try:
                if pmt.eq(tag.key, _RX_RATE):
                    self.receiver.set_sample_rate(pmt.to_python(tag.value))
                else:
                    self.receiver.set_time(*pmt.to_python(tag.value))
            except (TypeError, ValueError):
                self.log.warn(f"ignored the tag {tag.key} = {tag.value}, which is not as UHD's")
        return packets + self.receiver.process(samples[used:])

    def _deliver(self, packets: list[Packet], to_stream: bool) -> None:
        position = self.nitems_written(0) if to_stream else 0
        add_tag = self.gateway.add_item_tag
        for packet in packets:
            size, figures = len(packet.payload), self._figures(packet)
            if to_stream:
                add_tag(0, position, self._length_key, pmt.from_long(size), pmt.PMT_F)
                for key, value in figures:
                    add_tag(0, position, key, value, pmt.PMT_F)
                position += size
            if "pdus" in self._heard:
                metadata = functools.reduce(lambda d, e: pmt.dict_add(d, *e), figures, pmt.PMT_NIL)
                self._send["pdus"](bytes_pdu(packet.payload, metadata))
            if self._debug_log:
                self.log.info(f"{size} bytes: " + ", ".join(f"{k} {v}" for k, v in figures))
        if to_stream:
            self._outbox.add(np.frombuffer(b"".join(p.payload for p in packets), np.uint8))
        for observer in self.observers:
            observer(packets)

    def _figures(self, packet: Packet) -> list[tuple[Any, Any]]:
        figures = [
            (self._number_key, pmt.from_long(packet.number)),
            (_SNR, pmt.from_double(packet.snr_db)),
            (_OFFSET, pmt.from_double(packet.carrier_offset)),
            (_EVM, pmt.from_double(packet.evm)),
            (_RX_SAMPLE, pmt.from_long(packet.start)),
        ]
        if packet.time:
            seconds, fraction = pmt.from_uint64(packet.time[0]), pmt.from_double(packet.time[1])
            figures.append((_RX_TIME, pmt.make_tuple(seconds, fraction)))
        return figures

    def _report(self) -> None:
        receiver = self.receiver
        if receiver.objection not in self._objections:
            self._objections.add(receiver.objection)
            self.log.warn(f"cannot read frames that were sent with {receiver.objection}")
        if "counters" in self._heard and receiver.counters != self._reported:
            self._reported = dataclasses.replace(receiver.counters)
            self._send["counters"](pmt.to_pmt(dataclasses.asdict(self._reported)))
        if receiver.latest is not None and receiver.latest is not self._shown:
            self._shown = symbols, channel = receiver.latest
            for port, values in ("symbols", symbols[:_SHOWN_SYMBOLS]), ("channel", channel):
                if port in self._heard:
                    self._send[port](samples_pdu(values))
