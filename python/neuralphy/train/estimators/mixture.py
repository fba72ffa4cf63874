"""Training the default channel estimator."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy.arrays import Array
from neuralphy.channels.multipath import ENSEMBLE_E
from neuralphy.channels.responses import Channels, unit_power
from neuralphy.errors import InputError
from neuralphy.information import PlaneLog
from neuralphy.ofdm.estimators import Estimator, MixtureEstimator
from neuralphy.ofdm.estimators.alignment import Alignment
from neuralphy.ofdm.estimators.base import noise_bound
from neuralphy.ofdm.estimators.mixture import (
    GATE_RANGE,
    LOGIT_RANGE,
    Bank,
    gate_widths,
    noise_features,
    signal_share,
)
from neuralphy.ofdm.grid import PREAMBLE_64, Grid
from neuralphy.progress import Progress, silent
from neuralphy.train.descent import Descent, within
from neuralphy.train.estimators.data import SNR_RANGE_DB, Batch, Syllabus, checked_steps, quality
from neuralphy.train.estimators.experts import fit_bank
from neuralphy.train.estimators.lessons import Simulated, checked_doppler
from neuralphy.train.estimators.own import own_estimator
from neuralphy.train.estimators.spectra import fit_spectra, snr_losses
from neuralphy.train.export import dense, export_network, seeded
from neuralphy.train.planes import PlaneRecorder

_GROUPS, _GROUP_FRAMES = 8, 32  # A batch is groups of frames, each at one SNR.
_HIDDEN = 64


class Mixture(nn.Module):
    """`MixtureEstimator` on aligned frames, with the gate and the experts' powers to train."""

    def __init__(self, grid: Grid, alignment: Alignment, bank: Bank) -> None:
        super().__init__()
        self._grid, self._alignment, self._bank = grid, alignment, bank
        inputs, outputs = gate_widths(len(bank.ranks))
        self.gate = dense([inputs, _HIDDEN, outputs])
        # It starts as exact Bayesian inference, and the gate learns what that gets wrong.
        for parameter in self.gate[-1].parameters():
            nn.init.zeros_(parameter)
        logs = np.log(bank.modes.powers), np.log(bank.floors), bank.log_priors
        self.logs = nn.ParameterList(torch.tensor(values) for values in logs)
        self._interpolation = torch.tensor(grid.interpolation())
        self._members = torch.tensor(bank.membership)

    def forward(self, y: Tensor, t: Array, bins: Array) -> Tensor:
        grid, modes, members = self._grid, self._bank.modes, self._members
        log_powers, log_floors, log_priors = self.logs
        noise, signal = torch.from_numpy(t[:, None]), torch.from_numpy(signal_share(t))
        z = y @ torch.from_numpy(modes.analysis)
        white = log_floors.exp() * signal[:, None] + noise
        snr = (signal[:, None] / white) @ members.T * log_powers.exp()
        explained = ((z.real**2 + z.imag**2) * snr / (1 + snr)) @ members
        fit = log_priors + explained / white - snr.log1p() @ members
        fit = fit - y.shape[1] * (white.log() + 1 / white)
        fit = fit - fit.amax(dim=1, keepdim=True)

        told = torch.from_numpy(np.hstack([noise_features(t), self._alignment.features[bins]]))
        out = self.gate(torch.cat([2 / (2 - fit.detach()), told], dim=1))
        experts = fit.shape[1]
        factors = out[:, experts:].clamp(-GATE_RANGE, GATE_RANGE).exp()
        logits = fit * factors[:, -1:] + out[:, :experts]
        weights = (logits - logits.amax(dim=1, keepdim=True)).clamp(min=-LOGIT_RANGE).softmax(dim=1)

        snr = snr * (factors[:, :-1] @ members.T)
        gains = weights @ members.T * snr / (1 + snr)
        h = (z * gains) @ torch.from_numpy(modes.synthesis)

        left = y - (h if h.shape == y.shape else h[:, grid.pilot_places])
        expected = noise_bound(y.shape[1] - gains.sum(dim=1, keepdim=True)) * noise
        energy = (left.real**2 + left.imag**2).sum(dim=1, keepdim=True)
        left = left * (1 - expected / energy.maximum(expected))
        return h + (left if h.shape == y.shape else left @ self._interpolation)

    def export(self) -> MixtureEstimator:
        log_powers, log_floors, log_priors = (p.detach().numpy().copy() for p in self.logs)
        modes = replace(self._bank.modes, powers=np.exp(log_powers))
        bank = Bank(modes, self._bank.ranks, np.exp(log_floors), log_priors)
        return MixtureEstimator(self._grid, self._alignment, bank, export_network(self.gate))


