"""The error of channel compressors against their bits, and where the bits go."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neuralphy.compression import Compressor
from neuralphy.plots import literal, new_figure

_STYLES = {
    "autoencoder": ("autoencoder", "C3"),
    "subspace": ("principal subspace", "C1"),
    "truncation": ("truncation in the delay domain", "C0"),
    "taps": ("strongest DFT taps", "C7"),
}


def draw(models: Sequence[Compressor]) -> Figure:
    """Each model's error as measured in training, and the fields of its code."""
    figure = new_figure(10, 4)
    errors, fields = figure.subplots(1, 2)
    curves: dict[str, dict[int, float]] = {}
    for row, model in enumerate(models):
        if "nmse_db" in model.quality:
            curves.setdefault(model.kind.partition(".")[2], {})[model.bits] = model.quality[
                "nmse_db"
            ]
        widths = model.widths[model.widths > 0]
        bars = fields.barh(
            row, widths, left=widths.cumsum() - widths, height=0.5, edgecolor="white"
        )
        if len(widths) <= 32:
            fields.bar_label(bars, label_type="center", color="white", size=8)
    draw_curves(errors, curves, "On responses that were not trained on")
    fields.set_yticks(range(len(models)), [literal(model.name) for model in models])
    fields.set(title="The fields of the code", xlabel="bits", ylim=(len(models), -1))
    return figure


def draw_curves(axes: Axes, curves: Mapping[str, Mapping[int, float]], title: str) -> None:
    """NMSE in dB against bits, for each method."""
    for method, points in curves.items():
        label, colour = _STYLES[method]
        axes.plot(*zip(*sorted(points.items()), strict=True), "o-", color=colour, label=label)
    axes.set(title=title, xlabel="bits a response", ylabel="NMSE (dB)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    if curves:
        axes.legend()
