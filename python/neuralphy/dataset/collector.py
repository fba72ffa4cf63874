"""From a receiver's frames to error rates and a dataset."""

from collections.abc import Sequence

from neuralphy.dataset.labelling import LabelledFrame, Labeller
from neuralphy.dataset.score import Score
from neuralphy.dataset.writer import DatasetWriter
from neuralphy.errors import InputError
from neuralphy.files import PathLike
from neuralphy.link import Format, Frame


class Collector:
    """Labels frames, keeps their `score`, and writes them to the dataset `path` if there is one.

    The receiver must keep its symbols. As a context manager it calls `flush` at the end.

    >>> from neuralphy.link import Receiver, Transmitter
    >>> from neuralphy.ofdm import FrameFormat
    >>> format = FrameFormat(modem="qam-16", code="ldpc-1/2")
    >>> bursts = Transmitter(format, test_pattern=True).bursts([bytes(100)] * 4)
    >>> receiver = Receiver(format, keep_symbols=True)
    >>> with Collector(format) as collector:
    ...     for burst in bursts[0], bursts[1], bursts[3]:
    ...         _ = receiver.process(burst)
    ...         collector.add(receiver.frames)
    >>> print(collector.score)
    BLER 0.25 (1 of 4), BER 0 (raw 0), GMI 4.000 bits
    """

    def __init__(
        self,
        format: Format,
        path: PathLike | None = None,
        force: bool = False,
        description: str = "",
    ) -> None:
        self.score = Score()
        self.writer = None if path is None else DatasetWriter(path, force, description)
        self._labeller = Labeller(format)

    def add(self, frames: Sequence[Frame]) -> None:
        if any(frame.status == "delivered" and frame.llrs is None for frame in frames):
            raise InputError("a Collector needs the frames of a Receiver with keep_symbols=True")
        self._keep(self._labeller.add(frames))

    def flush(self) -> None:
        """Keep the frames that were waiting for the next pattern frame to label them."""
        self._keep(self._labeller.flush())

    def _keep(self, frames: list[LabelledFrame]) -> None:
        self.score.add(frames)
        if self.writer:
            self.writer.write(frames)

    def __enter__(self) -> "Collector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.flush()
