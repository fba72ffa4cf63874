"""Sorting channels into Gaussian experts, by stochastic expectation-maximisation."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from scipy.cluster.vq import kmeans, vq

from neuralphy.arrays import Array
from neuralphy.ofdm.estimators.mixture import Bank
from neuralphy.ofdm.estimators.modes import Modes
from neuralphy.ofdm.grid import Grid
from neuralphy.progress import Progress

_ROUNDS = 16
_MOST_EXPERTS = 28
_RESPONSES_PER_EXPERT = 500
_MOST_DIMENSIONS = 256
_TOLERANCE = 5e-3  # Experts are told apart as if at this noise power: 23 dB SNR.
_WEAKEST_MODE = 2e-4
_LOWEST_FLOOR = 1e-5
_WHITE_PRIOR = 1e-4


@dataclass(frozen=True)
class _Expert:
    members: Array
    vectors: Array
    powers: Array
    floor: float


def fit_bank(responses: Array, grid: Grid, rng: np.random.Generator, progress: Progress) -> Bank:
    """Experts for `responses`, complex (frames, carriers), aligned and of unit power."""
    y = responses.take(grid.pilot_places, axis=1)
    pilots = y.shape[1]
    powers, vectors = np.linalg.eigh(y.T @ y.conj() / len(y))
    dimensions = int(np.clip(np.count_nonzero(powers > 1e-5), 1, _MOST_DIMENSIONS))
    basis = vectors[:, -dimensions:].conj()
    x = y @ basis
    energy = np.sum(np.abs(y) ** 2, axis=1)

    labels = _first_labels(x, basis, rng)
    for done in range(_ROUNDS):
        experts = _maximise(x, energy, labels, pilots)
        scores = np.stack([_log_likelihood(expert, x, energy, pilots) for expert in experts])
        labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
        progress((done + 1) / _ROUNDS)

    # Regressing every carrier on a mode's amplitude continues the mode between the pilots.
    synthesis = [
        (x[e.members] @ e.vectors).conj().T
        @ responses[e.members]
        / e.powers[:, None]
        / len(e.members)
        for e in experts
    ]
    modes = Modes(
        np.hstack([basis @ e.vectors for e in experts]).astype(np.complex64),
        np.concatenate([e.powers for e in experts]).astype(np.float32),
        np.vstack(synthesis).astype(np.complex64),
    )
    # The last expert is all floor.
    return Bank(
        modes,
        np.array([*(len(e.powers) for e in experts), 0], np.int64),
        np.array([*(e.floor for e in experts), 1], np.float32),
        np.log([*(len(e.members) / len(y) for e in experts), _WHITE_PRIOR]).astype(np.float32),
    )


def _first_labels(x: Array, basis: Array, rng: np.random.Generator) -> Array:
    """Clusters of responses whose power lies at like delays."""
    taps = scipy.fft.ifft(basis.conj().T * np.hanning(len(basis) + 2)[1:-1]).astype(x.dtype)
    strongest = np.argsort(np.mean(np.abs(x[:1000] @ taps) ** 2, axis=0))[-_MOST_DIMENSIONS:]
    power = np.abs(x @ taps[:, strongest]) ** 2
    features = np.log(power / power.max(axis=1, keepdims=True) + 0.01)
    count = int(np.clip(len(x) // _RESPONSES_PER_EXPERT, 1, _MOST_EXPERTS - 1))
    return vq(features, kmeans(features[:4000], count, iter=1, thresh=1e-3, seed=rng)[0])[0]


def _maximise(x: Array, energy: Array, labels: Array, pilots: int) -> list[_Expert]:
    groups = [np.flatnonzero(labels == k) for k in np.flatnonzero(np.bincount(labels) >= 8)]
    spectra = [np.linalg.eigh((x[g].T @ x[g].conj()).astype(complex) / len(g)) for g in groups]
    # An estimate's time goes with the number of modes, so only the strongest of all are kept.
    budget = max(5 * x.shape[1] + 28, 384 - 2 * pilots)
    strongest = np.sort(np.concatenate([powers for powers, _ in spectra]))[-budget:]
    experts = []
    for group, (powers, vectors) in zip(groups, spectra, strict=True):
        keep = np.flatnonzero(powers >= max(strongest[0], _WEAKEST_MODE))[::-1]
        rest = max(energy[group].mean(dtype=float) - powers[keep].sum(), 0)
        floor = rest / max(pilots - len(keep), 1) + _LOWEST_FLOOR
        experts.append(_Expert(group, vectors[:, keep].conj().astype(x.dtype), powers[keep], floor))
    return experts


def _log_likelihood(expert: _Expert, x: Array, energy: Array, pilots: int) -> Array:
    white = expert.floor + _TOLERANCE
    explained = np.abs(x @ expert.vectors) ** 2 @ (expert.powers / (expert.powers + white))
    volume = np.log1p(expert.powers / white).sum() + pilots * np.log(white)
    return np.log(len(expert.members)) - (energy - explained) / white - volume
