"""The MMSE equaliser and antenna combiner, which can cancel interference with soft symbols.

With whitened spectra Y and responses H, S = Σ|H|² over the antennas, and symbols of mean m and
mean variance v:

    z = m + IFFT(Σ conj(H)·(Y - H·M) / (1 + v·S)) / μ,    μ = mean(S / (1 + v·S)).

z is unbiased, with the noise 1/μ - v. For m = 0 and v = 1 this is the linear equaliser. As the
decoder grows sure it becomes the matched filter, and an echo then adds to the signal.
"""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.link.maths import TINY, power
from neuralphy.single_carrier.channel import PRECURSORS, TAPS, Channel
from neuralphy.single_carrier.estimation import mixed


def equalise(
    y: Array, channel: Channel, mean: Array | None = None, variance: Array | None = None
) -> Array:
    """y (frames, antennas, n + TAPS), without DC, to the symbols (frames, n).

    `mean` is (frames, n), and `variance` is (frames, 1).
    """
    count, taps = y.shape[-1] - TAPS, mixed(channel.whitener, channel.taps)
    # With one path, all of the above reduces to maximum-ratio combining.
    main = taps[:, None, :, PRECURSORS]
    weights = (main.conj() / (power(main).sum(axis=-1, keepdims=True) + TINY)) @ channel.whitener
    symbols = mixed(weights, y[..., PRECURSORS : PRECURSORS + count])[:, 0]
    rows = np.flatnonzero(np.count_nonzero(taps.any(axis=1), axis=1) > 1)
    if len(rows):
        size = fft.next_fast_len(count + 2 * TAPS, real=True)
        responses = fft.fft(taps[rows], size)
        spectra = fft.fft(mixed(channel.whitener[rows], y[rows]), size)
        matched, gains = (responses.conj() * spectra).sum(axis=1), power(responses).sum(axis=1)
        if mean is not None:
            matched -= gains * fft.fft(mean[rows], size)
        shrinkage = 1 / (1 + (gains if variance is None else gains * variance[rows]))
        matched *= shrinkage / (np.mean(gains * shrinkage, axis=1, keepdims=True) + TINY)
        symbols[rows] = fft.ifft(matched, overwrite_x=True)[:, :count]
        if mean is not None:
            symbols[rows] += mean[rows]
    return symbols
