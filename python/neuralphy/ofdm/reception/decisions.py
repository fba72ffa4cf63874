"""Following a moving channel from symbol to symbol, where the pilots are too few to do it."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.combining import combine
from neuralphy.link.maths import TINY, power
from neuralphy.modem import Constellation
from neuralphy.ofdm.estimators import ChannelEstimate, TimeFrequencyEstimator

# These were chosen by a sweep over QPSK to 64-QAM, at Dopplers from 0.005 to 0.04.
_PREDICTED_NOISE = np.array([1.6], np.float32)  # With the prediction's error, over the noise.
_PILOT_WEIGHT = 1.5
_LEAST_ACCELERATION, _ACCELERATION_PER_SPREAD = 0.02, 3
_DAMPING, _MEMORY = 0.05, 0.1
_WIDEST_SPREAD = 0.06  # In radians² a symbol²: a Doppler of 0.055.
_LEAST_DOUBT = 0.2  # A wrong decision must not be believed in full.


def soft_symbols(points: Constellation, symbols: Array, noise: Array) -> tuple[Array, Array]:
    """The posterior mean and variance of equalised cells, with no help from a code."""
    mean, variance = points.soft_symbols(points.llr(symbols.ravel(), noise.ravel()))
    return mean.reshape(symbols.shape), variance.reshape(symbols.shape)


def estimate_by_decisions(
    estimator: TimeFrequencyEstimator,
    cells: Array,
    known: Array,
    symbols: Array,
    places: Array,
    points: Constellation,
) -> ChannelEstimate:
    """The channel of frames that have so many `symbols`, with `points` at `places`.

    The known symbols at the start give a first estimate. Each later symbol's channel is predicted,
    which gives soft decisions, which correct it. Then all are smoothed together.
    """
    first = places[0] // known.shape[2]
    head = estimator.estimate(cells[:, :, :first], known[:, :first])
    scales = (head.noise + np.float32(1e-9))[..., None] ** -0.5
    cell_energy = float(np.mean(np.square(points.points).sum(axis=1)))
    predictor = _Predictor(estimator, head, scales, cell_energy)

    mean, variance = known.copy(), np.zeros(known.shape, np.float32)
    is_data = np.zeros(known.shape[1:], bool)
    is_data.flat[places] = True
    for symbol in range(first, known.shape[1]):
        now, channel, sent = cells[:, :, symbol] * scales, predictor.predict(), mean[:, symbol]
        columns = np.flatnonzero(is_data[symbol])
        weights = _PILOT_WEIGHT / (power(sent) + np.float32(TINY))
        weights[:, columns] = 1 / cell_energy
        seen = combine(now[..., columns], channel[..., columns], _PREDICTED_NOISE)
        sent[:, columns], variance[:, symbol, columns] = soft_symbols(points, *seen)
        energy = (power(sent) + variance[:, symbol]) * weights
        predictor.correct(now * (sent.conj() * weights)[:, None] - channel * energy[:, None])
    return estimator.estimate(cells, mean, variance, symbols)


class _Predictor:
    """An alpha-beta filter on each mode of the delay profile, in units of the noise.

    The modes tie neighbouring carriers together, so that one in a fade does not slip. Each turns at
    the mean Doppler shift, and swings back at the RMS spread. Both are measured as it goes.
    """

    def __init__(
        self, estimator: TimeFrequencyEstimator, head: ChannelEstimate, scales: Array, energy: float
    ) -> None:
        size = head.channel.shape[3]
        self._read = np.array([np.arange(size)[band.read] for band in estimator.bands])
        self._sources, flat = np.zeros(size, np.intp), np.arange(self._read.size)
        for band, places in zip(estimator.bands, flat.reshape(self._read.shape), strict=True):
            self._sources[band.kept] = places[band.inner]
        modes = head.modes[:, None] * np.isin(self._read, estimator.layout.used)[..., None]
        powers = power(modes).sum(axis=3, keepdims=True) + np.float32(TINY)
        self._analysis = (modes * powers**-0.5).conj()
        self._synthesis = self._analysis.conj().swapaxes(3, 4).copy()

        levels = power(head.channel[..., estimator.layout.used]).mean(axis=(2, 3)) * energy
        self._amplitudes = np.sqrt(powers * levels[..., None, None, None]) * scales[..., None, None]
        self._now = self._projected(head.channel[:, :, -1] * scales)
        self._step = self._now - self._projected(head.channel[:, :, -2:][:, :, 0] * scales)
        self._moments = self._measured()

    def predict(self) -> Array:
        """The next symbol's channel: (frames, antennas, fft_len)."""
        shift, square = self._moments[1:] / (self._moments[0] + np.float32(TINY))
        self._spread = np.clip(square - shift**2, 0, _WIDEST_SPREAD)
        turn, now = np.exp(1j * shift), self._now
        own_step = now - (now - self._step) * turn
        self._now = (now * (1 - self._spread) + own_step * (1 - _DAMPING)) * turn
        self._step = self._now - now
        bands = self._now @ self._synthesis
        return bands.reshape(*now.shape[:2], -1).take(self._sources, axis=2)

    def correct(self, errors: Array) -> None:
        """Take in the error of the last prediction, with Kalata's steady-state gains."""
        index = (_LEAST_ACCELERATION + _ACCELERATION_PER_SPREAD * self._spread) * self._amplitudes
        doubt = np.maximum(4 / (4 + index + np.sqrt(index * (8 + index))), _LEAST_DOUBT)
        errors = self._projected(errors)
        self._now += (1 - doubt**2) * errors
        self._step += 2 * (1 - doubt) ** 2 * errors
        self._moments += _MEMORY * (self._measured() - self._moments)

    def _projected(self, values: Array) -> Array:
        """(frames, antennas, fft_len) to (frames, antennas, bands, 1, modes)."""
        return values.take(self._read, axis=2)[..., None, :] @ self._analysis

    def _measured(self) -> Array:
        """The Doppler spectrum's moments of order 0, 1 and 2, in radians a symbol."""
        parts = power(self._now), (self._step * self._now.conj()).imag, power(self._step)
        return np.sum(parts, axis=(2, 3, 4, 5), keepdims=True)
