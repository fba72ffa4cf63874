"""The default estimator: a network that blends a bank of Wiener filters for each frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.models import Network, Parts
from neuralphy.ofdm.estimators.alignment import Alignment
from neuralphy.ofdm.estimators.base import Estimator, noise_bound
from neuralphy.ofdm.estimators.modes import Modes
from neuralphy.ofdm.estimators.spectra import FEATURES
from neuralphy.ofdm.grid import Grid

_STEP_DB = 0.25
NOISE_LEVELS = (10 ** (np.arange(-50, 10.1, _STEP_DB) / 10)).astype(np.float32)
"""Noise over frame power is rounded to one of these, so that all that depends on it is a table."""
_LEVEL_EDGES = NOISE_LEVELS[:-1] * np.float32(10 ** (_STEP_DB / 20))
_SEARCHED_LEVELS = np.flatnonzero(NOISE_LEVELS < 1)[::6]
LOGIT_RANGE = 30.0  # Smaller weights count for nothing, and would be slow subnormal numbers.
GATE_RANGE = 8.0  # Of the natural logarithms of the gate's factors.
_ONE, _TWO = np.float32(1), np.float32(2)


@dataclass(frozen=True)
class Bank:
    """Kinds of channel ("experts"). Each is Gaussian: a few modes over a white floor."""

    modes: Modes
    """Those of the first expert, then those of the second ..."""
    ranks: Array
    """(experts,): how many modes each has."""
    floors: Array
    """(experts,): the power of what its modes leave out, on each pilot."""
    log_priors: Array
    """(experts,)."""

    @property
    def membership(self) -> Array:
        """(modes, experts): 1 where the mode is the expert's."""
        return np.eye(len(self.ranks), dtype=np.float32).repeat(self.ranks, axis=0)


def signal_share(t: Array) -> Array:
    """The channel's share of a frame's power when the noise has the share `t`; never zero."""
    return np.maximum(1 - t, 0) + 0.15 * np.minimum(t, 1)


def noise_features(t: Array) -> Array:
    """(frames, 3): the noise level as the gate is told it."""
    return np.stack([np.log(t) / 3 + 1, np.minimum(t, 2), np.log(signal_share(t))], axis=1)


