"""Interleavers, as the place that each sent bit comes from."""

import itertools
import math

import numpy as np

from neuralphy.arrays import Array

_GOLDEN_SECTION = (3 - 5**0.5) / 2


def golden(span: int) -> Array:
    """Bit i goes to i · step mod span, so neighbours get far carriers and other bits of a label.

    >>> golden(8)
    array([0, 3, 6, 1, 4, 7, 2, 5])
    """
    steps = itertools.count(round(_GOLDEN_SECTION * span))
    step = next(step for step in steps if math.gcd(step, span) == 1)
    return np.arange(span) * pow(step, -1, span or 1) % (span or 1)
