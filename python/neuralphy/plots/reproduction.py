"""The figures of `neuralphy reproduce`."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from neuralphy.arrays import Array
from neuralphy.modem.search.geometry import squared_gaps
from neuralphy.plots import new_figure


def draw_constellations(methods: Mapping[str, Sequence[tuple[Array, float]]]) -> Figure:
    """A row for each method, of points (M, 2 or 3) with their d²min/E. Neighbours are joined."""
    columns = max(map(len, methods.values()))
    figure = new_figure(3.4 * columns, 3.5 * len(methods))
    places = figure.add_gridspec(len(methods), columns)
    for row, (method, constellations) in enumerate(methods.items()):
        for column, (points, packing) in enumerate(constellations):
            m, n = points.shape
            axes = figure.add_subplot(places[row, column], projection="3d" if n == 3 else None)
            gaps = squared_gaps(points)
            for i, j in combinations(range(m), 2):
                if gaps[i, j] < 1.44 * np.median(gaps.min(axis=1)):
                    axes.plot(*points[[i, j]].T, color="0.75", linewidth=0.8, zorder=1)
            axes.plot(*points.T, "o", color=f"C{row}")
            axes.set_title(f"{method}, ({m}, {n})\nd²min/E = {packing:.3f}", fontsize=10)
            for name in "xyz"[:n]:
                axes.set(**{f"{name}lim": (-1.6, 1.6), f"{name}ticks": (-1, 0, 1)})
            axes.set_aspect("equal")
    return figure


def draw_conditional_entropy(
    bits: Array,
    widths: Sequence[float],
    carriers: Sequence[int],
    snrs_db: Sequence[float],
    counts: Sequence[int],
) -> Figure:
    """A panel for each kernel width, of `bits` (widths, carriers, SNRs, counts)."""
    figure = new_figure(3.8 * len(widths), 4.2)
    panels = figure.subplots(1, len(widths))
    for axes, width, curves in zip(panels, widths, bits, strict=True):
        for i, j in np.ndindex(curves.shape[:2]):
            label = f"N = {carriers[i]}, SNR {snrs_db[j]} dB"
            axes.plot(counts, curves[i, j], ("o-", "s--")[i], color=f"C{j}", ms=3, label=label)
        title = "default kernel width" if width == 1 else f"{width:g} × the default width"
        axes.set(title=title, xlabel="samples B", ylim=(0, None))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("S(z | LS estimate) (bits)")
    panels[0].legend(fontsize=8)
    return figure


def draw_risk(counts: Sequence[int], empirical: Array, expected: Array, floor: float) -> Figure:
    """Risks (counts, training sets) in bits, beside H(z | v), and the gap between them."""
    figure = new_figure(9, 3.8)
    risks, gaps = figure.subplots(1, 2)
    for name, values in {"expected (eq. 11)": expected, "empirical (eq. 12)": empirical}.items():
        risks.plot(counts, values.mean(axis=1), "o-", label=name)
        risks.fill_between(counts, values.min(axis=1), values.max(axis=1), alpha=0.2)
    risks.axhline(floor, color="0.3", linestyle="--", label="H(z | v)")
    risks.set(ylabel="risk (bits)", yscale="log")
    risks.legend()
    gaps.plot(counts, (expected - empirical).mean(axis=1), "o-", color="C2")
    gaps.set(ylabel="expected less empirical (bits, eq. 13)", yscale="log")
    for axes in (risks, gaps):
        axes.set(xlabel="training symbols B", xscale="log")
        axes.grid(alpha=0.3)
    return figure
