"""What a sent symbol is expected to be, given the LLRs of its label's bits."""

import numpy as np

from neuralphy.arrays import Array

_NUMBERS_AT_ONCE = 1 << 17  # The working arrays of this many stay in the cache.


def moments(samples: Array, llrs: Array) -> tuple[Array, Array]:
    """The mean and variance of each sample, from `samples` (M, S) by label and `llrs` (n, bits).

    A label's probability is that of its high bits times that of its low bits. With the labels as a
    matrix, an expectation is then one matrix product and √M further products, in place of M.
    """
    count, bits = llrs.shape
    high = (bits + 1) // 2
    centre = samples.mean(axis=0)
    centred = samples - centre
    values = np.stack([centred.real, centred.imag, np.abs(centred) ** 2], axis=1)
    by_high_bits = values.reshape(1 << high, -1).T
    mean = np.empty((count, samples.shape[1]), np.complex64)
    variance = np.empty(mean.shape, np.float32)
    step = max(64, _NUMBERS_AT_ONCE // len(by_high_bits))
    for start in range(0, count, step):
        part = slice(start, start + step)
        leaning = np.tanh(np.multiply(llrs[part].T, 0.5, order="C")) / 2
        leaning[np.isnan(leaning)] = 0
        rows, columns = _probabilities(leaning[:high]), _probabilities(leaning[high:])
        given_low_bits = (by_high_bits @ rows).reshape(len(columns), *values.shape[1:], -1)
        i, q, power = np.einsum("cfsn,cn->fsn", given_low_bits, columns)
        mean.real[part], mean.imag[part] = i.T, q.T
        variance[part] = np.maximum(power - i * i - q * q, 0).T
    mean += centre
    return mean.reshape(-1), variance.reshape(-1)


def _probabilities(leaning: Array) -> Array:
    """P(1) - 1/2 of each bit, (bits, n), to the probability of each label, (2^bits, n)."""
    table = np.ones((1 << len(leaning), leaning.shape[1]), np.float32)
    for done, bit in enumerate(leaning[::-1]):
        size = 1 << done
        np.multiply(table[:size], 0.5 + bit, out=table[size : 2 * size])
        table[:size] *= 0.5 - bit
    return table
