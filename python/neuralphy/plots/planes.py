"""Information planes and the loss, as Fig. 5 of Liu et al."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure, FigureBase

from neuralphy.arrays import Array
from neuralphy.information.planes import PLANES, InformationPlanes
from neuralphy.plots import literal, new_figure

_MARKERS = "os^DvPX*<>"
_POINTS_A_CURVE = 250


def draw(models: Sequence[InformationPlanes]) -> Figure:
    """Planes I, II and III and the loss of each record, coloured by iteration."""
    figure = new_figure(11, 9 * len(models))
    for part, record in zip(
        figure.subfigures(len(models), squeeze=False).flat, models, strict=True
    ):
        _draw_record(part, record)
    return figure


def _draw_record(figure: FigureBase, record: InformationPlanes) -> None:
    # Most of the movement comes early, so early steps get more of the points and of the colours.
    spacing = np.linspace(0, 1, _POINTS_A_CURVE) ** 2
    shown = np.unique(np.round(spacing * (len(record.steps) - 1)).astype(int))
    colours = ScalarMappable(PowerNorm(0.5, record.steps.min(), record.steps.max() + 1), "viridis")
    panels = figure.subplots(2, 2).flatten()
    for axes, name in zip(panels, PLANES, strict=False):
        _draw_plane(axes, record, name, shown, colours)
    loss = panels[-1]
    loss.plot(record.steps, record.loss, color="0.75", linewidth=0.6, zorder=1)
    loss.scatter(record.steps[shown], record.loss[shown], 10, colours.to_rgba(record.steps[shown]))
    loss.set(title="Loss", xlabel="iteration", yscale="log" if record.loss.min() > 0 else "linear")
    loss.grid(alpha=0.3)
    figure.colorbar(colours, ax=list(panels), label="iteration", aspect=40)
    figure.suptitle(
        f"{literal(record.name)}: V is the input, V' the output, T a layer and T' its mirror"
    )


def _draw_plane(
    axes: Axes, record: InformationPlanes, name: str, shown: Array, colours: ScalarMappable
) -> None:
    x, y = record.plane(name)
    shades = colours.to_rgba(record.steps[shown])
    for curve, marker in zip(range(x.shape[1]), cycle(_MARKERS)):
        label = record.layers[curve]
        if name != "I":
            label = f"{label} and {record.layers[-1 - curve]}"
        axes.scatter(x[shown, curve], y[shown, curve], 12, shades, marker=marker, linewidths=0)
        last = x[-1, curve], y[-1, curve]
        axes.plot(*last, marker, color="crimson", fillstyle="none", label=literal(label))
    on_diagonal = min(x.max(), y.max())
    axes.axline((on_diagonal, on_diagonal), slope=1, color="0.5", linewidth=0.8, linestyle="--")
    across, up = PLANES[name]
    axes.set(title=f"Plane {name}", xlabel=f"{across} (bits)", ylabel=f"{up} (bits)")
    axes.grid(alpha=0.3)
    axes.legend(title="layer, at the end", fontsize=8, title_fontsize=8)
