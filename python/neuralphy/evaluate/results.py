"""Measured points, their confidence intervals, and their CSV file."""

import csv
import dataclasses
from collections.abc import Iterable

import numpy as np
from scipy import special

from neuralphy.files import PathLike, writing

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2


@dataclasses.dataclass(frozen=True)
class Point:
    """One metric of one trial at one SNR. GMI is in bits a symbol, and NMSE in dB."""

    name: str
    channel: str
    metric: str
    snr_db: float
    value: float
    low: float
    high: float
    """`low` and `high` bound the 95% confidence interval."""
    theory: float | None
    errors: int
    count: int
    unit: str
    """`errors` of `count` symbols, blocks, frames or packets were wrong."""
    ebn0_db: float | None = None
    """The same noise, against the energy of an information bit."""
    shannon_db: float | None = None
    """The least SNR at which white noise allows a coded modem's rate."""


def estimate(
    metric: str, count: int, total: float, squares: float, bits: int
) -> tuple[float, float, float]:
    """A value and its interval, from the sum of `count` units' losses and of their squares."""
    mean = total / count
    variance = max(squares / count - mean**2, 0)
    reach = -special.ndtri(_TAIL) * np.sqrt(variance / max(count - 1, 1))
    if metric == "nmse":
        value = 10 * np.log10(max(mean, 1e-30))
        reach_db = 10 / np.log(10) * reach / max(mean, 1e-30)
        return float(value), float(value - reach_db), float(value + reach_db)
    if metric == "gmi":
        # At high SNR the loss lies in rare errors, so allow for those that a run may not have met.
        worst = mean + reach - np.log(_TAIL) / count
        return (
            bits * (1 - mean),
            float(bits * (1 - worst)),
            float(bits * (1 - max(mean - reach, 0))),
        )
    # Clopper and Pearson's interval. Bit errors come in bunches, so it is taken on the number of
    # independent tries that would have this variance; for symbols and packets that is `count`.
    tries = count * mean * (1 - mean) / variance if variance > 1e-12 * mean else count
    hits = mean * tries
    low = special.betaincinv(hits, tries - hits + 1, _TAIL) if mean > 0 else 0
    high = special.betaincinv(hits + 1, tries - hits, 1 - _TAIL) if mean < 1 else 1
    return mean, float(low), float(high)


def write_csv(points: Iterable[Point], path: PathLike, force: bool = False) -> None:
    """A row for each point, under the names of its fields."""
    with (
        writing(path, force) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(field.name for field in dataclasses.fields(Point))
        writer.writerows(map(_cell, dataclasses.astuple(point)) for point in points)


def _cell(value: object) -> object:
    # A spreadsheet would run a name such as "=1+1" as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return f"{value:.9g}" if isinstance(value, float) else value
