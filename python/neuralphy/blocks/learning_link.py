"""The two ends of a link whose constellation is retrained while it runs."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from neuralphy.arrays import Array, Seed
from neuralphy.blocks.background import BackgroundLearner, ModelSaver
from neuralphy.blocks.messages import byte_vector, bytes_pdu, samples_pdu
from neuralphy.blocks.return_link import ReturnLink
from neuralphy.errors import InputError
from neuralphy.files import PathLike
from neuralphy.models import Model, ModelLike, resolve
from neuralphy.modem.base import bits_for
from neuralphy.stock.outbox import Outbox
from neuralphy.stock.runtime import Block
from neuralphy.train.live.protocol import DEFAULT_CODE
from neuralphy.train.live.receiver import Lesson, LiveReceiver
from neuralphy.train.live.transmitter import LiveTransmitter

ADDRESS = "tcp://127.0.0.1:5601"

_BUFFER_ITEMS = 1 << 17
_FRAMES_A_REPORT = 8
_FRAMES_OF_PATIENCE = 1000
_FRAME_KEY = pmt.intern("frame_number")


class _Stopped(Exception):
    """Cuts a round of training short when the flowgraph stops."""


class _End(Block):
    """A block that turns its input into whole frames of output, and saves what it has learned."""

    most_items = _BUFFER_ITEMS

    def __init__(
        self, name: str, in_type: type, out_type: type, save_path: PathLike | None, force: bool
    ) -> None:
        super().__init__(
            name, [in_type], [out_type], input_items=_BUFFER_ITEMS, output_items=_BUFFER_ITEMS
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._outbox = Outbox(self)
        self._saver = ModelSaver(self.learned, self.log, save_path, force)
        self.listen("save", self._save_on_message)

    def learned(self) -> Model | None:
        """What `save` writes, or None if nothing has been learned."""
        raise NotImplementedError

    def convert(self, items: Array) -> None:
        """Put the output for these input items in the outbox."""
        raise NotImplementedError

    def save(self) -> Path:
        """Write the learned modem now, and return where."""
        return self._saver.save()

    def stop(self) -> bool:
        self._saver.save_at_stop()
        return super().stop()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outbox.size else 1]

    def general_work(self, inputs: list[Array], outputs: list[Array]) -> int:
        if not self._outbox.size:
            items = inputs[0][: self.most_items]
            self.convert(items)
            self.consume_each(len(items))
        return self._outbox.drain(outputs[0])

    def _save_on_message(self, message: Any) -> None:
        self.save()


class learning_tx(_End):
    """One label a byte in; single-carrier frames, with no sample above `peak`, out.

    It starts with `modem`, and takes the points that a `learning_rx` offers over ZeroMQ at
    `address`, or as PDUs on the port "feedback". The port "points" shows those in use. The labels'
    bits are protected by `code`, and sent with root-raised-cosine pulses.
    """

    def __init__(
        self,
        modem: ModelLike,
        peak: float = 2.0,
        address: str = ADDRESS,
        save_path: PathLike | None = None,
        force: bool = False,
        code: str = DEFAULT_CODE,
        samples_per_symbol: int = 4,
        rolloff: float = 0.25,
    ) -> None:
        super().__init__("neuralphy_learning_tx", np.uint8, np.complex64, save_path, force)
        self.transmitter = LiveTransmitter(modem, peak, code, samples_per_symbol, rolloff)
        self.most_items = self.transmitter.most_labels
        self._feedback = ReturnLink(address, sending=False)
        self._show_points = self.publisher("points")
        self._refusal = ""
        self.listen("feedback", self._hear_message)

    def learned(self) -> Model | None:
        return self.transmitter.modem if self.transmitter.since else None

    def start(self) -> bool:
        self._feedback.open()
        return super().start()

    def stop(self) -> bool:
        self._feedback.close()
        return super().stop()

    def convert(self, items: Array) -> None:
        transmitter = self.transmitter
        for feedback in self._feedback.receive():
            self._hear(feedback)
        if transmitter.sent - transmitter.last_heard == _FRAMES_OF_PATIENCE:
            self.log.warn("no feedback comes from the receiver; the last good points stay")
        if (transmitter.sent - transmitter.since) % _FRAMES_A_REPORT == 0:
            self._show_points(
                samples_pdu(transmitter.modem.modulate(np.arange(transmitter.modem.m)))
            )
        self._outbox.add(transmitter.frame(items))

    def _hear_message(self, message: Any) -> None:
        self._hear(bytes(pmt.u8vector_elements(byte_vector(message))))

    def _hear(self, feedback: bytes) -> None:
        try:
            if self.transmitter.hear(feedback):
                self.log.info(f"new points are in use from frame {self.transmitter.since}")
        except InputError as error:
            if str(error) != self._refusal:
                self._refusal = str(error)
                self.log.warn(f"refused feedback, so the last good points stay: {error}")


class learning_rx(_End):
    """The samples of a `learning_tx` in; one label a byte out, or with `soft` their LLRs.

    `modem`, `peak` and the pulse are the transmitter's. Beside the stream it learns the link,
    trains better points and offers them at `address` and on the port "feedback". The first item of
    each frame has the tag "frame_number". A frame that fails its CRC is counted, and still put
    out. The ports "symbols" and "status" show what arrives and how well.
    """

    def __init__(
        self,
        modem: ModelLike,
        peak: float = 2.0,
        address: str = ADDRESS,
        soft: bool = False,
        save_path: PathLike | None = None,
        force: bool = False,
        seed: Seed = 0,
        samples_per_symbol: int = 4,
        rolloff: float = 0.25,
    ) -> None:
        from neuralphy.train.live.teacher import WINDOW_FRAMES, Teacher

        out_type = np.float32 if soft else np.uint8
        super().__init__("neuralphy_learning_rx", np.complex64, out_type, save_path, force)
        rng = np.random.default_rng(seed)
        self.receiver = LiveReceiver(
            modem,
            peak,
            self._reply,
            self._say,
            int(rng.integers(2**63)),
            samples_per_symbol,
            rolloff,
        )
        if soft:
            bits_for(resolve(modem, "modem").m)
        self.teacher = Teacher(self.receiver, rng)
        self._soft, self._stopping = soft, False
        self._gmi = 0.0
        self._feedback = ReturnLink(address, sending=True)
        self.address = self._feedback.address
        self._send_feedback = self.publisher("feedback")
        self._show_symbols, self._show_status = self.publisher("symbols"), self.publisher("status")
        self._teaching = BackgroundLearner(self._teach, self.log, WINDOW_FRAMES, share=0.7)
        self._following = BackgroundLearner(
            self.receiver.follow, self.log, WINDOW_FRAMES // 2, share=0.1
        )

    def learned(self) -> Model | None:
        return self.receiver.learned()

    def status(self) -> dict[str, Any]:
        """The counters, any problem, and the quality of the modem in use."""
        receiver = self.receiver
        since = receiver.announcement and receiver.announcement.since
        figures: dict[str, Any] = {"problem": receiver.problem, "since": since}
        figures |= {f"first_{name}": value for name, value in receiver.first_quality.items()}
        return dict(receiver.counters) | figures | receiver.in_use.quality

    def summary(self) -> str:
        """What learning has gained, as a line of text for a Function Probe and a label."""
        status = self.status()
        if status["problem"] or "first_gmi" not in status:
            return status["problem"] or "waiting for frames"
        self._gmi = status.get("gmi", self._gmi)  # New points have not been measured at once.
        return (
            f"GMI {status['first_gmi']:.2f} bits a symbol at first, and {self._gmi:.2f} after "
            f"{status['changes']} changes; "
            f"{status['failed']:,} of {status['frames']:,} frames failed"
        )

    def begin_stream(self) -> None:
        self.receiver.link.flush()

    def start(self) -> bool:
        self._stopping = False
        self._feedback.open()
        self._teaching.start()
        self._following.start()
        return super().start()

    def stop(self) -> bool:
        self._stopping = True
        self._teaching.stop()
        self._following.stop()
        self._feedback.close()
        return super().stop()

    def convert(self, items: Array) -> None:
        for delivery in self.receiver.process(items):
            if delivery.lesson:
                self._teaching.offer(delivery.lesson)
                self._following.offer(delivery.lesson)
            tag = 0, _FRAME_KEY, pmt.from_long(delivery.number)
            self._outbox.add(delivery.llrs() if self._soft else delivery.labels, [tag])
            if self.receiver.counters["frames"] % _FRAMES_A_REPORT == 0:
                self._show_symbols(samples_pdu(np.asarray(delivery.frame.symbols)[:2048]))
                self._show_status(pmt.to_pmt(self.status()))

    def _reply(self, feedback: bytes) -> None:
        self._feedback.send(feedback)
        if not pmt.is_null(self.message_subscribers(pmt.intern("feedback"))):
            self._send_feedback(bytes_pdu(feedback))

    def _say(self, text: str) -> None:
        (self.log.warn if text == self.receiver.problem else self.log.info)(text)
        self._show_status(pmt.to_pmt(self.status()))

    def _teach(self, lessons: list[Lesson]) -> None:
        def go_on(done: float) -> None:
            if self._stopping:
                raise _Stopped

        with contextlib.suppress(_Stopped):
            self.teacher.learn(lessons, go_on)
