"""A receiver that writes every frame to a dataset."""

from collections.abc import Iterable

from neuralphy.blocks.packet_rx import PacketReceiver
from neuralphy.dataset import Collector, Score
from neuralphy.errors import InputError
from neuralphy.files import PathLike
from neuralphy.link import Format, Receiver
from neuralphy.models import ModelLike
from neuralphy.ofdm.estimators import EstimatorLike


class dataset_sink(PacketReceiver):
    """Receives the frames of any `format`, and writes each to the dataset in the folder `path`.

    With no `path` it only keeps the `score` of the test pattern. A dataset that exists is replaced
    only with `force`, and a restart adds to the one that was begun. A full disk ends the flowgraph,
    and keeps the frames that fit. See `PacketReceiver` for the ports, and `Receiver` for the rest.
    """

    def __init__(
        self,
        path: PathLike | None,
        format: Format,
        antennas: int = 1,
        modems: Iterable[ModelLike] = (),
        estimator: EstimatorLike = "auto",
        sample_rate: float | None = None,
        force: bool = False,
    ) -> None:
        if not isinstance(format, Format):
            raise InputError(f"format must be a FrameFormat, not {format!r}")
        receiver = Receiver(format, estimator, sample_rate, antennas=antennas, modems=modems)
        self.collector = Collector(format, path or None, force, "Received by the Dataset Sink")
        super().__init__("dataset_sink", receiver)
        self.frame_observers.append(self.collector.add)

    @property
    def score(self) -> Score:
        return self.collector.score

    def summary(self) -> str:
        return f"{super().summary()}; {self.score}"

    def stop(self) -> bool:
        if not self.error:
            try:
                self.receiver.flush()
                self.collector.add(self.receiver.frames)
                self.collector.flush()
            except InputError as error:
                self.error = error
                self.log.error(str(error))
        self.log.info(self.summary())
        return super().stop()
