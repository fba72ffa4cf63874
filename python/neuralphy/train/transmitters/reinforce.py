"""Policy gradients for a transmitter (Aoudia and Hoydis): the baseline of `over_channel`."""

from collections import deque

import numpy as np

from neuralphy.arrays import Array, Seed, to_coordinates, to_samples
from neuralphy.errors import integer, positive
from neuralphy.models import ModelLike
from neuralphy.modem import Constellation, GaussianModem
from neuralphy.modem.metrics import bits_lost
from neuralphy.progress import Progress, silent
from neuralphy.train.demappers.gaussian import GaussianFit
from neuralphy.train.demappers.known import Known
from neuralphy.train.descent import Descent, Table
from neuralphy.train.live.feedback import starting_modem
from neuralphy.train.modems.task import Task, training
from neuralphy.train.transmitters.probing import Link, exchange

_REPEATS = 8
_LAST_SHARE = 0.1
_MEMORY = 4


def policy_gradient(
    link: Link,
    start: ModelLike,
    symbols: int,
    peak: float = 1.0,
    seed: Seed = 0,
    *,
    exploration: float = 0.08,
    rate: float = 0.04,
    progress: Progress = silent,
) -> GaussianModem:
    """`start`, retrained for GMI through `link` with at most `symbols` symbols within `peak`.

    The two ends take turns. The receiver is fitted to the points as they are. Then the transmitter
    shakes them by `exploration` times their size, is told each symbol's loss, and steps against
    the shakes that did worse than others of the same label. The receiver is that of `over_channel`,
    so that the two differ in their transmitters alone.
    """
    modem, rng = starting_modem(start, peak), np.random.default_rng(seed)
    m, n, batch = modem.m, modem.n, _REPEATS * modem.m
    symbols = integer("symbols", symbols, 10 * batch, 10**10)
    exploration, turns = (
        positive("exploration", exploration),
        int((1 - _LAST_SHARE) * symbols / (2 * batch)),
    )
    task = Task(m, n, "bits", 0.0, 1.0, None, rng)
    table = Table(task, task.tensor(modem.points / peak))
    descent = Descent([(table, positive("rate", rate))], turns)

    def send(coordinates: Array) -> Array:
        order = rng.permutation(len(coordinates))
        received = exchange(link, to_samples(coordinates[order]), peak)[np.argsort(order)]
        return np.nan_to_num(to_coordinates(received, n))

    def heard(points: Array, count: int) -> Known:
        labels = np.arange(count) % m
        return Known(send(points[labels]), labels, np.zeros(count))

    def receiver(points: Array, known: Known) -> GaussianModem:
        fit = GaussianFit(Constellation(peak * points), known, rng)
        fit.add(known)
        return fit.modem(0.0)

    labels, lately = np.arange(batch) % m, deque[Known](maxlen=_MEMORY)
    with training():
        for turn in range(turns):
            policy = table()
            points = policy.detach().double().numpy()
            lately.append(heard(points, batch))
            decoder = receiver(points, Known.join(lately))
            sizes = np.linalg.norm(points, axis=1, keepdims=True)
            deviations = exploration * np.maximum(sizes, np.median(sizes))
            shakes = rng.standard_normal((_REPEATS, m, n))
            y = send((points + deviations * shakes).reshape(-1, n))
            losses = bits_lost(decoder.llr(y, decoder.n0), labels).reshape(_REPEATS, m, 1)
            gradient = np.mean((losses - losses.mean(axis=0)) * shakes, axis=0) / deviations
            descent.step((policy * task.tensor(gradient)).sum())
            progress((turn + 1) / turns)
    points = task.limited(table()).detach().double().numpy()
    return receiver(points, heard(points, symbols - 2 * batch * turns))
