"""Received frames with their true bits: labelling, error rates, and the files that hold them."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.dataset.collector import Collector
    from neuralphy.dataset.records import Records, load
    from neuralphy.dataset.score import Score
    from neuralphy.dataset.simulation import simulate

__all__ = ["Collector", "Records", "Score", "load", "simulate"]
__getattr__ = exports(
    __name__,
    {
        "Collector": "collector",
        "Records": "records",
        "Score": "score",
        "load": "records",
        "simulate": "simulation",
    },
)