class MixtureEstimator(Estimator):
    """A network that predicts a filter for each frame, from that frame.

    1. The strongest path is moved to delay zero, and moved back at the end.
    2. The frame is projected on the modes of every expert, z = y @ analysis. The energies |z|²
       give each expert's Gaussian log-likelihood.
    3. The gate turns the likelihoods, the noise level and the delay into a weight w and a power
       c for each expert. A mode's gain is w u / (1 + u), where u is c times its SNR.
    4. The estimate is (z * gains) @ synthesis. If that leaves more of `y` than noise explains,
       the excess share is added back (James-Stein), so a channel unlike any in training comes out
       no worse than least squares.

    A model that was trained with a Doppler also holds `spectra`, the network of `LearnedWiener`.

    Tensors: `analysis` (pilots, 2 modes) and `synthesis` (modes, 2 carriers), real and imaginary
    in turn; `powers` (modes,); `ranks`, `floors` and `log_priors` (experts,); `delays` in samples
    and their `delay_profile`; the layers of `gate` and `spectra`. Config: `grid`, and their
    activations.
    """

    kind = "estimator.mixture"

    def __init__(self, grid: Grid, alignment: Alignment, bank: Bank, gate: Network) -> None:
        super().__init__(grid)
        _check(grid, bank, gate)
        self.alignment, self.bank, self.gate = alignment, bank, gate
        self.spectra: Network | None = None
        modes, pilots = bank.modes, len(grid.pilots)
        # In real arithmetic, with all real parts of z before the imaginary ones.
        pairs = np.stack([modes.analysis, 1j * modes.analysis], axis=1).reshape(2 * pilots, -1)
        self._analysis = np.hstack([pairs.real, pairs.imag])
        self._synthesis = np.vstack([modes.synthesis, 1j * modes.synthesis]).view(np.float32)
        self._membership = bank.membership
        # A product with ones sums short rows several times faster than `sum` does.
        self._each_mode = np.ones_like(modes.powers)
        self._to_losses = np.vstack([self._membership.T, self._membership.T / modes.powers])

        t = NOISE_LEVELS[:, None]
        white = bank.floors * signal_share(t) + t
        self._inverse_snr = white / signal_share(t)
        snr = modes.powers / self._inverse_snr.repeat(bank.ranks, axis=1)
        self._energy_weights = snr / (1 + snr) / white.repeat(bank.ranks, axis=1)
        self._offsets = (
            bank.log_priors
            - np.log1p(snr) @ self._membership
            - pilots * (np.log(white) + 1 / white)
        )
        self._noise_features = noise_features(NOISE_LEVELS)

    def _estimate(self, y: Array, t: Array) -> Array:
        y, bins = self.alignment(y, t)
        z, energies = self._project(y)
        gains = self._gains(energies, _LEVEL_EDGES.searchsorted(t), bins)
        z *= gains[:, None]
        h = (z.reshape(len(z), -1) @ self._synthesis).view(np.complex64)
        h = self._with_misfit(h, y, t, gains @ self._each_mode)
        h *= self.alignment.restore.take(bins, axis=0)
        return h

    def _project(self, y: Array) -> tuple[Array, Array]:
        """z as real (frames, 2, modes), and |z|² (frames, modes)."""
        z = (y.view(np.float32) @ self._analysis).reshape(len(y), 2, -1)
        return z, np.einsum("ijk,ijk->ik", z, z)

    def _gains(self, energies: Array, level: Array, bins: Array) -> Array:
        """The gain of each mode, (frames, modes). Overwrites `energies`."""
        energies *= self._energy_weights.take(level, axis=0)
        fit: Array = energies @ self._membership
        fit += self._offsets.take(level, axis=0)
        fit -= _largest(fit)
        noise, delay = self._noise_features.take(level, 0), self.alignment.features.take(bins, 0)
        out = self.gate(np.concatenate([_TWO / (_TWO - fit), noise, delay], axis=1))

        experts = fit.shape[1]
        factors = np.exp(np.minimum(np.maximum(out[:, experts:], -GATE_RANGE), GATE_RANGE))
        inverse = _inverse_softmax(fit * factors[:, -1:] + out[:, :experts])
        # 1 / gain = 1 / w + 1 / (w u) is linear in two numbers an expert, so one product gives all.
        over_snr = inverse * self._inverse_snr.take(level, axis=0) / factors[:, :-1]
        losses = np.concatenate([inverse, over_snr], axis=1) @ self._to_losses
        return np.divide(_ONE, losses, out=losses)

    def _noise(self, y: Array) -> Array:
        """A posterior mean over the noise levels, and over every expert that has modes."""
        _, energies = self._project(self.alignment(y, np.full(len(y), 0.1, np.float32))[0])
        modes, scores, offsets, moments = self._search
        fit = scores @ energies.T.take(modes, axis=0)
        fit += offsets
        fit = fit.reshape(-1, len(y))
        fit -= np.maximum.reduce(fit)
        total, roots = moments @ np.exp(np.maximum(fit, -LOGIT_RANGE, out=fit), out=fit)
        # The experts would take paths that they cannot model for noise; the quiet delays do not.
        quiet = sum(modes.shape[1] for _, modes in self._quiet_modes)
        return np.minimum((roots / total) ** 3, super()._noise(y) * noise_bound(quiet) / quiet)

    @cached_property
    def _search(self) -> tuple[Array, Array, Array, Array]:
        """Each expert's modes, padded to one rank; how their energies score each searched noise
        level, (experts, levels, rank); the scores' offsets; and 1 and each level's cube root."""
        experts = np.flatnonzero(self.bank.ranks)
        ranks, ends = self.bank.ranks[experts, None], np.cumsum(self.bank.ranks)[experts, None]
        places = np.arange(ranks.max())
        modes = np.minimum(ends - ranks + places, ends - 1)
        scores = self._energy_weights[_SEARCHED_LEVELS][:, modes] * (places < ranks)
        offsets = self._offsets[_SEARCHED_LEVELS].T[experts, :, None]
        # With few pilots, the plain mean comes out too high and the geometric mean too low.
        roots = np.tile(np.cbrt(NOISE_LEVELS[_SEARCHED_LEVELS]), len(experts))
        return modes, scores.swapaxes(0, 1).copy(), offsets, np.stack([np.ones_like(roots), roots])

    def facts(self) -> dict[str, str]:
        return super().facts() | {
            "experts": f"{len(self.bank.ranks)}, with {self.bank.ranks.sum()} modes in all",
            "gate": "-".join(map(str, self.gate.widths)),
            "spectra": "-".join(map(str, self.spectra.widths)) if self.spectra else "none",
        }

    def parts(self) -> Parts:
        tensors, config = self.gate.parts("gate")
        if self.spectra:
            more_tensors, more_config = self.spectra.parts("spectra")
            tensors, config = tensors | more_tensors, config | more_config
        bank = self.bank
        tensors |= {
            "analysis": np.ascontiguousarray(bank.modes.analysis).view(np.float32),
            "synthesis": np.ascontiguousarray(bank.modes.synthesis).view(np.float32),
            "powers": bank.modes.powers,
            "ranks": bank.ranks,
            "floors": bank.floors,
            "log_priors": bank.log_priors,
            "delays": self.alignment.delays,
            "delay_profile": self.alignment.profile,
        }
        return tensors, config | {"grid": self.grid.config()}

    @classmethod
    def from_parts(cls, tensors: dict[str, Array], config: dict[str, Any]) -> "MixtureEstimator":
        grid = Grid(**config["grid"])
        real = {key: np.array(value, np.float32) for key, value in tensors.items()}
        analysis, synthesis = (real[key].view(np.complex64) for key in ("analysis", "synthesis"))
        modes = Modes(analysis, real["powers"], synthesis)
        bank = Bank(modes, tensors["ranks"].astype(np.int64), real["floors"], real["log_priors"])
        gate = Network.from_parts("gate", tensors, config)
        model = cls(grid, Alignment(grid, real["delays"], real["delay_profile"]), bank, gate)
        if "spectra.activations" in config:
            model.spectra = Network.from_parts("spectra", tensors, config)
            if (model.spectra.widths[0], model.spectra.widths[-1]) != (FEATURES, 1):
                raise InputError(f"the spectra's network must have {FEATURES} inputs and 1 output")
        return model


