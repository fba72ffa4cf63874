"""Ctrl-C, SIGTERM and SIGHUP as exceptions, raised only where they are safe and cannot be lost."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from types import FrameType

STOPS = (KeyboardInterrupt, SystemExit)
"""What a signal raises: the first for Ctrl-C, and the second for the others."""

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_RETRY_SECONDS = 0.05


@dataclass
class _State:
    held: bool = False
    pending: int | None = None


_state = _State()


@contextmanager
def as_exceptions() -> Iterator[None]:
    """Make the signals unwind the main thread. One that is ignored, as under nohup, stays so."""
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    heeded = {n: old for n, old in handlers.items() if old not in (signal.SIG_IGN, None)}
    for number in heeded:
        signal.signal(number, _handle)
    try:
        yield
    finally:
        _state.pending = None
        for number, handler in heeded.items():
            signal.signal(number, handler)


def held() -> AbstractContextManager[None]:
    """Put a signal off until the body has ended, or has reached a part that is `allowed`."""
    return _holding(True)


def allowed() -> AbstractContextManager[None]:
    """Let a signal interrupt the body. Whatever may block while signals are `held` needs this."""
    return _holding(False)


@contextmanager
def _holding(hold: bool) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = _state.held
    try:
        _state.held = hold
        _raise_if_due()
        yield
    finally:
        _state.held = before
    _raise_if_due()


def _handle(number: int, frame: FrameType | None) -> None:
    _state.pending = number
    stack = traceback.walk_stack(frame) if frame else ()
    if any(caller.f_code.co_name == "_find_and_load" for caller, _ in stack):
        # An import may lose the exception: gr-fec's makes it an ImportError, and catches that.
        retry = threading.Timer(_RETRY_SECONDS, _send_again)
        retry.daemon = True
        retry.start()
    else:
        _raise_if_due()


def _send_again() -> None:
    if number := _state.pending:
        signal.pthread_kill(threading.main_thread().ident or 0, number)


def _raise_if_due() -> None:
    if _state.pending and not _state.held:
        number, _state.pending = _state.pending, None
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
