"""The recent samples of a stream."""

import numpy as np

from neuralphy.arrays import Array

_LARGEST = 1e12  # Sums of the squares of larger samples would overflow.


class History:
    """Samples by their position in the stream, which has `lead` zeros before position 0."""

    def __init__(self, lead: int) -> None:
        self.end = 0
        self._first = self._oldest = -lead
        self._samples = np.zeros(2 * lead, np.complex64)

    def append(self, samples: Array) -> None:
        """Add samples. Those that are NaN, infinite or absurdly large become zeros."""
        self._reserve(len(samples))
        new = self._samples[self.end - self._first :][: len(samples)]
        new[:] = samples
        parts = new.view(np.float32)
        if not -_LARGEST < parts.min() <= parts.max() < _LARGEST:
            new[~(np.abs(parts) < _LARGEST).reshape(-1, 2).all(axis=1)] = 0
        self.end += len(samples)

    def forget(self, position: int) -> None:
        """Nothing before `position` will be asked for again."""
        self._oldest = max(self._oldest, position)

    def between(self, start: int, end: int) -> Array:
        return self._samples[start - self._first : end - self._first]

    def rows(self, starts: Array, width: int) -> Array:
        """A copy of `width` samples from each start. Those past the end are arbitrary."""
        self._reserve(int(starts.max()) + width - self.end)
        return windows(self._samples, width)[starts - self._first]

    def _reserve(self, count: int) -> None:
        if self.end + count - self._first > len(self._samples):
            kept = self.between(self._oldest, self.end)
            if 2 * (len(kept) + count) > len(self._samples):
                self._samples = np.zeros(3 * (len(kept) + count), np.complex64)
            self._samples[: len(kept)] = kept
            self._first = self._oldest


def windows(samples: Array, width: int) -> Array:
    """`sliding_window_view` of a contiguous array, flattened, in a twentieth of the time."""
    step = samples.itemsize
    return np.ndarray((samples.size - width + 1, width), samples.dtype, samples, 0, (step, step))
