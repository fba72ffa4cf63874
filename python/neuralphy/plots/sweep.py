"""A sweep's curves: measured points with their intervals, over the theory."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from neuralphy.evaluate.results import Point
from neuralphy.plots import literal, new_figure

_RATES = {
    "ber": "Bit error rate",
    "ser": "Symbol error rate",
    "bler": "Block error rate",
    "loss": "Packet loss",
}
_TITLES = _RATES | {"gmi": "GMI (bits a symbol)", "nmse": "NMSE (dB)"}


def draw(points: Sequence[Point], per_bit: bool = False) -> Figure:
    """A panel for each metric, against SNR or, with `per_bit`, Eb/N0.

    A rate with no errors is a triangle at its upper bound.
    """
    figure = new_figure(max(7, 5 * len({point.metric for point in points})), 4.8)
    draw_panels(figure, points, per_bit)
    return figure


def draw_panels(figure: FigureBase, points: Sequence[Point], per_bit: bool = False) -> None:
    """The same, into a figure or a part of one."""
    metrics = list(dict.fromkeys(point.metric for point in points))
    curves = list(dict.fromkeys((point.name, point.channel) for point in points))
    # What follows a semicolon is the receiver's part, which belongs to the curve.
    channels = sorted({channel.partition(";")[0] for _, channel in curves})
    title = "\n".join(textwrap.fill(channel, 90) for channel in channels)
    figure.suptitle(f"{literal(title)} (95% intervals)", fontsize="small")
    for metric, axes in zip(
        metrics, figure.subplots(1, len(metrics), squeeze=False)[0], strict=True
    ):
        shown = [point for point in points if point.metric == metric]
        for index, (name, channel) in enumerate(curves):
            own = [point for point in shown if (point.name, point.channel) == (name, channel)]
            if own:
                label = name + (
                    channel.removeprefix(channels[0]) if len(channels) == 1 else f"\n{channel}"
                )
                _draw_curve(axes, own, literal(label), f"C{index}", per_bit)
        if any(point.theory is not None for point in shown):
            axes.plot([], [], color="0.4", linewidth=1, label="theory")
        if any(point.shannon_db is not None for point in shown):
            axes.plot(
                [], [], "--", color="0.4", linewidth=1, label="Shannon's limit in white noise"
            )
        if metric in _RATES:
            if not all(point.value for point in shown):
                axes.plot([], [], "v", color="0.4", fillstyle="none", label="no errors: below this")
            lowest = min(point.value or point.high for point in shown)
            axes.set(ylim=(lowest / 4, 1.2), yscale="log")
        axes.set(xlabel="Eb/N0 (dB)" if per_bit else "SNR (dB)", ylabel=_TITLES[metric])
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")


def _draw_curve(axes: Axes, points: list[Point], label: str, colour: str, per_bit: bool) -> None:
    snr, value, low, high, theory = np.array(
        [(p.ebn0_db if per_bit else p.snr_db, p.value, p.low, p.high, p.theory) for p in points],
        float,
    ).T
    seen = (value > 0) | (points[0].metric not in _RATES)
    axes.errorbar(
        snr[seen],
        value[seen],
        np.abs([low, high] - value)[:, seen],
        fmt="o:" if points[0].theory is None else "o",
        markersize=3.5,
        capsize=2,
        color=colour,
        label=label,
    )
    axes.plot(snr[~seen], high[~seen], "v", color=colour, fillstyle="none")
    axes.plot(snr, theory, color=colour, linewidth=1)
    if (limit := points[0].shannon_db) is not None:
        axes.axvline(limit + snr[0] - points[0].snr_db, color=colour, linestyle="--", linewidth=1)
