"""ZeroMQ as the stand-in for a radio's return link: it never waits, and may lose messages."""

import contextlib
import weakref

import zmq

from neuralphy.errors import InputError
from neuralphy.train.live.feedback import MAX_BYTES

_QUEUE = 64


class ReturnLink:
    """One end. The sending end binds `address`. With an empty address nothing is sent or heard.

    Messages are raw bytes. GNU Radio's own ZeroMQ blocks would parse them before we could check.
    """

    def __init__(self, address: str, sending: bool) -> None:
        self.address, self._sending = address, sending
        self._socket: zmq.Socket[bytes] | None = None
        self.open()

    def open(self) -> None:
        if self._socket or not self.address:
            return
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        socket = context.socket(zmq.PUB if self._sending else zmq.SUB)
        socket.linger, socket.hwm, socket.maxmsgsize = 0, _QUEUE, MAX_BYTES
        # A context that is collected together with its open socket waits for it for ever.
        self._release = weakref.finalize(self, _release, socket)
        try:
            if self._sending:
                socket.bind(self.address)
                self.address = socket.getsockopt_string(zmq.LAST_ENDPOINT)
            else:
                socket.subscribe(b"")
                socket.connect(self.address)
        except zmq.ZMQError as error:
            self._release()
            raise InputError(
                f"cannot use {self.address!r} for feedback: {zmq.strerror(error.errno or 0)}"
            ) from None
        self._socket = socket

    def close(self) -> None:
        if self._socket:
            self._release()
            self._socket = None

    def send(self, message: bytes) -> None:
        if self._socket:
            self._socket.send(message, zmq.NOBLOCK)

    def receive(self) -> list[bytes]:
        """The messages that are waiting, up to a queue's worth."""
        messages: list[bytes] = []
        with contextlib.suppress(zmq.Again):
            while self._socket and len(messages) < _QUEUE:
                messages.append(self._socket.recv(zmq.NOBLOCK))
        return messages


def _release(socket: "zmq.Socket[bytes]") -> None:
    socket.close()
    socket.context.term()  # Only after this is the port free for a restart.
