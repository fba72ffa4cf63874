"""Symbols through a channel, and the plain per-point Gaussian fit to judge a demapper against."""

import numpy as np
from scipy.special import logsumexp

from neuralphy import channels

DISTORTED = "gain(-3), rapp, iq_imbalance(1, 5), dc(0.1, -0.05), rotation(40), awgn(0.008)"
CHANGED = "gain(2), rapp, iq_imbalance(-1.5, -8), dc(-0.2, 0.1), rotation(-100), awgn(0.006)"


def send(modem, channel, count, rng):
    """What arrives, complex (count, samples a symbol), for random labels; and those labels."""
    labels = rng.integers(modem.m, size=count)
    return channels.parse(channel)(modem.modulate(labels).reshape(count, -1), rng), labels


def gmi_share(llrs, labels):
    """The GMI as a share of the bits a symbol."""
    bits = labels[:, None] >> np.arange(llrs.shape[1])[::-1] & 1
    return 1 - np.mean(np.logaddexp(0, llrs * (1 - 2 * bits))) / np.log(2)


def reference_share(modem, channel, y, labels, rng):
    """`gmi_share` on `y` of a Gaussian for each point, fitted on 100,000 other symbols."""
    training, known = send(modem, channel, 100_000, rng)
    training, y = (z.astype(complex).view(float) for z in (training, y))
    scores = np.empty((len(y), modem.m))
    for label in range(modem.m):
        cloud = training[known == label]
        errors, covariance = y - cloud.mean(axis=0), np.cov(cloud.T)
        distances = np.sum(errors @ np.linalg.inv(covariance) * errors, axis=1)
        scores[:, label] = -(distances + np.linalg.slogdet(covariance)[1]) / 2
    ones = np.arange(modem.m) >> np.arange(modem.bits_per_symbol)[::-1, None] & 1 == 1
    llrs = [logsumexp(scores[:, one], axis=1) - logsumexp(scores[:, ~one], axis=1) for one in ones]
    return gmi_share(np.transpose(llrs), labels)
