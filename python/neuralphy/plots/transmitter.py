"""A single-carrier transmitter through its amplifier, before training and after."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import optimize

from neuralphy.arrays import Array
from neuralphy.link.level import DEFAULT_LEVEL
from neuralphy.models.cascade import Branch, Cascade
from neuralphy.modem import Modem, qam
from neuralphy.plots import literal, new_figure
from neuralphy.plots.amplifier import draw_conversions, draw_spectra
from neuralphy.single_carrier.modulator import pulse_of
from neuralphy.single_carrier.predistortion import TrainedTransmitter

_SYMBOLS = 1 << 14
_DOTS = 5000
_BEFORE = "QAM at the same power"


def draw(
    modem: Modem,
    amplifier: Callable[[Array], Array],
    needed_snr_db: Mapping[str, float] | None = None,
) -> Figure:
    """The points, AM/AM, AM/PM and the spectrum, beside QAM with no predistortion.

    Both give the amplifier the same mean output, so the picture shows what that power costs QAM.
    With `needed_snr_db`, those figures take the place of AM/AM and AM/PM.
    """
    pulse, peer = pulse_of(modem), qam(modem.m)
    labels = np.random.default_rng(0).integers(modem.m, size=_SYMBOLS)
    plain, wanted = (pulse.shape(each.modulate(labels)) for each in (peer, modem))
    driven = DEFAULT_LEVEL * wanted / wanted.std()
    if isinstance(modem, TrainedTransmitter):
        driven = modem.predistorter.process(wanted)
        # The last section inverts the amplifier. Those before it reshape the signal on purpose.
        wanted = Cascade(modem.predistorter.cascade.sections[:-1] or [[Branch()]])(wanted)
    after = amplifier(driven)

    def undistorted(level: float) -> Array:
        return amplifier(np.float32(level * driven.std()) * plain)

    level = optimize.minimize_scalar(
        lambda level: abs(undistorted(level).std() - after.std()),
        bounds=(0.3, 2),
        options={"xatol": 0.005},
    ).x
    signals = {_BEFORE: (plain, undistorted(level)), modem.name: (wanted / wanted.std(), after)}

    top: list[Any] = ["before", "after", "spectrum"]
    if needed_snr_db:
        figure = new_figure(12.5, 6.2)
        upper, lower = figure.subfigures(2, squeeze=False, height_ratios=[1, 2.4]).flat
        _draw_needs(upper.add_subplot(), needed_snr_db)
        axes = lower.subplot_mosaic([top])
    else:
        figure = new_figure(12.5, 8.2)
        axes = figure.subplot_mosaic([top, ["am", "pm", "spectrum"]])
        draw_conversions(axes["am"], axes["pm"], signals)
    for index, (points, (name, (_, y))) in enumerate(
        zip((peer, modem), signals.items(), strict=True)
    ):
        _draw_arrivals(axes[top[index]], points, labels, pulse.matched(y), name, f"C{index}")
    draw_spectra(axes["spectrum"], {name: y for name, (_, y) in signals.items()}, pulse.band_edge)
    return figure


def _draw_arrivals(
    axes: Axes, modem: Modem, labels: Array, symbols: Array, name: str, colour: str
) -> None:
    """`modem`'s points, and the `symbols` that arrive for `labels` when there is no noise."""
    sent = modem.modulate(labels)
    symbols = symbols * (np.vdot(sent, sent) / np.vdot(sent, symbols))
    error_db = 20 * np.log10(np.linalg.norm(symbols - sent) / np.linalg.norm(sent))
    shown, points = symbols[:_DOTS], np.unique(sent)
    axes.plot(shown.real, shown.imag, ".", color=colour, ms=1.5, alpha=0.5, rasterized=True)
    axes.plot(points.real, points.imag, "k+", ms=4, mew=0.7)
    reach = 1.15 * np.abs(points).max()
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="I", ylabel="Q")
    axes.set_title(f"{literal(name)}: EVM {error_db:.1f} dB", fontsize="medium")


def _draw_needs(axes: Axes, needed_snr_db: Mapping[str, float]) -> None:
    names, values = [literal(name) for name in needed_snr_db], list(needed_snr_db.values())
    rows, left = np.arange(len(names)), np.floor(min(values)) - 1
    colours = ["C7"] * (len(names) - 1) + ["C1"]
    axes.hlines(rows, left, values, colors=colours, lw=1, linestyles=":")
    axes.scatter(values, rows, s=110, c=colours, zorder=3)
    for row, value in zip(rows, values, strict=True):
        axes.annotate(
            f"{value:.1f} dB", (value, int(row)), (10, 0), textcoords="offset points", va="center"
        )
    axes.set_yticks(rows, names)
    axes.set(xlim=(left, max(values) + 0.7), ylim=(len(names) - 0.5, -0.5))
    axes.set_title("The SNR at which 90% of packets arrive, from the amplifier's saturated power")
    axes.set_xlabel("dB; less is better")
