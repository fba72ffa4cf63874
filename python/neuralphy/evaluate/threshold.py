"""The SNR that a link needs."""

import math
from collections.abc import Callable

import numpy as np

from neuralphy.evaluate.link_trial import LinkTrial

LOSS = 0.1

_HIGHEST_SNR_DB = 50.0


def needed_snr(trial: LinkTrial, packets: int, guess: float, step: float, seed: int = 0) -> float:
    """The SNR in dB at which `trial` loses 10% of `packets`. Every point meets the same noise."""

    def loss(snr_db: float) -> float:
        rng = np.random.default_rng(seed)
        counts = np.diff(np.r_[0 : packets : 4 * trial.batch, packets])
        return sum(trial.run(snr_db, int(count), rng)[0] for count in counts) / packets

    return crossing(loss, packets, guess, step)


def crossing(loss: Callable[[float], float], packets: int, guess: float, step: float) -> float:
    """Where `loss` of so many packets passes 10%, between two SNRs that are `step` dB apart.

    It is infinite if the loss is still higher at 50 dB.

    >>> round(crossing(lambda snr_db: 10**-snr_db, 1000, guess=0.1, step=0.4), 6)
    1.0
    """
    snr, here = guess, loss(guess)
    step = step if here > LOSS else -step
    while ((beyond := loss(snr + step)) > LOSS) == (here > LOSS):
        snr, here = snr + step, beyond
        if snr > _HIGHEST_SNR_DB:
            return math.inf
    here, beyond = (max(value, 0.5 / packets) for value in (here, beyond))
    return snr + step * math.log(here / LOSS) / math.log(here / beyond)
