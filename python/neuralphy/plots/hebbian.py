"""What a Hebbian network has learned."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neuralphy.arrays import Array
from neuralphy.hebbian import HebbianNetwork
from neuralphy.hebbian.rules import through
from neuralphy.plots import literal, new_figure


def draw(models: Sequence[HebbianNetwork]) -> Figure:
    """For each network, a row: its weights, the components' powers, and its output covariance."""
    figure = new_figure(12, 3.6 * len(models))
    rows = figure.subfigures(len(models), squeeze=False)[:, 0]
    for network, row in zip(models, rows, strict=True):
        row.suptitle(f"{literal(network.name)}: {network.facts()['information']}")
        weights, powers, covariance = row.subplots(1, 3)
        output = through(network.weights, network.covariance)
        _magnitudes(weights, network.weights, "Weights", "input")
        _magnitudes(covariance, output, "Output covariance", "output")
        for label, matrix, style in (
            ("input", network.covariance, "o-"),
            ("output", output, "x--"),
        ):
            values = np.linalg.eigvalsh(matrix)[::-1]
            powers.plot(10 * np.log10(values[values > 0]), style, label=label)
        powers.set(title="Components", xlabel="component", ylabel="power (dB)")
        powers.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        powers.grid(alpha=0.3)
        powers.legend()
    return figure


def _magnitudes(axes: Axes, matrix: Array, title: str, columns: str) -> None:
    image = axes.imshow(abs(matrix), vmin=0, aspect="auto", interpolation="nearest")
    axes.set(title=title, xlabel=columns, ylabel="output")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.figure.colorbar(image, ax=axes, label="magnitude")
