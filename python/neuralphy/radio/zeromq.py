"""Samples between two processes on this machine, as gr-zeromq's PUSH Sink and PULL Source."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import zmq

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.radio.stream import CHUNK, POLL_SECONDS, Chunk, Sink, Source

_QUEUED_MESSAGES = 16
_LARGEST_MESSAGE = 1 << 24


@contextmanager
def zeromq_sink(port: int, patience: float) -> Iterator[Sink]:
    """Bind to 127.0.0.1. Nothing is dropped: sending waits `patience` seconds for a receiver."""
    address = f"tcp://127.0.0.1:{port}"
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.linger, socket.sndhwm, socket.sndtimeo = 0, _QUEUED_MESSAGES, int(patience * 1000)
        try:
            socket.bind(address)
        except zmq.ZMQError as error:
            raise InputError(f"cannot send on {address}: {error}") from None

        def send(samples: Array) -> None:
            try:
                for start in range(0, len(samples), CHUNK):
                    socket.send(samples[start : start + CHUNK].data)
            except zmq.Again:
                raise InputError(
                    f"no receiver took samples from {address} for {patience:g} s"
                ) from None

        yield send
        socket.linger = -1  # What is queued leaves before we do, unless the receiver has gone.


@contextmanager
def zeromq_source(port: int) -> Iterator[Source]:
    """Connect to 127.0.0.1, whether or not the sender is there yet."""
    with zmq.Context() as context, context.socket(zmq.PULL) as socket:
        socket.linger, socket.rcvhwm, socket.maxmsgsize = 0, _QUEUED_MESSAGES, _LARGEST_MESSAGE
        socket.connect(f"tcp://127.0.0.1:{port}")

        def chunks() -> Iterator[Chunk]:
            while True:
                message = socket.recv() if socket.poll(int(POLL_SECONDS * 1000)) else b""
                if len(message) % 8:
                    raise InputError(
                        f"port {port} does not carry bare complex samples; "
                        "in a ZMQ PUSH Sink, turn Pass Tags off"
                    )
                yield Chunk(np.frombuffer(message, np.complex64))

        yield Source(chunks(), live=True)
