"""Links on which one overflow can spend a whole run's allowance.

With a few large connections in long bursts, loss comes in rare, large pieces, and a right
prediction of its mean does not keep a run within the target.
"""

import math

import numpy as np

from neuralphy.admission.guard import Guard
from neuralphy.admission.rates import Rates
from neuralphy.arrays import Array

# The savings must cover this many mean overflows. Their sizes are exponential, several follow
# before a connection ends, and the mean itself is known only roughly.
_COVER = 20
_DOUBT = 10  # Intervals. Until many more are seen, large connections may hide long bursts.
_ADVANCE = 300  # The intervals of allowance that may be borrowed.
_UNLIKELY = 0.1  # A bound on the mean loss, in targets.
_SLOPES = np.geomspace(0.25, 32, 15)[:, None]


def usual_overflow(shares: Array, load: Array, rates: Rates) -> float:
    """The mean loss of one overflow, in intervals' worth of traffic.

    `shares` are the classes' peaks over the capacity. A burst holds jitter² (1 + ρ) / (1 - ρ)
    intervals' worth, where ρ is the correlation of successive intervals. An overflow needs
    1 / share bursts at once, and ends when the first of them does.
    """
    # `persistence` is the correlation of signs, from which the arcsine law gives that of values.
    correlation = min(math.sin(math.pi / 2 * max(rates.persistence, 0)), 0.9)
    share = float(shares**2 @ load / (shares @ load))
    variance = rates.jitter**2 + share**2 * _DOUBT / rates.seen
    return share * variance * (1 + correlation) / (1 - correlation)


def can_pay(overflow: float, guard: Guard) -> bool:
    return _COVER * overflow <= max(guard.credit, 0) + _ADVANCE * guard.target


def is_unlikely(shares: Array, counts: Array, means: Array, target: float) -> bool:
    """Whether the loss is far below `target` for any sources with these peaks and mean rates.

    `means` are each class's total, over the capacity. The worst sources are on or off, and with
    no buffer the Chernoff bound on their sum S is E(S - 1)⁺ ≤ E exp(s (S - 1)) / (e s), for s > 0.
    """
    on = np.minimum(means / (shares * np.maximum(counts, 1)), 1)
    slopes = _SLOPES / shares[counts > 0].max()
    cumulants = np.log1p(on * np.expm1(np.minimum(slopes * shares, _SLOPES))) @ counts
    log_bound = np.min(cumulants - (slopes + 1 + np.log(slopes))[:, 0])
    return bool(log_bound <= math.log(_UNLIKELY * target * means.sum()))
