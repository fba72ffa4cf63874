"""What an amplifier does to a signal: AM/AM, AM/PM and the spectrum."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import signal

from neuralphy.arrays import Array
from neuralphy.channels.amplifier import AmplifierModel, band_limited_noise
from neuralphy.plots import literal, new_figure

_DOTS = 6000
_SEGMENT = 512


def draw(models: Sequence[AmplifierModel]) -> Figure:
    """Each model's output for noise that fills a quarter of the band and the measured range."""
    signals = {}
    for model in models:
        x = noise_up_to(model.largest_input)
        signals[model.name] = x, model.process(x)
    return draw_signals(signals)


def noise_up_to(largest: float) -> Array:
    x = band_limited_noise(np.random.default_rng(0), 1 << 15, 0.125)
    return x * (largest / np.abs(x).max())


def draw_signals(signals: Mapping[str, tuple[Array, Array]]) -> Figure:
    """Three panels, for each named pair of an input and an output."""
    figure = new_figure(13, 4.2)
    amplitude, phase, spectrum = figure.subplots(1, 3)
    draw_conversions(amplitude, phase, signals)
    draw_spectra(spectrum, {name: y for name, (_, y) in signals.items()})
    return figure


def draw_conversions(
    amplitude: Axes, phase: Axes, signals: Mapping[str, tuple[Array, Array]]
) -> None:
    """AM/AM and AM/PM as dots, whose spread is memory and noise. Small signals have phase 0."""
    reach = 2.0
    for index, (name, (x, y)) in enumerate(signals.items()):
        size = np.abs(x)
        small = size <= np.median(size)
        degrees = np.angle(y * x.conj() * np.vdot(y[small], x[small]), deg=True)
        reach = max(reach, 1.5 * np.quantile(np.abs(degrees[~small]), 0.995))
        shown = slice(None, None, len(x) // _DOTS + 1)
        for axes, values in (amplitude, np.abs(y)), (phase, degrees):
            axes.plot(size[shown], values[shown], f"C{index}.", ms=1.5, alpha=0.4, rasterized=True)
        amplitude.plot([], [], f"C{index}o", label=literal(name))
    amplitude.set(title="AM/AM", xlabel="input amplitude", ylabel="output amplitude")
    phase.set(title="AM/PM", xlabel="input amplitude", ylabel="degrees", ylim=(-reach, reach))
    amplitude.legend(loc="lower right")
    for axes in amplitude, phase:
        axes.grid(alpha=0.3)


def draw_spectra(axes: Axes, signals: Mapping[str, Array], edge: float | None = None) -> None:
    """Each spectrum against its own peak. With a band's `edge`, labels give the share beyond it."""
    for name, y in signals.items():
        frequencies, density = map(
            np.fft.fftshift,
            signal.welch(y, nperseg=min(_SEGMENT, len(y)), detrend=False, return_onesided=False),
        )
        if edge:
            share = density[np.abs(frequencies) > edge].sum() / density.sum()
            name += f": {10 * np.log10(share):.1f} dB beyond"
        level = 10 * np.log10(density / np.quantile(density, 0.97) + 1e-12)
        axes.plot(frequencies, level, lw=1, label=literal(name))
    for side in (-edge, edge) if edge else ():
        axes.axvline(side, color="0.4", lw=0.8, ls="--")
    axes.set(title="Spectrum", xlabel="cycles a sample", ylabel="dB", xlim=(-0.5, 0.5))
    axes.set_ylim(-60, 5)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower center", fontsize="small")
