"""The time of each sample of a stream, and the gaps in it."""

import bisect
import math
from typing import NamedTuple

from neuralphy.errors import finite, positive


class _Mark(NamedTuple):
    position: int
    seconds: int
    fraction: float
    rate: float | None


class Timeline:
    """Without a stated time, the stream starts at 0 s. Without a sample rate it has no times."""

    def __init__(self, sample_rate: float | None) -> None:
        rate = None if sample_rate is None else positive("sample_rate", sample_rate)
        self._marks = [_Mark(0, 0, 0.0, rate)]
        self._gaps: list[int] = []
        self._stated = False
        self.has_rate = rate is not None

    def set(self, position: int, seconds: int, fraction: float) -> bool:
        """State the time at `position`, and return whether samples are missing before it."""
        last = self._marks[-1]
        mark = _Mark(position, int(seconds), finite("a fraction of a second", fraction), last.rate)
        gap = self._stated
        if gap and last.rate and (expected := self.time_at(position)):
            gap = abs(mark.seconds - expected[0] + mark.fraction - expected[1]) * last.rate > 0.5
        if gap:
            self._gaps.append(position)
        self._marks.append(mark)
        self._stated = True
        return gap

    def set_rate(self, position: int, sample_rate: float) -> None:
        rate, self.has_rate = positive("sample_rate", sample_rate), True
        if time := self.time_at(position):
            self._marks.append(_Mark(position, *time, rate))
        else:
            self._marks[-1] = self._marks[-1]._replace(rate=rate)

    def time_at(self, position: int) -> tuple[int, float] | None:
        """Whole seconds and a fraction, as in an `rx_time` tag."""
        mark = self._marks[self._index(position)]
        if mark.rate is None:
            return None
        fraction = mark.fraction + max(position - mark.position, 0) / mark.rate
        return mark.seconds + math.floor(fraction), fraction % 1

    def has_gap(self, start: int, length: int) -> bool:
        return bisect.bisect(self._gaps, start) < bisect.bisect_left(self._gaps, start + length)

    def forget(self, position: int) -> None:
        del self._marks[: self._index(position)]
        del self._gaps[: bisect.bisect(self._gaps, position)]

    def _index(self, position: int) -> int:
        return bisect.bisect(self._marks, position, lo=1, key=lambda mark: mark.position) - 1
