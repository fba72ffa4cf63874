"""What `neuralphy rx` makes of the test pattern, and its --dataset."""

import click

from neuralphy.cli.link_figures import echo_between_figures
from neuralphy.cli.listening import Output, Result
from neuralphy.dataset import Collector
from neuralphy.link import Frame


class Collection(Output):
    """Every frame goes to `collector`. Pattern frames keep `result` listening even if they fail."""

    def __init__(self, collector: Collector, result: Result | None) -> None:
        self._collector, self._result = collector, result

    def take_frames(self, frames: list[Frame]) -> None:
        before = self._collector.score.sent
        self._collector.add(frames)
        if self._result:
            self._result.heard += self._collector.score.sent > before

    def conclude(self) -> None:
        self._collector.flush()
        if (writer := self._collector.writer) and writer.count:
            name = click.format_filename(writer.path)
            echo_between_figures(f"Wrote {writer.count:,} frames to the dataset {name}")
