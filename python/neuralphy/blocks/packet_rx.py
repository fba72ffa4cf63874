"""The ports, tags and counters of a packet receiver, for any waveform."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array, Seed
from neuralphy.blocks.adaptation import Adaptation
from neuralphy.blocks.messages import bytes_pdu, dictionary, samples_pdu
from neuralphy.files import PathLike
from neuralphy.link import Counters, Frame, Packet, Receiver
from neuralphy.models import ModelLike
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block

_BATCH_SAMPLES = 1 << 20
_OUTPUT_BYTES = 1 << 18  # A tagged-stream block downstream needs a whole packet in the buffer.
_SHOWN_SYMBOLS = 1024
_PORTS = "pdus", "symbols", "channel", "counters", "frames", "response"
_RX_TIME, _RX_RATE, _RX_SAMPLE, _RX_MODEM, _RX_CODE = map(
    pmt.intern, ("rx_time", "rx_rate", "rx_sample", "rx_modem", "rx_code")
)
_SNR, _OFFSET, _EVM, _STATUS, _REASON = map(
    pmt.intern, ("snr_db", "carrier_offset", "evm", "status", "reason")
)

_Figures: TypeAlias = dict[Any, list[Any]]
"""For each key, its value in each of some frames, as PMTs; or None where a frame has none."""


class PacketReceiver(Block):
    """The samples of each of `receiver`'s antennas in; the packets that pass their CRC out.

    Packets leave as a tagged stream of bytes and as PDUs on "pdus", with their number, `snr_db`,
    `carrier_offset` (cycles a sample), `evm` and `rx_sample`; `rx_time`, given a sample rate or an
    `rx_rate` tag; and `rx_modem` and `rx_code`, where the header names them.

    "frames" gives every frame that is found, as a PDU of its equalised symbols, with `status` and
    `reason` too. "symbols" and "channel" give a recent frame's as complex PDUs for Qt sinks, and
    "counters" gives a dictionary whenever a count changes. "response" gives a recent OFDM frame's
    estimated channel in dB, as a PDU of floats with a row for each symbol.

    `adapt` ("gaussian" or "elm") makes the demapper learn from packets that pass their CRC, and
    adds the ports "save" and "learning". See `adaptive_demapper` for `save_path`, `force`, `seed`.

    Each of `observers` is called with each list of new packets, and each of `frame_observers` with
    each list of new `Frame`s, failed ones too. Both then carry their symbols, LLRs and cells.
    """

    def __init__(
        self,
        name: str,
        receiver: Receiver,
        packet_length_tag_key: str = "packet_length",
        packet_num_tag_key: str = "packet_num",
        debug_log: bool = False,
        adapt: str | None = None,
        save_path: PathLike | None = None,
        force: bool = False,
        seed: Seed = 0,
    ) -> None:
        self.receiver, self.format = receiver, receiver.format
        self._batch = _BATCH_SAMPLES // min(receiver.antennas, 4)
        super().__init__(
            name,
            [np.complex64] * receiver.antennas,
            gr.py_io_signature(0, 1, [np.uint8]),
            input_items=2 * self._batch,
            output_items=_OUTPUT_BYTES,
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.packet_length_tag_key = packet_length_tag_key
        self.observers: list[Callable[[list[Packet]], None]] = []
        self.frame_observers: list[Callable[[list[Frame]], None]] = []
        self._send = {port: self.publisher(port) for port in _PORTS}
        self._heard: set[str] = set()
        self._length_key = pmt.intern(packet_length_tag_key)
        self._number_key = pmt.intern(packet_num_tag_key or "packet_num")
        self._debug_log, self._keeps_symbols = debug_log, receiver.keep_symbols
        self._outbox = Outbox(self)
        self._reported = Counters()
        self._shown: object = None
        self._notices = 0
        self.adaptation: Adaptation | None = None
        if adapt:
            self.adaptation = Adaptation.of_receiver(self, receiver, adapt, save_path, force, seed)
            self.observers.append(self.adaptation.offer_packets)

    @property
    def counters(self) -> Counters:
        return self.receiver.counters

    def summary(self) -> str:
        """The counters as a line of text, for a Function Probe and a label."""
        return ", ".join(f"{n:,} {name}" for name, n in dataclasses.asdict(self.counters).items())

    def hold(self, *modems: ModelLike) -> None:
        """Also read the frames that are sent with these modems. Safe while running."""
        for modem in modems:
            self.receiver.hold(modem)

    def begin_stream(self) -> None:
        self.receiver.flush()
        self._deliver(self.receiver.frames, to_stream=False)

    def start(self) -> bool:
        self._heard = set(filter(self.has_listener, _PORTS))
        self._log_notices()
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
            receiver, arrived = self.receiver, min(map(len, inputs))
            is_observed = (
                self.observers or self.frame_observers or {"frames", "response"} & self._heard
            )
            receiver.keep_symbols = self._keeps_symbols or bool(is_observed)
            count = min(arrived, self._batch)
            frames = self._receive([samples[:count] for samples in inputs])
            # A block is not told that its input has ended, so these samples may be the last.
            if count == arrived:
                frames += receiver.finish_early()
            self.consume_each(count)
            self._deliver(frames, to_stream=bool(outputs))
            self._report()
        return self._outbox.drain(outputs[0]) if outputs else 0

    def _receive(self, antennas: list[Array]) -> list[Frame]:
        samples = antennas[0][None] if len(antennas) == 1 else np.stack(antennas)
        receiver, first, used, frames = self.receiver, self.nitems_read(0), 0, []
        span = 0, first, first + samples.shape[1]
        tags = [*self.get_tags_in_range(*span, _RX_RATE), *self.get_tags_in_range(*span, _RX_TIME)]
        for tag in sorted(tags, key=lambda tag: tag.offset):
            receiver.process(samples[:, used : tag.offset - first])
            frames += receiver.frames
            used = tag.offset - first
            try:
                if tag.key is _RX_RATE:
                    receiver.set_sample_rate(pmt.to_python(tag.value))
                else:
                    receiver.set_time(*pmt.to_python(tag.value))
            except (TypeError, ValueError):
                self.log.warn(f"ignored the tag {tag.key} = {tag.value}, which is not as UHD's")
        receiver.process(samples[:, used:])
        return frames + receiver.frames

    def _deliver(self, frames: list[Frame], to_stream: bool) -> None:
        packets = [frame for frame in frames if frame.status == "delivered"]
        to_pdus = "pdus" in self._heard
        figures = self._figures(packets) if to_stream or to_pdus or self._debug_log else {}
        if to_stream and packets:
            self._stream([packet.payload for packet in packets], figures)
        for row, packet in enumerate(packets if to_pdus or self._debug_log else ()):
            if to_pdus:
                self._send["pdus"](bytes_pdu(packet.payload, dictionary(_row(figures, row))))
            if self._debug_log:
                text = ", ".join(f"{key} {value}" for key, value in _row(figures, row))
                self.log.info(f"{len(packet.payload)} bytes: {text}")
        if "frames" in self._heard:
            self._show_frames(frames)
        if "response" in self._heard:
            self._show_response(frames)
        for observers, results in (self.observers, packets), (self.frame_observers, frames):
            for observer in observers if results else ():
                observer(results)

    def _stream(self, payloads: list[bytes], figures: _Figures) -> None:
        sizes, add_tag, no_source = list(map(len, payloads)), self.gateway.add_item_tag, pmt.PMT_F
        starts = list(itertools.accumulate(sizes, initial=self.nitems_written(0)))
        for key, values in ({self._length_key: map(pmt.from_long, sizes)} | figures).items():
            for start, value in zip(starts, values, strict=False):
                if value is not None:
                    add_tag(0, start, key, value, no_source)
        self._outbox.add(np.frombuffer(b"".join(payloads), np.uint8))

    def _show_frames(self, frames: list[Frame]) -> None:
        figures = self._figures(frames)
        figures[_STATUS] = [pmt.intern(frame.status) for frame in frames]
        figures[_REASON] = [pmt.intern(frame.reason) for frame in frames]
        for row, frame in enumerate(frames):
            symbols = np.zeros(0) if frame.symbols is None else frame.symbols.ravel()
            self._send["frames"](samples_pdu(symbols, dictionary(_row(figures, row))))

    def _show_response(self, frames: list[Frame]) -> None:
        for response in [frame.response for frame in frames if frame.response is not None][-1:]:
            levels = 10 * np.log10(np.square(np.abs(response)).mean(axis=0).ravel() + 1e-6)
            vector = pmt.init_f32vector(len(levels), levels.tolist())
            self._send["response"](pmt.cons(pmt.make_dict(), vector))

    def _figures(self, frames: list[Frame]) -> _Figures:
        whole, real = pmt.from_long, pmt.from_double
        figures = {
            self._number_key: [whole(frame.number) for frame in frames],
            _SNR: [real(frame.snr_db) for frame in frames],
            _OFFSET: [real(frame.carrier_offset) for frame in frames],
            _EVM: [real(frame.evm) for frame in frames],
            _RX_SAMPLE: [whole(frame.start) for frame in frames],
            _RX_TIME: [
                frame.time and pmt.make_tuple(pmt.from_uint64(frame.time[0]), real(frame.time[1]))
                for frame in frames
            ],
        }
        if not self.format.is_stock:
            modes = [frame.mode for frame in frames]
            figures[_RX_MODEM] = [mode and pmt.intern(mode.modem.name) for mode in modes]
            figures[_RX_CODE] = [mode and pmt.intern(mode.code_name) for mode in modes]
        return figures

    def _log_notices(self) -> None:
        for notice in self.receiver.notices[self._notices :]:
            self._notices += 1
            self.log.warn(notice)

    def _report(self) -> None:
        receiver = self.receiver
        self._log_notices()
        if "counters" in self._heard and receiver.counters != self._reported:
            self._reported = dataclasses.replace(receiver.counters)
            self._send["counters"](pmt.to_pmt(dataclasses.asdict(self._reported)))
        if receiver.latest is not None and receiver.latest is not self._shown:
            self._shown = symbols, channel = receiver.latest
            for port, values in ("symbols", symbols[:_SHOWN_SYMBOLS]), ("channel", channel):
                if port in self._heard and values is not None:
                    self._send[port](samples_pdu(values.ravel()))


def _row(figures: _Figures, row: int) -> list[tuple[Any, Any]]:
    return [(key, values[row]) for key, values in figures.items() if values[row] is not None]
