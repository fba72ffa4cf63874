"""The recent samples of a stream."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.maths import energy

_LARGEST = 1e12  # Sums of the squares of larger samples would overflow.


class History:
    """Each antenna's samples by their position in the stream, with `lead` zeros before position 0.

    Several threads may read it at once, between calls to `append`.
    """

    def __init__(self, lead: int, antennas: int = 1) -> None:
        self.end = 0
        self._first = self._oldest = -lead
        self._samples = np.zeros((antennas, 2 * lead), np.complex64)

    def append(self, samples: Array) -> None:
        """Add (antennas, n) samples. Those that are NaN, infinite or absurdly large become 0."""
        count = samples.shape[1]
        self._reserve(count)
        new = self._samples[:, self.end - self._first :][:, :count]
        new[:] = samples
        for antenna in new:
            if not energy(antenna) < _LARGEST**2:
                antenna[
                    ~(np.abs(antenna.view(np.float32)) < _LARGEST).reshape(-1, 2).all(axis=1)
                ] = 0
        self.end += count

    def forget(self, position: int) -> None:
        """Nothing before `position` will be asked for again."""
        self._oldest = max(self._oldest, position)

    def between(self, start: int, end: int) -> Array:
        """A view: (antennas, end - start)."""
        return self._samples[:, start - self._first : end - self._first]

    def rows(self, starts: Array, width: int) -> Array:
        """`width` samples from each start: (frames, ...) to a new (frames, antennas, ..., width).

        Samples past the end are finite but arbitrary.
        """
        samples, places = self._samples, starts - self._first
        if (short := int(places.max()) + width - samples.shape[1]) > 0:
            first = int(places.min())
            samples, places = np.pad(samples[:, first:], ((0, 0), (0, short))), places - first
        antennas = np.arange(len(samples)).reshape(-1, *[1] * (starts.ndim - 1)) * samples.shape[1]
        return windows(samples, width)[places[:, None] + antennas]

    def _reserve(self, count: int) -> None:
        antennas, room = self._samples.shape
        if self.end + count - self._first > room:
            kept = self.between(self._oldest, self.end)
            if 2 * kept.shape[1] + count > room:
                self._samples = np.zeros(
                    (antennas, 3 * kept.shape[1] + count * 9 // 8), np.complex64
                )
            self._samples[:, : kept.shape[1]] = kept
            self._first = self._oldest


def windows(samples: Array, width: int) -> Array:
    """`sliding_window_view` of a contiguous array, flattened, in a twentieth of the time."""
    step = samples.itemsize
    return np.ndarray((samples.size - width + 1, width), samples.dtype, samples, 0, (step, step))
