"""Training the network that infers a moving channel's spectra, through the Wiener filter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, power
from neuralphy.models import Network
from neuralphy.ofdm.estimators.spectra import FEATURES, OUTPUT_SCALE, features, inferred, survey
from neuralphy.ofdm.estimators.wiener import Filter, Fit, Tiles
from neuralphy.progress import Progress
from neuralphy.train.descent import Descent
from neuralphy.train.export import dense, export_network, seeded

_WIDTHS = FEATURES, 48, 32, 1
_SCORED_LESSONS = 30
_FRESH_RATE, _REFINING_RATE = 6e-3, 1e-3


@dataclass(frozen=True)
class Lesson:
    """Tiles to estimate, and the channel that the estimate is scored against."""

    tiles: Tiles
    truth: Array
    """Complex64 (tiles, antennas, symbols, carriers). It may hold noise of its own."""
    scored: Array
    """(tiles, symbols, carriers): the weight of each cell in the score."""
    noise: Array
    """(tiles,): the noise power that the estimate's error adds to."""


def fit_spectra(
    lessons: Callable[[], Lesson],
    steps: int,
    seed: int,
    progress: Progress,
    start: Network | None = None,
) -> Network:
    """Minimise the SNR that estimation costs, ln(1 + error / noise). It may refine `start`."""
    with seeded(seed):
        module = dense(start.widths if start else _WIDTHS)
    with torch.no_grad():
        # Untrained, it leaves the periodogram as it is.
        linears = [part for part in module if isinstance(part, torch.nn.Linear)]
        linears[-1].weight.zero_()
        for linear, layer in zip(linears, start.layers if start else (), strict=False):
            linear.weight.copy_(torch.from_numpy(layer.weight))
            linear.bias.copy_(torch.from_numpy(layer.bias))
    descent = Descent([(module, _REFINING_RATE if start else _FRESH_RATE)], steps)
    for step in range(steps):
        lesson = lessons()
        first = survey(lesson.tiles)
        told = torch.from_numpy(features(first))
        logs = OUTPUT_SCALE * (module(told)[..., 0] + told[..., -1])
        bins = len(lesson.tiles.time.rates)
        logs = torch.cat([logs[:, :bins].log_softmax(1), logs[:, bins:].log_softmax(1)], dim=1)
        _, slopes = cost_and_slopes(lesson, first, logs.detach().exp().numpy())
        # A rare tile that the filter gets very wrong must not undo what the others taught.
        slopes /= np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True) / 0.1, 1)
        descent.step((logs * torch.from_numpy(slopes)).mean())
        progress((step + 1) / steps)
    return export_network(module)


def snr_losses(network: Network, lessons: Callable[[], Lesson]) -> dict[str, float]:
    """The median SNR that estimation costs on new lessons, beside the cost with flat spectra."""
    learned, flat = [], []
    for _ in range(_SCORED_LESSONS):
        lesson = lessons()
        first = survey(lesson.tiles)
        spectra = inferred(network, first)
        learned.append(cost_and_slopes(lesson, first, np.hstack(spectra))[0])
        level = [np.full_like(spectrum, 1 / spectrum.shape[1]) for spectrum in spectra]
        flat.append(cost_and_slopes(lesson, first, np.hstack(level))[0])
    return {
        name: float(np.median(np.concatenate(costs)) * 10 / np.log(10))
        for name, costs in (("moving_snr_loss_db", learned), ("fixed_wiener_snr_loss_db", flat))
    }


def cost_and_slopes(lesson: Lesson, first: Fit, powers: Array) -> tuple[Array, Array]:
    """Each tile's cost, and its derivative by the logarithm of each of `powers` (tiles, bins).

    The amplitudes a solve (ridge + G) a = evidence. Raising a bin's log power moves them by
    ridge (ridge + G)⁻¹ z zᴴ a, where z is the bin's atom among the modes. So one more solve, with
    the error as its evidence, gives every bin's derivative, and the receiver's own filter is used.
    """
    tiles, ridge = lesson.tiles, first.next_ridge
    axes = tiles.time, tiles.frequency
    spectra = np.split(powers, [len(tiles.time.rates)], axis=1)
    wiener = Filter(tiles, (axes[0].root(spectra[0]), axes[1].root(spectra[1])))
    fit = wiener.fit(ridge)

    errors = fit.channel() - lesson.truth
    count = lesson.scored.sum(axis=(1, 2)) * errors.shape[1] + TINY
    total = lesson.noise * count + np.einsum("task,tsk->t", power(errors), lesson.scored)
    errors *= (lesson.scored / total[:, None, None])[:, None]
    pull = tiles.analyse(errors)
    scale = (power(wiener.projected(pull)) / (wiener.gains + ridge[:, :, None, None])).sum((2, 3))
    adjoint, _ = wiener.solve(pull, ridge, 2 * scale)
    adjoint *= 2 * ridge[:, :, None, None]

    slopes = []
    for which, (axis, spectrum, modes) in enumerate(zip(axes, spectra, wiener.modes, strict=True)):
        atoms = np.linalg.solve(modes[:, 0], axis.atoms.T * np.sqrt(spectrum)[:, None, :])
        probes = atoms.conj().swapaxes(1, 2)[:, None]
        moved, pulled = (probes @ x.swapaxes(2, 2 + which) for x in (fit.amplitudes, adjoint))
        slopes.append(np.einsum("tajm,tajm->tj", moved, pulled.conj()).real)
    return np.log(total / count / lesson.noise), np.hstack(slopes).astype(np.float32)
