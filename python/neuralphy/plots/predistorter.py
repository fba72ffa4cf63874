"""What a predistorter does to a signal."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from neuralphy.plots.amplifier import draw_signals, noise_up_to
from neuralphy.single_carrier.predistortion import CascadePredistorter, Predistorter


def draw(models: Sequence[Predistorter]) -> Figure:
    """Each predistorter's output for noise that fills a quarter of the band."""
    signals = {}
    for model in models:
        x = noise_up_to(model.peak if isinstance(model, CascadePredistorter) else 1.0)
        signals[model.name] = x, model.process(x)
    return draw_signals(signals)
