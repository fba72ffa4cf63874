"""The noise power of a stream of OFDM symbols."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neuralphy.arrays import Array
from neuralphy.ofdm.estimators.base import Estimator

_WINDOW = 15


class NoiseTracker:
    """The median noise estimate of the last 15 usable symbols. A few pilots say too little."""

    def __init__(self) -> None:
        self._history = np.empty(0)

    def __call__(self, estimator: Estimator, ls: Array) -> Array:
        """The noise power of each row of `ls`, (symbols, fft_len)."""
        noise = estimator.noise(ls)
        usable = np.flatnonzero(noise > 0)
        if len(usable):
            past = self._history if len(self._history) else np.full(_WINDOW - 1, noise[usable[0]])
            series = np.concatenate([past, noise[usable]])
            noise[usable] = np.sort(sliding_window_view(series, _WINDOW))[:, _WINDOW // 2]
            self._history = series[1 - _WINDOW :].copy()
        return noise
