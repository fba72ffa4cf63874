"""Following a moving channel from symbol to symbol, where the pilots are too few to do it."""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.link.combining import combine
from neuralphy.link.maths import TINY, power
from neuralphy.modem import Constellation

_ACCELERATION = 0.012  # The RMS second difference of a path at a Doppler of 0.022, over its size.
_PHASE_PRECISION = 60  # 1 / (2 σ²) of the predicted common phase, against which pilots are weighed.
_WEAKEST_TAP = 1e-3
_LEAST_REST = 0.4


def soft_symbols(points: Constellation, symbols: Array, noise: Array) -> tuple[Array, Array]:
    """The posterior mean and variance of equalised cells, with no help from a code."""
    mean, variance = points.soft_symbols(points.llr(symbols.ravel(), noise.ravel()))
    return mean.reshape(symbols.shape), variance.reshape(symbols.shape)


def decide_in_turn(
    cells: Array, known: Array, places: Array, head: Array, n0: Array, points: Constellation
) -> tuple[Array, Array]:
    """The mean and variance of every cell, each (frames, symbols, fft_len).

    `head` is the channel of the first symbols, (frames, antennas, some, fft_len), and the rest of
    `cells` hold `points` at `places`. Each delay tap has an alpha-beta filter, whose gains suit its
    SNR. It predicts a symbol's channel, which gives soft decisions, which correct it.
    """
    mean, variance = known.copy(), np.zeros(known.shape, np.float32)
    is_data = np.zeros(known.shape[1:], bool)
    is_data.flat[places] = True
    cell_energy = np.float32(np.mean(np.square(points.points).sum(axis=1)))
    n0 = n0 + np.float32(1e-9)
    spectra = fft.ifft(head[:, :, -2:])
    taps, rates = spectra[:, :, -1], spectra[:, :, -1] - spectra[:, :, 0]
    alpha, beta = _gains(power(taps), n0[..., None] / cell_energy / cells.shape[3])
    noise = n0[..., None] * np.float32(2)  # Half of it stands for the error of the prediction.
    for symbol in range(head.shape[2], known.shape[1]):
        now, sent, columns = cells[:, :, symbol], mean[:, symbol], np.flatnonzero(is_data[symbol])
        taps = taps + rates
        channel = fft.fft(taps)
        # Decisions would agree with a constellation that has turned. Pilots do not.
        agreement = (now * (channel * sent[:, None]).conj() / noise).sum(axis=(1, 2))
        turn = np.exp(1j * np.angle(agreement + _PHASE_PRECISION))[:, None, None]
        taps, rates, channel = taps * turn, rates * turn, channel * turn

        seen = combine(now[..., columns], channel[..., columns], noise)
        sent[:, columns], variance[:, symbol, columns] = soft_symbols(points, *seen)
        energy = power(sent) + variance[:, symbol]
        errors = now * sent[:, None].conj() - channel * energy[:, None]
        errors = fft.ifft(errors / np.maximum(energy, cell_energy)[:, None])
        taps, rates = taps + alpha * errors, rates + beta * errors
    return mean, variance


def _gains(profile: Array, noise: Array) -> tuple[Array, Array]:
    """Kalata's steady-state gains for taps that now have the power `profile`."""
    # A tap that has faded will come back, and its neighbours and other antennas show how far.
    profile = profile + (np.roll(profile, 1, axis=2) + np.roll(profile, -1, axis=2)) / 2
    total = profile.sum(axis=2, keepdims=True) + np.float32(TINY)
    shares = (profile / total).mean(axis=1, keepdims=True) + _WEAKEST_TAP
    index = _ACCELERATION * np.sqrt(shares * total / noise)
    rest = (4 + index - np.sqrt(8 * index + index**2)) / 4
    rest = np.maximum(rest, _LEAST_REST)  # A wrong decision must not be believed in full.
    return 1 - rest**2, 2 * (1 - rest) ** 2
