"""The region that a controller admits, and how a run went."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neuralphy.admission import Controller, Link, Log, Policy, most_that_fit
from neuralphy.plots import literal, new_figure

_EDGE_POINTS = 120


def draw(models: Sequence[Controller]) -> Figure:
    """Each controller's admitted region."""
    figure = new_figure(5.5 * len(models), 4.5)
    for axes, model in zip(figure.subplots(1, len(models), squeeze=False)[0], models, strict=True):
        names = [f"class {kind}" for kind in range(len(model.peaks))]
        draw_region(axes, {model.name: model}, names)
    return figure


def draw_study(
    policies: Mapping[str, Policy],
    runs: Mapping[str, Log],
    names: Sequence[str],
    link: Link,
    target_loss: float,
) -> Figure:
    """The policies' regions, and the load and loss of their runs. The first is the subject."""
    figure = new_figure(12.5, 5.2)
    axes = figure.subplot_mosaic([["region", "load"], ["region", "loss"]], width_ratios=[4, 5])
    draw_region(axes["region"], policies, names)
    for index, run in enumerate(runs.values()):
        style: dict[str, Any] = {"color": f"C{index}", "zorder": 3 if index == 0 else 2}
        starts = np.arange(0, len(run), max(1, len(run) // 150))
        sizes = np.diff([*starts, len(run)])
        offered, lost = (np.add.reduceat(cells, starts) for cells in (run.offered, run.lost))
        full = sizes * link.capacity * link.interval
        axes["load"].plot(starts + sizes, (offered - lost) / full, **style)
        axes["loss"].plot(starts + sizes, lost.cumsum() / offered.cumsum().clip(1e-300), **style)
    axes["loss"].axhline(target_loss, color="black", linestyle="--", label="target")
    axes["loss"].legend(loc="upper right")
    axes["load"].set(ylabel="load carried / capacity", ylim=(0, 1.02), title="The run")
    axes["loss"].set(xlabel="interval", ylabel="loss so far", ylim=(0, 2 * target_loss))
    for name in ("load", "loss"):
        axes[name].grid(alpha=0.3)
    return figure


def draw_region(axes: Axes, policies: Mapping[str, Policy], names: Sequence[str]) -> None:
    """For two classes, the mixes that each policy admits; otherwise each class's limit alone."""
    none = np.zeros(len(names))
    for index, (label, policy) in enumerate(policies.items()):
        style: dict[str, Any] = {"color": f"C{index}", "label": literal(label)}
        limits = [most_that_fit(policy, none, kind) for kind in range(len(names))]
        if len(names) != 2:
            width = 0.8 / len(policies)
            places = np.arange(len(names)) + (index + 0.5) * width - 0.4
            axes.bar(places, limits, width, **style)
            continue
        first = np.unique(np.linspace(0, limits[0], _EDGE_POINTS).round())
        second = [most_that_fit(policy, np.array([count, 0]), 1) for count in first]
        edge = [*first, first[-1]], [*second, 0]
        axes.plot(*edge, zorder=3 if index == 0 else 2, **style)
        if index == 0:
            axes.fill_between(*edge, color="C0", alpha=0.15, linewidth=0)
    if len(names) == 2:
        across, up = (f"connections of {literal(name)}" for name in names)
        axes.set(xlabel=across, ylabel=up, xlim=(0, None), ylim=(0, None), title="Admitted region")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        axes.set_xticks(range(len(names)), [literal(name) for name in names])
        axes.set(ylabel="connections", title="Admitted of each class alone")
        axes.margins(y=0.3)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="upper right")
