"""From a method, a model's name or a path to an estimator that fits a grid."""

import functools
from typing import TypeAlias

from neuralphy.errors import InputError
from neuralphy.models import ModelLike, Network, resolve
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.classical import LMMSE, LeastSquares
from neuralphy.ofdm.estimators.time_frequency import (
    FixedWiener,
    LearnedWiener,
    LocalLeastSquares,
    TimeFrequencyEstimator,
)
from neuralphy.ofdm.grid import COMB16_64, PREAMBLE_64, Grid
from neuralphy.ofdm.layout import Layout

EstimatorLike: TypeAlias = ModelLike
"""One of `METHODS`, an estimator, a shipped model's name, or a path."""

METHODS = ("auto", "learned", "lmmse", "ls", "paper")
_SHIPPED = {
    "learned": {PREAMBLE_64: "chanest-preamble-64", COMB16_64: "chanest-comb16-64"},
    "paper": {PREAMBLE_64: "chanest-paper-preamble-64", COMB16_64: "chanest-paper-comb16-64"},
}
_SHIPPED_PREFIX = 16


def estimator_for(choice: EstimatorLike, grid: Grid, cp_len: int | None = None) -> Estimator:
    """The estimator that `choice` names, checked against `grid`.

    "learned" and "paper" are the shipped models. "auto" is "learned" where one fits the grid and
    the prefix, and "lmmse" elsewhere, so it never needs training.

    >>> estimator_for("auto", Grid(128, "-50..50"), cp_len=32).kind
    'estimator.lmmse'
    """
    method = choice.strip().lower() if isinstance(choice, str) else None
    if method == "auto":
        fits = _shipped("learned", grid) and (cp_len or 0) <= _SHIPPED_PREFIX
        method = "learned" if fits else "lmmse"
    if method == "ls":
        return LeastSquares(grid)
    if method == "lmmse":
        return LMMSE(grid, cp_len=cp_len)
    if method in _SHIPPED:
        choice = _shipped(method, grid)
        if not choice:
            command = training_command(grid, cp_len, paper=method == "paper")
            raise InputError(f"no shipped model fits {grid}. Train one with: {command}")
    model: Estimator = resolve(choice, "estimator")
    if not model.grid.serves(grid):
        raise InputError(
            f"{model.name} is for {model.grid}, and cannot be used with {grid}. "
            f"Train the right one with: {training_command(grid, cp_len)}"
        )
    return model


def time_frequency_estimator(choice: EstimatorLike, layout: Layout) -> TimeFrequencyEstimator:
    """What follows a moving channel for a receiver whose estimator is `choice`.

    "ls" and "lmmse" have their counterparts. Every other choice gets the network: its own, if it
    was trained with a Doppler, and otherwise the shipped one, which serves every layout.
    """
    method = choice.strip().lower() if isinstance(choice, str) else None
    model = None if method in METHODS else resolve(choice, "estimator")
    if method == "ls" or isinstance(model, LeastSquares):
        return LocalLeastSquares(layout)
    if method == "lmmse" or isinstance(model, LMMSE):
        return FixedWiener(layout)
    return LearnedWiener(layout, getattr(model, "spectra", None) or shipped_spectra())


@functools.cache
def shipped_spectra() -> Network:
    network: Network = resolve(_SHIPPED["learned"][PREAMBLE_64], "estimator").spectra
    return network


def training_command(grid: Grid, cp_len: int | None = None, paper: bool = False) -> str:
    options = "--fft-len {fft_len} --pilots={pilots} --carriers={carriers}".format(**grid.config())
    options += "" if cp_len is None else f" --cp-len {cp_len}"
    options += " --network paper" if paper else ""
    return f"neuralphy train estimator {options} -o estimator.safetensors"


def _shipped(method: str, grid: Grid) -> str:
    return next((name for own, name in _SHIPPED[method].items() if own.serves(grid)), "")
