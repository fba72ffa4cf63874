"""`sweep`: every trial at every SNR, each point to an error count."""

import concurrent.futures
import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Seed
from neuralphy.errors import InputError, integer
from neuralphy.evaluate.results import Point, estimate
from neuralphy.evaluate.tally import Tally, restore, save
from neuralphy.evaluate.trial import Task, Trial
from neuralphy.evaluate.workers import Cluster, Cores, Workers
from neuralphy.files import PathLike
from neuralphy.progress import Progress, silent

DEFAULT_ERRORS = 200
MAX_SNRS = 1000
MAX_COUNT = 10**15
SNR_LIMIT_DB = 80
_TASK_SECONDS = 0.2
_SAVE_SECONDS = 1.0
_MOST_TRIES = 5


def sweep(
    trials: Trial | Sequence[Trial],
    snr_db: ArrayLike | None = None,
    *,
    ebn0_db: ArrayLike | None = None,
    errors: int = DEFAULT_ERRORS,
    limit: int | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> list[Point]:
    """A `Point` for each trial, metric and SNR, in that order.

    Give `snr_db` or `ebn0_db`. A point stops at `errors` wrong symbols, blocks or packets, or else
    after `limit` of them in all.
    The work runs in `jobs` local processes (default: one a core), or on the Dask cluster at the
    address `scheduler`; the numbers depend on `seed` alone. `checkpoint` is a file in which the
    sums so far are kept, and from which a later call goes on.

    >>> from neuralphy.evaluate import ModemTrial
    >>> [point] = sweep(ModemTrial("qpsk", metrics="ber"), 6.0, jobs=1)
    >>> point.low < point.theory < point.high
    True
    """
    trials = [trials] if isinstance(trials, Trial) else list(trials)
    if not trials or not all(isinstance(trial, Trial) for trial in trials):
        raise InputError("give one or more of ModemTrial, CodedTrial, EstimatorTrial and LinkTrial")
    if (snr_db is None) == (ebn0_db is None):
        raise InputError("give either snr_db or ebn0_db")
    levels = (
        _checked_snrs("snr_db", snr_db) if ebn0_db is None else _checked_snrs("ebn0_db", ebn0_db)
    )
    shifts = [0.0 if ebn0_db is None else _ebn0_over_snr_db(trial) for trial in trials]
    errors = integer("errors", errors, 1, MAX_COUNT)
    limit = None if limit is None else integer("limit", limit, 1, MAX_COUNT)
    jobs = None if jobs is None else integer("jobs", jobs, 1, 1024)
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(2**63))
    seed = integer("seed", seed, 0, 2**63)
    curves = [
        [Tally(trial, db - shift, seed, errors, limit or trial.default_limit) for db in levels]
        for trial, shift in zip(trials, shifts, strict=True)
    ]
    tallies = [tally for curve in curves for tally in curve]
    with (
        _saving(tallies, checkpoint) as keep,
        contextlib.closing(Cluster(scheduler) if scheduler else Cores(jobs)) as workers,
    ):
        for _ in _Dispatcher(tallies, seed, workers).run():
            progress(sum(tally.done for tally in tallies) / len(tallies))
            keep()
    return [point for curve in curves for point in _points(curve)]


class _Dispatcher:
    """Keeps every worker supplied with tasks of a fifth of a second, and repeats lost ones."""

    def __init__(self, tallies: list[Tally], seed: int, workers: Workers) -> None:
        self._tallies, self._seed, self._workers = tallies, seed, workers
        self._pickled = {trial: cloudpickle.dumps(trial) for trial in {t.trial for t in tallies}}
        self._batches_a_task = dict.fromkeys(self._pickled, 1)
        self._running: dict[concurrent.futures.Future[Any], tuple[Tally, Task, int]] = {}

    def run(self) -> Iterator[None]:
        """Yields whenever some tasks have ended, and at least once a second."""
        try:
            while unfinished := [tally for tally in self._tallies if tally.done < 1]:
                self._supply(unfinished, 2 * self._workers.slots())
                ended, _ = concurrent.futures.wait(self._running, 1, "FIRST_COMPLETED")
                for future in ended:
                    self._collect(future)
                yield
        finally:
            for future in self._running:
                future.cancel()

    def _supply(self, tallies: list[Tally], wanted: int) -> None:
        for tally in tallies:
            while len(self._running) < wanted and (
                batches := tally.claim(self._batches_a_task[tally.trial])
            ):
                pickled = self._pickled[tally.trial]
                task = Task(
                    pickled, tally.snr_db, self._seed, tally.limit, batches, tally.errors_wanted
                )
                self._running[self._workers.submit(task)] = tally, task, 1

    def _collect(self, future: "concurrent.futures.Future[Any]") -> None:
        tally, task, tries = self._running.pop(future)
        try:
            rows, seconds = future.result()
        except self._workers.casualties:
            if tries == _MOST_TRIES:
                raise ChildProcessError(
                    f"{tries} workers in turn died on {tally.trial.name} at {task.snr_db:g} dB"
                ) from None
            self._workers.slots()
            self._running[self._workers.submit(task)] = tally, task, tries + 1
        else:
            tally.add(task.batches.start, rows)
            self._batches_a_task[tally.trial] = int(np.clip(_TASK_SECONDS / seconds, 1, 1000))


@contextlib.contextmanager
def _saving(tallies: list[Tally], path: PathLike | None) -> Iterator[Callable[[], None]]:
    """Restores the tallies, and saves them at the end and, when asked, up to once a second."""
    if path is None:
        yield lambda: None
        return
    restore(tallies, path)
    saved_at = -np.inf

    def keep() -> None:
        nonlocal saved_at
        if time.monotonic() > saved_at + _SAVE_SECONDS:
            save(tallies, path)
            saved_at = time.monotonic()

    try:
        yield keep
    finally:
        if any(tally.count for tally in tallies):
            save(tallies, path)


def _points(curve: list[Tally]) -> Iterator[Point]:
    trial = curve[0].trial
    for index, metric in enumerate(trial.metrics, 1):
        exact = trial.theory(metric, np.array([tally.snr_db for tally in curve]))
        for place, tally in enumerate(curve):
            total, squares = tally.sums[2 * index : 2 * index + 2].tolist()
            yield Point(
                trial.name,
                trial.setting,
                metric,
                tally.snr_db,
                *estimate(metric, tally.count, total, squares, trial.bits),
                None if exact is None else float(exact[place]),
                tally.errors,
                tally.count,
                trial.unit,
                round(tally.snr_db + _ebn0_over_snr_db(trial), 9) if trial.ebn0_over_snr else None,
                trial.shannon_db,
            )


def _ebn0_over_snr_db(trial: Trial) -> float:
    if trial.ebn0_over_snr is None:
        raise InputError(f"{trial.name} carries no bits, so it has no Eb/N0; give SNRs")
    return float(10 * np.log10(trial.ebn0_over_snr))


def _checked_snrs(name: str, values: object) -> list[float]:
    snrs = np.asarray(values)
    if snrs.dtype.kind not in "iuf" or not 1 <= snrs.size <= MAX_SNRS:
        raise InputError(f"{name} must be 1 to {MAX_SNRS:,} numbers")
    if not (np.abs(snrs) <= SNR_LIMIT_DB).all():
        raise InputError(f"every {name} must be within ±{SNR_LIMIT_DB} dB")
    # Rounding gives 0.3 and 3 * 0.1 one seed, and adding zero does the same for -0.0 and 0.0.
    return (np.unique(snrs.astype(float).round(9)) + 0.0).tolist()
