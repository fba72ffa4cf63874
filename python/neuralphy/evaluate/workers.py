"""Where tasks run: this machine's cores, or a Dask cluster."""

import asyncio
import concurrent.futures
import signal
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from typing import Any, Protocol

import loky

from neuralphy.errors import InputError
from neuralphy.evaluate.trial import Task

_CONNECT_SECONDS = 10
_NO_WORKER_SECONDS = 60
_IDLE_SECONDS = 10
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Workers(Protocol):
    casualties: tuple[type[BaseException], ...]
    """What a task raises when its worker died, so that it is worth another try."""

    def slots(self) -> int:
        """How many tasks can run at once."""

    def submit(self, task: Task) -> "Future[Any]": ...

    def close(self) -> None: ...


class Cores:
    """Local processes. They outlive the sweep by some seconds, so the next one starts at once."""

    casualties: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs or loky.cpu_count()
        self._thread = concurrent.futures.ThreadPoolExecutor(1)

    def slots(self) -> int:
        return self._jobs

    def submit(self, task: Task) -> "Future[Any]":
        return self._executor().submit(task.run)

    def _executor(self) -> Executor:
        if self._jobs == 1:
            return self._thread
        # This replaces a pool that has lost a process. Ctrl-C is for the parent to handle.
        return loky.get_reusable_executor(
            self._jobs,
            timeout=_IDLE_SECONDS,
            initializer=_ignore_interrupts,
            env=_ONE_THREAD,
        )

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


class Cluster:
    """The workers of a Dask scheduler. They may come and go during the sweep."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("a scheduler needs Dask: pip install 'dask[distributed]'") from None
        try:
            # Given an unknown scheme, the client would wait, and then fail in its destructor too.
            distributed.comm.registry.get_backend(distributed.comm.parse_address(address)[0])
        except ValueError:
            raise InputError(
                f"{address!r} is not a Dask scheduler's address; write tcp://HOST:PORT"
            ) from None
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._address = address
        self._executor = self._client.get_executor(pure=False)
        self.casualties: tuple[type[BaseException], ...] = (
            distributed.KilledWorker,
            CancelledError,
        )

    def slots(self) -> int:
        try:
            if self._client.status != "running":
                raise ConnectionError
            self._client.wait_for_workers(1, timeout=_NO_WORKER_SECONDS)
            return max(1, sum(self._client.nthreads().values()))
        except (TimeoutError, asyncio.TimeoutError):  # These differ before Python 3.11.
            problem = f"has had no workers for {_NO_WORKER_SECONDS} s"
        except OSError:
            problem = "has stopped answering"
        raise ConnectionError(f"the Dask scheduler at {self._address} {problem}")

    def submit(self, task: Task) -> "Future[Any]":
        return self._executor.submit(Task.run, task)

    def close(self) -> None:
        self._client.close()


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
