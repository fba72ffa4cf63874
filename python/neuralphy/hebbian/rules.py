"""The learning rules of Plumbley, "Communications and Neural Networks: Theory and Practice".

Each takes the input's covariance C = E[x xᴴ] in place of one sample's x xᴴ. A `step` is the
paper's equation; a `leap` has the same resting points and needs no learning rate.
"""

import numpy as np

from neuralphy.arrays import Array

# The rate of a leap, over the input's power. Being finite, it leaves alone an output that has
# nothing to learn because there are fewer signals than outputs.
_LEAP_RATE = 1e10


def through(weights: Array, covariance: Array) -> Array:
    """The covariance of y = W x."""
    return weights @ covariance @ weights.conj().T


def subspace_step(forward: Array, covariance: Array, rate: float, ordered: bool) -> Array:
    """Eq. 5: ΔW = η (y xᴴ - K W), where K is y yᴴ or, if `ordered`, its lower triangle."""
    decay = through(forward, covariance)
    return forward + rate * (
        forward @ covariance - (np.tril(decay) if ordered else decay) @ forward
    )


def subspace_leap(forward: Array, covariance: Array, ordered: bool) -> Array:
    """Eq. 5 at a very large rate.

    The decay K W keeps the rows orthonormal only to first order in η, which is what limits η.
    Here they are made so exactly after the Hebbian growth, and any rate is stable.
    """
    grown = forward + forward @ covariance * (_LEAP_RATE / np.trace(covariance).real)
    return orthonormal(grown, ordered)


def orthonormal(rows: Array, ordered: bool) -> Array:
    """Orthonormal rows of the same span: by Gram-Schmidt if `ordered`, else the nearest ones.

    Neither turns a row's phase, so the outputs do not jump from one update to the next.
    """
    if ordered:
        q, r = np.linalg.qr(rows.T)
        return (q * (r.diagonal() / abs(r.diagonal()))).T
    u, _, vh = np.linalg.svd(rows, full_matrices=False)
    return u @ vh


def inhibition(lateral: Array) -> Array:
    """Eq. 8: the matrix (I + V Vᴴ)⁻¹ from input to output, once eq. 6 has settled."""
    return np.linalg.inv(np.eye(len(lateral)) + lateral @ lateral.conj().T)


def lateral_step(lateral: Array, covariance: Array, rate: float, beta: float) -> Array:
    """Eq. 9: ΔV = η (y yᴴ - βI) V."""
    return lateral + rate * (through(inhibition(lateral), covariance) @ lateral - beta * lateral)


def lateral_leap(covariance: Array, beta: float) -> Array:
    """The V at which eq. 9 comes to rest: each component above β is brought down to β."""
    powers, directions = np.linalg.eigh(covariance)
    strength = np.sqrt(np.sqrt(np.maximum(powers / beta, 1)) - 1)
    return (directions * strength) @ directions.conj().T
