"""The running sums of one point, and the file that lets a sweep resume from them."""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neuralphy import __version__
from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.evaluate.trial import Trial
from neuralphy.files import PathLike, writing

_FORMAT = "neuralphy sweep 1"


class Tally:
    """Adds batches strictly in order, up to the first that reaches the error count or the limit.

    Batches beyond that one may have been computed, and are ignored.
    """

    def __init__(self, trial: Trial, snr_db: float, seed: int, errors: int, limit: int) -> None:
        self.trial, self.snr_db, self.limit = trial, snr_db, limit
        self._enough = errors
        job = [__version__, trial.identity(), trial.metrics, snr_db, seed, errors, limit]
        self.key = hashlib.sha256(json.dumps(job).encode()).hexdigest()[:32]
        self.sums = np.zeros(2 + 2 * len(trial.metrics))
        self._handed_out = 0
        self._early: dict[int, Array] = {}

    @property
    def count(self) -> int:
        return int(self.sums[0])

    @property
    def errors(self) -> int:
        return int(self.sums[1])

    @property
    def errors_wanted(self) -> int:
        return self._enough - self.errors

    @property
    def done(self) -> float:
        """The share of this point's work that is done."""
        return min(1.0, max(self.errors / self._enough, self.count / self.limit))

    @property
    def _added(self) -> int:
        return math.ceil(self.count / self.trial.batch)

    def claim(self, most: int) -> range:
        """The next batches that are likely to be needed. There may be none for now."""
        if self.done == 1:
            return range(0)
        likely = math.ceil(self._added * self._enough / max(self.errors, 1))
        end = min(max(likely, self._added + 1), math.ceil(self.limit / self.trial.batch))
        start = max(self._handed_out, self._added)
        self._handed_out = max(start, min(end, start + most))
        return range(start, self._handed_out)

    def add(self, first: int, rows: Array) -> None:
        """Take a task's rows, which start at batch number `first`."""
        self._early[first] = rows
        while self.done < 1 and self._added in self._early:
            for row in self._early.pop(self._added):
                if self.done < 1:
                    self.sums = self.sums + row


def save(tallies: Sequence[Tally], path: PathLike) -> None:
    points = {tally.key: tally.sums.tolist() for tally in tallies}
    with writing(path, force=True) as scratch:
        scratch.write_text(json.dumps({"format": _FORMAT, "points": points}))


def restore(tallies: Sequence[Tally], path: PathLike) -> None:
    """Take up the sums of each point that the file holds with the very same settings."""
    path = Path(path).expanduser()
    if not path.exists():
        return
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] != _FORMAT:
            raise ValueError
        for tally in tallies:
            sums = np.array(saved["points"].get(tally.key, tally.sums), float)
            if sums.shape != tally.sums.shape or not (np.isfinite(sums) & (sums >= 0)).all():
                raise ValueError
            tally.sums = sums
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(f"{path} is not a sweep's checkpoint; move or remove it") from None
