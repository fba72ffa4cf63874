"""Training a modem through a link of which there is no model."""

import numpy as np

from neuralphy.arrays import Array, Seed, to_coordinates, to_samples
from neuralphy.errors import integer
from neuralphy.modem import Constellation, GaussianModem
from neuralphy.modem.gaussian import MAX_DIMENSIONS
from neuralphy.modem.padded import gaussian_modem
from neuralphy.modem.search.limits import checked_peak
from neuralphy.progress import Progress, silent
from neuralphy.train.demappers.gaussian import GaussianFit
from neuralphy.train.demappers.known import Known
from neuralphy.train.descent import within
from neuralphy.train.modems.task import MAX_POINTS
from neuralphy.train.transmitters.planner import Planner
from neuralphy.train.transmitters.probing import (
    Link,
    check_alive,
    checked_link,
    clipped,
    exchange,
    measured_quality,
    probes,
)

MOST_SYMBOLS_USED = 1_000_000
_EXPLORING, _CLOSING_IN = 0.35, 0.3
_HELD_OUT = 5


def over_channel(
    link: Link,
    m: int,
    n: int = 2,
    symbols: int = 50_000,
    peak: float = 1.0,
    seed: Seed = 0,
    *,
    loss: str | None = None,
    steps: int = 500,
    progress: Progress = silent,
) -> GaussianModem:
    """A modem of `m` points in `n` real dimensions, trained on what `link` does to samples.

    `link(x)` returns the sample received for each of the complex samples `x`. It is called three
    times, with at most `symbols` symbols of ceil(n/2) samples in all, and never with |x| > `peak`:
    probes, to which a surrogate is fitted and through which points are trained; samples around
    those points, which refine both; and the final points, to which the decoder is fitted.

    The modem's `points` are the link's input, and its decoder takes the link's output, both as
    they stand. Its `n0` is the white noise found at that output. `loss` is "bits" or "symbols";
    by default "bits" if `m` is a power of two.
    """
    m, n = integer("M", m, 2, MAX_POINTS), integer("N", n, 1, MAX_DIMENSIONS)
    symbols = min(integer("symbols", symbols, max(256, 8 * m), 10**12), MOST_SYMBOLS_USED)
    link, peak, steps = checked_link(link), checked_peak(peak), integer("steps", steps, 1, 10**7)
    rng = np.random.default_rng(seed)
    planner = Planner(m, n, loss, rng)
    exploring, closing_in = int(_EXPLORING * symbols), int(_CLOSING_IN * symbols)

    sent = probes(exploring * ((n + 1) // 2), rng)
    received = exchange(link, sent, peak)
    planner.fit(sent, received, 2 * steps, within(progress, 0, 0.2))
    points = planner.search(steps, within(progress, 0.2, 0.7))

    nearby = _around(to_samples(points)[_labels(m, closing_in, rng)].reshape(-1), m, n, rng)
    received = np.append(received, exchange(link, nearby, peak))
    planner.fit(np.append(sent, nearby), received, 2 * steps, within(progress, 0.7, 0.85))
    points = planner.refine(points, steps // 2 + 1, within(progress, 0.85, 1))

    labels = _labels(m, symbols - exploring - closing_in, rng)
    arrived = exchange(link, to_samples(points)[labels], peak)
    usable = np.isfinite(arrived).all(axis=1)
    check_alive(to_samples(points)[labels[usable]].ravel(), arrived[usable].ravel())
    modem = _with_decoder(
        peak * points, planner.expected(points)[0], arrived[usable], labels[usable], rng
    )
    modem.name = f"over-channel-{m}x{n}"
    modem.quality["symbols_sent"] = symbols
    return modem


def _labels(m: int, count: int, rng: np.random.Generator) -> Array:
    return rng.permutation(np.arange(count) % m)


def _around(samples: Array, m: int, n: int, rng: np.random.Generator) -> Array:
    """Each sample moved by about half the way to a neighbour."""
    size = np.abs(samples)
    reach = 0.7 * m ** (-1 / max(2, n)) * np.maximum(size, np.quantile(size, 0.3))
    return clipped(samples + reach * to_samples(rng.standard_normal((len(samples), 2)))[:, 0])


def _with_decoder(
    points: Array, expected: Constellation, arrived: Array, labels: Array, rng: np.random.Generator
) -> GaussianModem:
    """Gaussians that are shrunk toward the `expected` arrivals, as far as the samples allow."""
    known = Known(to_coordinates(arrived, expected.n), labels, np.zeros(len(labels)))
    fit = GaussianFit(expected, known, rng)

    def modem_after(part: Known) -> GaussianModem:
        fit.add(part)
        fitted = fit.modem(0.0)
        return gaussian_modem(points, fitted.means, fitted.spreads, fitted.n0)

    held = len(labels) // _HELD_OUT
    trial = modem_after(known[held:])
    quality = measured_quality(trial, arrived[:held], labels[:held], trial.n0)
    modem = modem_after(known[:held])
    modem.quality = quality | {"n0": modem.n0}
    return modem
