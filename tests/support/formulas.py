"""Slow, plain float64 formulas to test against."""

import numpy as np
from scipy.special import logsumexp


def squared_distances(y, points):
    return np.sum((np.asarray(y, float)[:, None] - points) ** 2, axis=2)


def llrs_from_log_likelihoods(log_likelihoods):
    m = log_likelihoods.shape[1]
    columns = []
    for shift in reversed(range(m.bit_length() - 1)):
        one = (np.arange(m) >> shift) & 1 == 1
        columns.append(
            logsumexp(log_likelihoods[:, one], 1) - logsumexp(log_likelihoods[:, ~one], 1)
        )
    return np.stack(columns, axis=1)


def exact_llrs(y, points, n0):
    return llrs_from_log_likelihoods(-squared_distances(y, points) / np.reshape(n0, (-1, 1)))
