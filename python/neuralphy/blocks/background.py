"""What the blocks that learn while running share: a thread beside the stream, and saving."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from neuralphy.errors import InputError
from neuralphy.files import PathLike, check_writable
from neuralphy.models import Model

T = TypeVar("T")


class BackgroundLearner(Generic[T]):
    """Calls `learn` on its own thread, with all that was offered since the last call.

    `offer` never waits: past a total size of `backlog` the oldest items are dropped, and their
    size is added to `skipped`. Learning competes with the stream for the interpreter, so the
    thread rests for long enough to use only `share` of a core. An exception in `learn` goes to
    `log`, and learning goes on.
    """

    def __init__(
        self, learn: Callable[[list[T]], None], log: Any, backlog: int, share: float = 0.2
    ) -> None:
        self.skipped = 0
        self._learn, self._log = learn, log
        self._backlog, self._rest = backlog, 1 / share - 1
        self._waiting: deque[tuple[T, int]] = deque()
        self._size = 0
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def offer(self, item: T, size: int = 1) -> None:
        """Hand over an item, which must not be a view of a stream's buffer."""
        with self._changed:
            self._waiting.append((item, size))
            self._size += size
            while self._size - self._waiting[0][1] >= self._backlog:
                _, dropped = self._waiting.popleft()
                self._size -= dropped
                self.skipped += dropped
            self._changed.notify()

    def start(self) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, name="neuralphy-learner", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Learn from what is still waiting, then end the thread."""
        with self._changed:
            self._stopping.set()
            self._changed.notify()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        while items := self._take():
            began = time.thread_time()
            try:
                self._learn(items)
            except Exception as error:
                self._log.error(f"learning failed, so the last good model stays: {error!r}")
            self._stopping.wait(self._rest * (time.thread_time() - began))

    def _take(self) -> list[T]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._stopping.is_set())
            items = [item for item, _ in self._waiting]
            self._waiting.clear()
            self._size = 0
        return items


class ModelSaver:
    """Saves what a block has learned. `learned` gives the model, or None if there is none yet.

    Without `force`, a file that someone else wrote at `path` is kept, and the model goes to
    NAME-2, NAME-3 and so on. Later saves replace that same file. With no path nothing is saved.
    """

    def __init__(
        self, learned: Callable[[], Model | None], log: Any, path: PathLike | None, force: bool
    ) -> None:
        self.path = check_writable(path, force=True) if path else None
        self._learned, self._log, self._may_replace = learned, log, force
        self._lock = threading.Lock()

    def save(self) -> Path:
        """Write the model file, and return where."""
        if self.path is None:
            raise InputError("there is nowhere to save the model: give the block a save_path")
        if (model := self._learned()) is None:
            raise InputError(f"nothing has been learned yet, so {self.path} was not written")
        with self._lock:
            if not self._may_replace:
                self.path = _unused(self.path)
            model.save(self.path, self._may_replace)
            self._may_replace = True
        self._log.info(f"saved the learned model as {self.path}")
        return self.path

    def save_at_stop(self) -> None:
        """`save` for a block's `stop`, which must not raise."""
        if self.path is not None:
            try:
                self.save()
            except (InputError, OSError) as error:
                self._log.warn(str(error))


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())
