"""Samples between two processes on this machine, as gr-zeromq's PUSH Sink and PULL Source."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import zmq

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.radio.stream import CHUNK, POLL_SECONDS, Chunk, Sink, Source

_QUEUED_MESSAGES = 4
_LONGEST_WAIT = 2e6  # ZeroMQ counts milliseconds in 32 bits.


@contextmanager
def zeromq_sink(port: int, patience: float) -> Iterator[Sink]:
    """Bind to 127.0.0.1. Nothing is dropped: sending waits `patience` seconds for a receiver."""
    address, patience = f"tcp://127.0.0.1:{port}", min(patience, _LONGEST_WAIT)
    stalled = InputError(f"no receiver took samples from {address} for {patience:g} s")
    with (
        zmq.Context() as context,
        context.socket(zmq.PUSH) as socket,
        socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as departures,
    ):
        socket.linger, socket.sndhwm, departures.linger = 0, _QUEUED_MESSAGES, 0
        socket.sndtimeo = int(POLL_SECONDS * 1000)
        try:
            socket.bind(address)
        except zmq.ZMQError as error:
            raise InputError(f"cannot send on {address}: {error}") from None

        def send(samples: Array) -> None:
            start, deadline = 0, time.monotonic() + patience
            while start < len(samples):
                try:
                    socket.send(samples[start : start + CHUNK].data)
                    start, deadline = start + CHUNK, time.monotonic() + patience
                except zmq.Again:
                    if departures.poll(0):
                        raise BrokenPipeError(f"the receiver on {address} has gone") from None
                    if time.monotonic() > deadline:
                        raise stalled from None

        try:
            yield send
        finally:
            socket.disable_monitor()
        # What is queued leaves before we do, unless the receiver has gone or stalls.
        socket.linger, closing = int(patience * 1000), time.monotonic()
    if time.monotonic() - closing >= 0.99 * patience:
        raise stalled


@contextmanager
def zeromq_source(port: int) -> Iterator[Source]:
    """Connect to 127.0.0.1, whether or not the sender is there yet."""
    with zmq.Context() as context, context.socket(zmq.PULL) as socket:
        socket.linger, socket.rcvhwm = 0, _QUEUED_MESSAGES
        socket.connect(f"tcp://127.0.0.1:{port}")

        def receive() -> Iterator[bytes]:
            """The messages that wait, up to a chunk: a stock sink sends many small ones."""
            size, patience = 0, int(POLL_SECONDS * 1000)
            while size < 8 * CHUNK and socket.poll(0 if size else patience):
                message = socket.recv()
                if len(message) % 8:
                    raise InputError(
                        f"port {port} does not carry bare complex samples; "
                        "in a ZMQ PUSH Sink, turn Pass Tags off"
                    )
                size += len(message) or 1
                yield message

        def chunks() -> Iterator[Chunk]:
            while True:
                yield Chunk(np.frombuffer(b"".join(receive()), np.complex64))

        yield Source(chunks(), live=True)