def gate_widths(experts: int) -> tuple[int, int]:
    """In: each expert's fit, 3 for the noise, 5 for the delay. Out: logits, powers, sharpness."""
    return experts + 8, 2 * experts + 1


def _largest(rows: Array) -> Array:
    return np.maximum.reduce(rows, axis=1, keepdims=True)


def _inverse_softmax(logits: Array) -> Array:
    odds = np.exp(np.maximum(logits - _largest(logits), -LOGIT_RANGE))
    return np.add.reduce(odds, axis=1, keepdims=True) / odds


def _check(grid: Grid, bank: Bank, gate: Network) -> None:
    modes, count, experts = bank.modes, int(bank.ranks.sum()), len(bank.ranks)
    fits = (
        modes.analysis.shape == (len(grid.pilots), count)
        and modes.synthesis.shape == (count, len(grid.carriers))
        and modes.powers.shape == (count,)
        and bank.ranks.shape == bank.floors.shape == bank.log_priors.shape == (experts,)
        and (gate.widths[0], gate.widths[-1]) == gate_widths(experts)
    )
    if not fits:
        raise InputError("the shapes of the experts, the gate and the grid do not agree")
    if not (count and (modes.powers > 0).all() and (bank.floors >= 0).all()):
        raise InputError("the experts' powers must be positive")
