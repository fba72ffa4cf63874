"""One received frame: its spectrum, channel, errors, constellation and LLRs."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from scipy import fft, signal

from neuralphy.arrays import Array, from_bits, to_bits
from neuralphy.dataset.labelling import LabelledFrame
from neuralphy.dataset.score import bit_errors, wrong_signs
from neuralphy.link import Format, Frame
from neuralphy.link.maths import TINY, power
from neuralphy.modem import Modem
from neuralphy.plots import literal, new_figure

_SPECTRUM_BINS = 128
_MOST_DOTS = 10_000
_STRETCHES = 100


def draw(
    labelled: LabelledFrame, format: Format, samples: Array, rate: float | None, name: str
) -> Figure:
    """`samples` are the frame's own, (antennas, n). If its header failed, that is what is drawn.

    Errors are taken from the true symbols if they are known, and else from the nearest points.
    """
    frame, figure = labelled.frame, new_figure(13, 7.6)
    panels = figure.subplots(2, 3).ravel()
    figure.suptitle(literal(_title(labelled, name)))
    _draw_spectrum(panels[0], samples, rate)
    if frame.symbols is None or frame.llrs is None:
        for axes in panels[1:]:
            axes.remove()
        return figure

    modem: Modem = frame.mode.modem if frame.mode else format.header_modem
    labels = from_bits(frame.llrs > 0) if labelled.labels is None else labelled.labels
    symbols = np.nan_to_num(frame.symbols.ravel())
    points = modem.modulate(np.arange(modem.m))
    errors = (symbols - modem.modulate(labels).ravel()) / np.sqrt(power(points).mean())
    _draw_channel(panels[1], frame)
    _draw_constellation(panels[2], symbols, points.ravel(), frame.llrs, labelled.labels)
    if _is_ofdm(frame):
        _draw_errors_on_carriers(panels[3], panels[4], errors, frame)
    else:
        _draw_errors_on_one_carrier(panels[3], panels[4], errors)
    _draw_llrs(panels[5], frame.llrs, labelled.labels)
    for axes in panels:
        axes.grid(alpha=0.3)
    return figure


def _title(labelled: LabelledFrame, name: str) -> str:
    frame = labelled.frame
    facts = [] if labelled.number < 0 else [f"number {labelled.number}"]
    if frame.mode:
        facts.append(f"{frame.mode.modem.name}, code {frame.mode.code_name}")
    if frame.payload:
        facts.append(f"{len(frame.payload):,} bytes")
    if not math.isnan(frame.snr_db):
        facts.append(f"SNR {frame.snr_db:.1f} dB")
    if labelled.payload and frame.payload:
        facts.append(f"{bit_errors(labelled.payload, frame.payload):,} wrong bits after decoding")
    if frame.llrs is not None:
        facts += [] if frame.mode else ["the header is drawn"]
        facts += ["errors are from the nearest points"] if labelled.labels is None else []
    return f"{name}: {frame.reason or frame.status}\n{'; '.join(facts)}"


def _is_ofdm(frame: Frame) -> bool:
    return frame.known is not None and frame.known.ndim == 2


def _decibels(powers: Array) -> Array:
    return 10 * np.log10(powers + TINY)


def _spectrum(samples: Array, bins: int) -> tuple[Array, Array]:
    """Centred frequencies, in cycles a sample, and the density whose mean is the samples' power."""
    length = min(bins, samples.shape[-1])
    found = signal.welch(samples, nperseg=length, detrend=False, return_onesided=False)
    return fft.fftshift(found[0]), fft.fftshift(found[1], axes=-1)