def estimator(
    grid: Grid = PREAMBLE_64,
    channels: Channels = ENSEMBLE_E,
    cp_len: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    planes: PlaneLog | None = None,
    doppler: float = 0.0,
    network: nn.Module | None = None,
) -> Estimator:
    """Train one estimator for `grid` that serves every SNR from -5 to 35 dB.

    `channels` is a `Multipath` ensemble, or measured responses: complex (frames, fft_len) in
    centred order. If the pilots can resolve the prefix, `cp_len` (default fft_len / 4), the model
    also learns paths from a quarter of a prefix early to its end, and the faults of real radios.
    `planes` records the information in the gate's layers.

    With `doppler`, the largest shift in cycles an OFDM symbol, it also trains the network that
    follows a moving channel through a frame. Without it, receivers use the shipped one.
    `network` is your own module, trained in place of ours; docs/your-network.md gives its shapes.
    """
    steps, doppler = checked_steps(steps, grid), checked_doppler(doppler)
    split = 0.4 if doppler else 1
    progress, later = within(progress, 0, split), within(progress, split, 1)
    syllabus, carriers = Syllabus(grid, channels, cp_len), len(grid.carriers)
    if network is not None:
        if doppler:
            raise InputError("your own network sees one symbol, so it takes no Doppler")
        return own_estimator(network, syllabus, steps, seed, progress, planes)
    rng = np.random.default_rng(seed)
    count = int(min(np.clip(30 * steps, 4000, 80_000), 2**24 // carriers))
    alignment, aligned = _aligned(syllabus.draw(count, rng), grid, rng)
    bank = fit_bank(aligned, grid, rng, within(progress, 0, 0.25))
    del aligned
    with seeded(seed):
        module = Mixture(grid, alignment, bank)

    # New responses, so that the gate learns how far each expert can be trusted on unseen ones.
    pool = syllabus.draw(count, rng)
    descent = Descent([(module.gate, 1e-2), (module.logs, 2e-2)], steps)
    recorder = planes and PlaneRecorder(module, ["gate.1", "gate.2"], log=planes)
    for step in range(steps):
        strata = (np.arange(_GROUPS) + rng.random(_GROUPS)) / _GROUPS
        snr_db = np.tile(np.interp(strata, (0, 1), SNR_RANGE_DB), _GROUP_FRAMES)
        batch = Batch.of(pool[rng.integers(count, size=len(snr_db))], grid, snr_db, rng)
        y, bins = alignment(batch.y, batch.t)
        truth = torch.from_numpy(batch.h * alignment.restore[bins].conj())
        errors = torch.view_as_real(module(torch.from_numpy(y), batch.t, bins) - truth).square()
        errors = errors.mean(dim=(1, 2)) * torch.from_numpy(2 * batch.power)
        if recorder:
            recorder.record(errors.mean())
        # The mean of the NMSE in decibels, which makes every SNR count alike.
        descent.step(errors.view(-1, _GROUPS).mean(dim=0).log().mean())
        progress(0.25 + 0.75 * (step + 1) / steps)
    model = module.export()
    model.quality = quality(model, syllabus.responses, rng)
    if doppler:
        lessons = Simulated(syllabus, grid.fft_len // 4 if cp_len is None else cp_len, doppler, rng)
        model.spectra = fit_spectra(lessons, 2 * steps, seed, later)
        model.quality |= snr_losses(model.spectra, lessons)
    return model


def _aligned(responses: Array, grid: Grid, rng: np.random.Generator) -> tuple[Alignment, Array]:
    """The alignment that suits `responses`, and what it makes of them, in place."""
    alignment = Alignment.fit(grid, responses[: 2**20 // len(grid.carriers)])
    for piece in np.array_split(responses, -(-len(responses) // 1000)):
        # Aligned in noise, so that the experts know the mistakes that alignment makes.
        batch = Batch.of(piece, grid, rng.uniform(0, SNR_RANGE_DB[1], len(piece)), rng)
        piece[:] = unit_power(piece) * alignment.restore[alignment(batch.y, batch.t)[1]].conj()
    return alignment, responses
