"""`design`: the best constellation of a given size, by one of three measures."""

import numpy as np

from neuralphy.arrays import Array, Seed
from neuralphy.blas import one_thread
from neuralphy.errors import InputError, one_of
from neuralphy.modem import metrics
from neuralphy.modem.base import bits_for
from neuralphy.modem.constellation import Constellation
from neuralphy.modem.search import gmi
from neuralphy.modem.search.error_rate import lowest_error_rate
from neuralphy.modem.search.gradient import GradientSearch
from neuralphy.modem.search.labels import gray_layout, relabel
from neuralphy.modem.search.limits import checked_peak, checked_size, checked_snr
from neuralphy.modem.search.optimise import stage
from neuralphy.modem.search.packing import pack
from neuralphy.modem.search.power import MeanPower, PeakPower, PowerLimit
from neuralphy.progress import Progress, silent

OBJECTIVES = ("distance", "ser", "gmi")
METHODS = ("global", "paper")
_USUAL_CODE_RATE = 0.8


def design(
    m: int,
    n: int = 2,
    objective: str = "distance",
    snr_db: float | None = None,
    seed: Seed = 0,
    *,
    peak: float | None = None,
    method: str = "global",
    progress: Progress = silent,
) -> Constellation:
    """The best `m` points in `n` real dimensions that a fixed amount of search finds.

    objective: "distance" gives the largest smallest distance. "ser" gives the lowest symbol error
        rate in white noise at `snr_db`. "gmi" gives the highest GMI there; without `snr_db`, it is
        the SNR at which the GMI is 0.8 of the bits.
    peak: the largest amplitude of a complex sample. It replaces the usual limit, a mean energy of
        1/2 in each real dimension, and `snr_db` is then peak² over n0.
    method: "paper" is one `GradientSearch` from a random start, with the settings of Liu et al.

    If `m` is a power of two, near points get labels that differ in few bits.

    >>> round(design(8, 2).quality["distance_ratio"], 4)
    0.9275
    """
    m, n = checked_size(m, n)
    one_of("objective", objective, OBJECTIVES)
    one_of("method", method, METHODS)
    scale = 1.0 if peak is None else checked_peak(peak)
    snr_db = None if snr_db is None else checked_snr(snr_db)
    if objective == "ser" and snr_db is None:
        raise InputError('the objective "ser" needs the SNR to design for: give --snr-db (snr_db=)')
    if method == "paper" and (objective == "gmi" or peak is not None):
        raise InputError("the paper's search lowers the error rate at a mean power: no GMI or peak")
    limit = MeanPower() if peak is None else PeakPower()
    rng = np.random.default_rng(seed)
    # The matrices are small, and one thread makes the result independent of the core count.
    with one_thread():
        if objective == "gmi":
            points, snr_db = _for_gmi(m, n, snr_db, limit, rng, progress)
        else:
            searching = stage(progress, 0, 0.9)
            if method == "paper":
                points = _as_in_the_paper(GradientSearch(m, n, snr_db, rng), searching)
            elif objective == "ser" and snr_db is not None:
                packings = pack(m, n, limit, rng, stage(searching, 0, 0.4), effort=0.3)
                points = lowest_error_rate(
                    packings, 10 ** (-snr_db / 10), limit, rng, stage(searching, 0.4, 1)
                )
            else:
                points = pack(m, n, limit, rng, searching, effort=1.0)[0]
            points = relabel(points, rng)
        constellation = Constellation(scale * points)
        constellation.name = f"{objective}-{m}x{n}"
        constellation.quality = metrics.geometry(constellation)
        if snr_db is not None:
            constellation.quality |= _in_white_noise(Constellation(points), snr_db)
    progress(1.0)
    return constellation


def _as_in_the_paper(search: GradientSearch, progress: Progress) -> Array:
    while search.steps_taken < search.paper_steps:
        search.advance(10)
        progress(search.steps_taken / search.paper_steps)
    return search.points


def _for_gmi(
    m: int,
    n: int,
    snr_db: float | None,
    limit: PowerLimit,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Array, float]:
    bits_for(m)
    if snr_db is not None:
        return gmi.highest_gmi(m, n, 10 ** (-snr_db / 10), limit, rng, progress), snr_db
    layouts = limit.fit(np.array([gray_layout(m, n, rng) for _ in range(4)]))
    points = gmi.highest_gmi(m, n, max(map(_working_noise, layouts)), limit, rng, progress)
    points = gmi.polish(points[None], _working_noise(points), limit)
    return points, -10 * np.log10(_working_noise(points))


def _working_noise(points: Array) -> float:
    constellation = Constellation(points)
    return constellation.n0_at(metrics.snr_at_gmi(constellation, _USUAL_CODE_RATE))


def _in_white_noise(unit: Constellation, snr_db: float) -> dict[str, float]:
    """The figures of points whose limit, mean or peak, is a power of 1."""
    mean_snr_db = snr_db + 10 * np.log10(unit.n0_at(0))
    quality = {"snr_db": float(snr_db), "ser": float(metrics.awgn_ser(unit, mean_snr_db))}
    if unit.has_bits:
        quality["gmi"] = float(metrics.awgn_gmi(unit, mean_snr_db))
    return quality
