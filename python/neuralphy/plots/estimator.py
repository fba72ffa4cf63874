"""What a channel estimator does, and what it has learned."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuralphy.channels.multipath import ENSEMBLE_E, ramps
from neuralphy.ofdm.estimators import LMMSE, Estimator, LeastSquares, MixtureEstimator
from neuralphy.ofdm.estimators.quality import nmse_at, observe
from neuralphy.ofdm.grid import Grid
from neuralphy.plots import literal, new_figure

_SNRS_DB = range(-5, 36, 5)
_EXAMPLE_SNR_DB = 10


def draw(models: Sequence[Estimator]) -> Figure:
    """A row for each model: its error on ensemble E, one estimate, and its experts."""
    columns = 2 + any(isinstance(model, MixtureEstimator) for model in models)
    figure = new_figure(4.6 * columns, 3.8 * len(models))
    rows = figure.subplots(len(models), columns, squeeze=False)
    for model, row in zip(models, rows, strict=True):
        _draw_errors(row[0], model)
        _draw_example(row[1], model)
        if isinstance(model, MixtureEstimator):
            _draw_experts(row[2], model)
        elif columns == 3:
            row[2].remove()
    return figure


def _draw_errors(axes: Axes, model: Estimator) -> None:
    grid = model.grid
    responses = ENSEMBLE_E.responses(grid.fft_len, 2**17 // grid.fft_len)[:, grid.carrier_index]
    curves = [
        ("least squares", LeastSquares(grid), "C7"),
        ("LMMSE", LMMSE(grid, ENSEMBLE_E.correlation(grid.fft_len)), "C0"),
        (literal(model.name), model, "C3"),
    ]
    for label, estimator, colour in curves:
        errors = [nmse_at(estimator, responses, snr_db, seed=1) for snr_db in _SNRS_DB]
        axes.plot(_SNRS_DB, errors, ".-", color=colour, label=label)
    axes.set(title="Error on TDL-A, B and C", xlabel="SNR (dB)", ylabel="NMSE (dB)")
    axes.grid(alpha=0.3)
    axes.legend()


def _draw_example(axes: Axes, model: Estimator) -> None:
    grid, n0 = model.grid, 10 ** (-_EXAMPLE_SNR_DB / 10)
    truth = ENSEMBLE_E.responses(grid.fft_len, 1, seed=2)[:, grid.carrier_index]
    ls = observe(truth, grid, n0)[0]
    axes.plot(grid.pilots, np.abs(ls[grid.pilot_index]), ".", color="C7", label="pilots")
    axes.plot(grid.carriers, np.abs(truth[0]), "k", label="true")
    estimate = model.estimate(ls, n0)[grid.carrier_index]
    axes.plot(grid.carriers, np.abs(estimate), color="C3", label="estimate")
    axes.set(title=f"One channel at {_EXAMPLE_SNR_DB} dB", xlabel="carrier", ylabel="|H|")
    axes.legend()


def _draw_experts(axes: Axes, model: MixtureEstimator) -> None:
    """Each expert's power at each delay, from the narrowest expert to the widest."""
    grid, bank = model.grid, model.bank
    # A gap, such as that at DC, would leak power to every delay.
    carriers = np.arange(grid.carriers[0], grid.carriers[-1] + 1)
    modes = Grid(grid.fft_len, grid.carriers, carriers).interpolate(bank.modes.synthesis)
    resolution = grid.fft_len / len(carriers)
    delays = np.linspace(-0.5, 1, 180) * min(grid.fft_len / 3, 100 * resolution)
    probes = ramps(delays, -carriers[:, None], grid.fft_len) * np.hanning(len(carriers))[:, None]
    power = (bank.membership.T * bank.modes.powers) @ np.abs(modes @ probes) ** 2
    power = power[bank.ranks > 0]
    decibels = 10 * np.log10(power / power.max(axis=1, keepdims=True) + 1e-4)
    order = np.argsort(decibels.sum(axis=1))
    picture = axes.pcolormesh(delays, np.arange(len(order)), decibels[order], vmin=-40, vmax=0)
    axes.figure.colorbar(picture, ax=axes, label="power (dB)")
    axes.set(
        title="The kinds of channel that it learned",
        xlabel="delay from the strongest path (samples)",
        ylabel="expert",
    )