def _draw_antennas(axes: Axes, x: Array, rows: Array) -> None:
    for antenna, row in enumerate(rows):
        axes.plot(x, row, linewidth=1.2, label=f"antenna {antenna}")
    if len(rows) > 1:
        axes.legend(fontsize="small", ncols=1 + len(rows) // 3)


def _draw_spectrum(axes: Axes, samples: Array, rate: float | None) -> None:
    frequencies, density = _spectrum(np.nan_to_num(samples), _SPECTRUM_BINS)
    _draw_antennas(axes, frequencies * (rate or 1), _decibels(density))
    unit = "Hz" if rate else "cycles a sample"
    axes.set(title="Spectrum", xlabel=f"frequency ({unit})", ylabel="power (dB of full scale)")
    if rate:
        axes.xaxis.set_major_formatter(EngFormatter())


def _draw_channel(axes: Axes, frame: Frame) -> None:
    gains = _decibels(power(np.atleast_2d(frame.channel)))
    bins = np.arange(gains.shape[1]) - gains.shape[1] // 2
    if _is_ofdm(frame):
        assert frame.known is not None
        _draw_antennas(axes, bins, np.where(frame.known.any(axis=0), gains, np.nan))
        axes.set(xlabel="carrier")
    else:
        _draw_antennas(axes, bins / len(bins), gains)
        axes.set(xlabel="frequency (cycles a symbol)")
    axes.set(title="Channel, as estimated", ylabel="gain (dB)")
    # A flat channel should look flat.
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, high - 10), high + 1)


def _draw_constellation(
    axes: Axes, symbols: Array, points: Array, llrs: Array, labels: Array | None
) -> None:
    wrong = np.zeros(len(llrs), bool) if labels is None else wrong_signs(llrs, labels).any(axis=1)
    step = 1 + len(symbols) // _MOST_DOTS
    shown, wrong = symbols[::step], wrong.repeat(len(symbols) // len(llrs))[::step]
    for rows, colour, label in (~wrong, "C0", "received"), (wrong, "C3", "with a wrong bit"):
        if rows.any():
            axes.plot(shown[rows].real, shown[rows].imag, ".", c=colour, ms=2.5, label=label)
    axes.plot(points.real, points.imag, "k+", ms=5)
    reach = np.clip(np.quantile(np.abs(symbols), 0.98), *np.abs(points).max() * np.array([1.2, 3]))
    axes.set(title="Constellation", xlabel="I", ylabel="Q", aspect="equal")
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
    axes.legend(fontsize="small", loc="upper center", ncols=2, markerscale=3)


def _draw_errors_on_carriers(
    by_carrier: Axes, by_symbol: Axes, errors: Array, frame: Frame
) -> None:
    assert frame.known is not None
    assert frame.places is not None
    fft_len = frame.known.shape[1]
    symbols, carriers = np.divmod(frame.places, fft_len)
    for axes, places, name in (
        (by_carrier, carriers - fft_len // 2, "carrier"),
        (by_symbol, symbols, "symbol"),
    ):
        axes.plot(*_mean_decibels(power(errors), places), ".-")
        axes.set(title=f"Error by {name}", xlabel=name, ylabel="EVM (dB)")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _draw_errors_on_one_carrier(by_frequency: Axes, by_symbol: Axes, errors: Array) -> None:
    frequencies, density = _spectrum(errors, _SPECTRUM_BINS // 4)
    by_frequency.plot(frequencies, _decibels(density), ".-")
    by_frequency.set(title="Error by frequency", xlabel="cycles a symbol", ylabel="EVM (dB)")
    stretch = max(8, len(errors) // _STRETCHES)
    places = np.arange(len(errors)) // stretch * stretch
    by_symbol.plot(*_mean_decibels(power(errors), places), ".-")
    by_symbol.set(title=f"Error by symbol, {stretch} at a time", xlabel="symbol", ylabel="EVM (dB)")


def _mean_decibels(powers: Array, places: Array) -> tuple[Array, Array]:
    distinct, group, counts = np.unique(places, return_inverse=True, return_counts=True)
    return distinct, _decibels(np.bincount(group, powers) / counts)


def _draw_llrs(axes: Axes, llrs: Array, labels: Array | None) -> None:
    llrs = np.nan_to_num(llrs)
    reach = max(float(np.quantile(np.abs(llrs), 0.99)), 1.0)
    values, bins = llrs.clip(-reach, reach), np.linspace(-reach, reach, 61).tolist()
    if labels is None:
        axes.hist(values.ravel(), bins)
    else:
        bits = to_bits(labels, llrs.shape[1])
        for bit in 0, 1:
            axes.hist(values[bits == bit], bins, alpha=0.6, label=f"{bit} was sent")
        axes.legend(fontsize="small")
    wrong = "" if labels is None else f", {wrong_signs(llrs, labels).mean():.1%} of the wrong sign"
    axes.set(title=f"LLRs{wrong}", xlabel="ln P(1)/P(0)", ylabel="bits")
