"""The one thread limiter.

On small products, further threads only wait for each other, starve a flowgraph, and make results
depend on the number of cores.
"""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS, and torch if it has been imported, to one thread."""
    with _one_blas_thread(), _one_torch_thread():
        yield


@functools.lru_cache(maxsize=1)
def _pools(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only after an import, which may add one."""
    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last thread to leave is the one that lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """torch keeps a count for each calling thread."""
    torch = sys.modules.get("torch")
    with ExitStack() as restore:
        if torch and hasattr(torch, "set_num_threads") and (count := torch.get_num_threads()) > 1:
            torch.set_num_threads(1)
            restore.callback(torch.set_num_threads, count)
        yield
