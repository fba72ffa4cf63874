"""Modems side by side: points, decision regions, and their curves in white noise."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuralphy.arrays import Array
from neuralphy.evaluate.results import Point
from neuralphy.modem import Constellation, GaussianModem, Modem, metrics
from neuralphy.plots import literal, new_figure
from neuralphy.plots.sweep import draw_panels

_PANEL_INCHES = 4.2
_COLUMNS = 3
_PIXELS = 500
_MOST_LABELS = 64
_MOST_PROJECTED = 8
_LOWEST_SER = 1e-6


def draw(models: Sequence[Modem], measured: Sequence[Point] = ()) -> Figure:
    """A panel for each modem, above their curves: in white noise, or else the `measured` ones."""
    columns = min(len(models), _COLUMNS)
    rows = -(-len(models) // columns)
    figure = new_figure(_PANEL_INCHES * max(columns, 2), _PANEL_INCHES * (rows + 1) + 0.4)
    above, below = figure.subfigures(2, squeeze=False, height_ratios=[rows * 1.15, 1]).flat
    panels = above.subfigures(rows, columns, squeeze=False).flat
    for modem, panel in zip(models, panels, strict=False):
        figures = metrics.geometry(modem)
        panel.suptitle(
            f"{literal(modem.name)}: M = {modem.m}, N = {modem.n}\n"
            f"d²/E = {figures['distance_ratio']:.4g}, "
            f"peak/mean = {figures['peak_to_mean_db']:.2f} dB",
            fontsize="medium",
        )
        if modem.n <= 2:
            draw_regions(panel.add_subplot(), modem)
        elif modem.n == 3:
            draw_solid(panel.add_subplot(projection="3d"), modem)
        else:
            _draw_projections(panel, modem)
    if measured:
        draw_panels(below, measured)
    else:
        _draw_curves(below, models)
    return figure


def useful_snrs(modems: Sequence[Modem], step: float) -> Array:
    """SNRs in dB around those at which Shannon's bound allows the modems' rates."""
    bounds = [10 * np.log10(2.0 ** min(2 * np.log2(m.m) / m.n, 21) - 1) for m in modems]
    return np.arange(round(min(bounds)) - 10, max(bounds) + 15, step)


def draw_regions(axes: Axes, modem: Modem, received: Array | None = None) -> None:
    """The points and the decoder's own regions, for N = 1 or 2, over any complex samples.

    Where a learned channel moves the points, dots show where they arrive and crosses what is sent.
    """
    sent = _in_plane(modem.points)
    arriving = _in_plane(modem.means) if isinstance(modem, GaussianModem) else sent
    reach = 1.25 * np.abs(arriving).max()
    if np.abs(arriving - sent).max() > 0.02 * reach:
        axes.plot(*sent.T, "x", color="0.4", markersize=3, label="sent")
        axes.plot([], [], "k.", label="as received")
        axes.legend(loc="upper right", fontsize="xx-small")
    if hasattr(modem, "frame_llrs"):  # It decides whole frames, so it has no regions.
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect=1)
    else:
        _shade_regions(axes, modem, reach)
    if received is not None:
        axes.plot(received.real, received.imag, ".", color="C0", markersize=1, alpha=0.4)
    axes.plot(*arriving.T, "k.", markersize=np.clip(40 / modem.m**0.5, 1, 7))
    if modem.m <= _MOST_LABELS:
        bits = modem.bits_per_symbol if modem.m in (2, 4, 8, 16, 32) else 0
        for label, point in enumerate(arriving):
            axes.annotate(
                f"{label:0{bits}b}" if bits else str(label),
                point,
                (0, 3),
                textcoords="offset points",
                ha="center",
                fontsize=8 if modem.m <= 16 else 5,
            )
    axes.set(xlabel="I", ylabel="Q", xlim=(-reach, reach), ylim=(-reach, reach))


def draw_solid(axes: Any, modem: Modem) -> None:
    """Points in three dimensions on 3-D axes, with nearest neighbours joined."""
    points = modem.points
    axes.scatter(*points.T, c=_colours(modem.m), edgecolors="k", s=np.clip(800 / modem.m, 2, 50))
    if modem.m <= _MOST_LABELS:
        gaps = np.linalg.norm(points[:, None] - points, axis=2)
        for pair in np.argwhere(np.triu(gaps < 1.05 * gaps[gaps > 0].min(), 1)):
            axes.plot(*points[pair].T, color="0.5", linewidth=0.6)
    reach = np.abs(points).max()
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), zlim=(-reach, reach))
    axes.set_box_aspect((1, 1, 1))
    axes.locator_params(nbins=4)


def _draw_projections(panel: Any, modem: Modem) -> None:
    """Each pair of coordinates, as a triangle of small plots."""
    shown = min(modem.n, _MOST_PROJECTED)
    grid = panel.add_gridspec(shown - 1, shown - 1, left=0, right=1)
    reach = 1.15 * np.abs(modem.points).max()
    size = np.clip(400 / (shown * modem.m**0.5), 1, 25)
    for across, up in itertools.combinations(range(shown), 2):
        axes = panel.add_subplot(grid[up - 1, across], xticks=[], yticks=[], aspect=1)
        axes.scatter(*modem.points[:, [across, up]].T, size, _colours(modem.m), linewidths=0)
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
        axes.set_xlabel(f"x{across}" if up == shown - 1 else "", fontsize="small")
        axes.set_ylabel("" if across else f"x{up}", fontsize="small")


def _draw_curves(panel: Any, modems: Sequence[Modem]) -> None:
    errors, rates = panel.subplots(1, 2)
    snr_db = useful_snrs(modems, step=1)
    for index, modem in enumerate(modems):
        # A learned decoder may expect another channel, where these curves do not hold.
        plain = isinstance(modem, Constellation)
        style = {"color": f"C{index}", "linestyle": "-" if plain else "--"}
        label = literal(modem.name) + ("" if plain else " (points alone)")
        errors.semilogy(snr_db, metrics.awgn_ser(modem, snr_db).clip(1e-30), label=label, **style)
        if modem.has_bits:
            rates.plot(snr_db, metrics.awgn_gmi(modem, snr_db), **style)
    errors.set(ylabel="Symbol error rate", ylim=(_LOWEST_SER, 1))
    errors.legend(fontsize="small")
    rates.set(ylabel="GMI (bits a symbol)", ylim=(0, None))
    for axes in (errors, rates):
        axes.set_xlabel("SNR in white noise (dB)")
        axes.grid(alpha=0.3)
    if not all(isinstance(modem, Constellation) for modem in modems):
        panel.supxlabel(
            "Dashed: the points with a nearest-point decoder, not the learned one. "
            "For the channel that it was made for, give --channel.",
            fontsize="x-small",
        )


def _shade_regions(axes: Axes, modem: Modem, reach: float) -> None:
    ticks = np.linspace(-reach, reach, _PIXELS)
    plane = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    labels = modem.decide(plane[:, : modem.n]).reshape(_PIXELS, _PIXELS)
    picture = 0.55 + 0.45 * _colours(modem.m)[labels]
    picture[np.diff(labels, axis=0, prepend=labels[:1]) != 0] = 0.5
    picture[np.diff(labels, axis=1, prepend=labels[:, :1]) != 0] = 0.5
    axes.imshow(picture, origin="lower", extent=(-reach, reach, -reach, reach))


def _in_plane(points: Array) -> Array:
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _colours(m: int) -> Array:
    # Golden-ratio steps keep the hues of neighbouring labels far apart.
    return 0.9 * colormaps["hsv"](np.arange(m) * 0.618034 % 1)[:, :3]
