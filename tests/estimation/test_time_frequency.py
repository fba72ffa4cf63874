"""The estimator of moving channels, against exact Wiener filters and over swept conditions."""

import tracemalloc

import numpy as np
import pytest
from scipy.special import j0

from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError
from neuralphy.ofdm.estimators import FixedWiener, LocalLeastSquares, time_frequency_estimator
from neuralphy.ofdm.estimators.spectra import survey
from neuralphy.ofdm.estimators.time_frequency import delay_band, tiles_of
from neuralphy.ofdm.estimators.wiener import Filter
from neuralphy.ofdm.layout import Layout

DELAYS = np.array([3, 3.7, 4.6, 6.1, 8.3])
POWERS = np.array([0.4, 0.3, 0.15, 0.1, 0.05])


def layout_of(fft_len=64, cp_len=16, edge=26):
    carriers = [k for k in range(-edge, edge + 1) if k]
    return Layout(fft_len, cp_len, [carriers], [[]], [[]], None, None)


LAYOUT = layout_of()


def frames(count, symbols, doppler, snr_db, layout=LAYOUT, antennas=1, offset=0.0, head=8):
    """Cells, the head and moving pilots, and the channel."""
    rng = np.random.default_rng(5)
    shifts = offset + doppler * np.cos(2 * np.pi * rng.random((count, antennas, 1, 40)))
    rays = complex_normal(rng, (count, antennas, 40, len(DELAYS))) * np.sqrt(POWERS / 40)
    delays = DELAYS * layout.cp_len / 16
    paths = np.exp(-2j * np.pi * np.outer(delays, layout.carriers) / layout.fft_len)
    h = np.exp(2j * np.pi * shifts * np.arange(symbols)[:, None]) @ rays @ paths
    sent = np.zeros((count, symbols, layout.fft_len), np.complex64)
    sent[..., layout.used] = 1j ** rng.integers(4, size=(count, symbols, len(layout.used)))
    cells = h * sent[:, None] + 10 ** (-snr_db / 20) * complex_normal(rng, h.shape)
    rows = np.arange(symbols)[:, None]
    sent[..., layout.used] *= ((np.arange(len(layout.used)) - 5 * rows) % 13 == 6) | (rows < head)
    return cells.astype(np.complex64), sent, h


def mean_error(estimate, h, layout=LAYOUT):
    return np.mean(np.abs(estimate.channel - h)[..., layout.used] ** 2)


def loss_db(estimate, h, snr_db, layout=LAYOUT):
    """The SNR that the estimate's error costs."""
    return 10 * np.log10(1 + mean_error(estimate, h, layout) * 10 ** (snr_db / 10))


@pytest.fixture(scope="module")
def learned():
    return time_frequency_estimator("auto", LAYOUT)


def test_conjugate_gradients_reach_the_exact_wiener_filter():
    cells, sent, _ = frames(1, 40, 0.02, 10)
    cells, sent = cells[..., 6:59], sent[..., 6:59]
    width, centre = delay_band(64, 16)
    tiles = tiles_of(cells, sent, None, width, centre)
    axes = tiles.time, tiles.frequency
    spectra = [np.exp(-np.square(5 * axis.rates / axis.width))[None] for axis in axes]
    spectra = [spectrum / spectrum.sum() for spectrum in spectra]
    roots = tuple(axis.root(spectrum) for axis, spectrum in zip(axes, spectra, strict=True))
    actual = Filter(tiles, roots).fit(np.float32([[0.1]])).channel()

    time, frequency = (
        np.exp(
            2j * np.pi * np.subtract.outer(*[np.arange(a.length)] * 2)[..., None] * (a.rates + c)
        )
        @ spectrum[0]
        for a, c, spectrum in zip(axes, (tiles.offset, centre), spectra, strict=True)
    )
    known = np.flatnonzero(sent)
    cross = np.kron(time, frequency)[:, known]
    ls = cells.flat[known] / sent.flat[known]
    exact = cross @ np.linalg.solve(cross[known] + 0.1 * np.eye(len(known)), ls)
    assert np.mean(np.abs(actual.reshape(-1) - exact) ** 2) < 0.02 * 0.1


@pytest.mark.parametrize("doppler", [0, 0.005, 0.02, 0.04])
def test_the_network_is_near_a_wiener_filter_that_is_told_the_statistics(learned, doppler):
    cells, sent, h = frames(16, 96, doppler, 10)
    rows, columns = np.nonzero(sent[0])
    time = j0(2 * np.pi * doppler * np.subtract.outer(np.arange(96), rows))
    paths = np.exp(-2j * np.pi * np.outer(LAYOUT.carriers, DELAYS) / 64)
    frequency = (paths * POWERS @ paths.conj().T)[:, columns]
    own = time[rows] * frequency[columns] + 0.1 * np.eye(len(rows))
    weights = np.linalg.solve(own, (cells[:, 0] * sent.conj())[:, rows, columns].T).T
    told = (time * weights[:, None, :]) @ frequency.T
    told_db = 10 * np.log10(1 + 10 * np.mean(np.abs(told - h[:, 0])[..., LAYOUT.used] ** 2))

    ours, fixed, plain = (
        loss_db(each.estimate(cells, sent), h, 10)
        for each in (learned, FixedWiener(LAYOUT), LocalLeastSquares(LAYOUT))
    )
    assert ours < told_db + 0.2
    assert ours + 0.5 < fixed < plain - 0.5


@pytest.mark.parametrize("snr_db", [0, 15, 30])
@pytest.mark.parametrize("doppler", [0, 0.03])
def test_it_knows_the_noise_and_its_own_error(learned, doppler, snr_db):
    cells, sent, h = frames(8, 135, doppler, snr_db)
    estimate = learned.estimate(cells, sent)
    assert estimate.noise.mean() == pytest.approx(10 ** (-snr_db / 10), rel=0.15)
    assert 0.6 < estimate.error[..., LAYOUT.used].mean() / mean_error(estimate, h) < 1.6


@pytest.mark.parametrize("offset", [-0.06, 0.03, 0.07])
def test_a_carrier_offset_is_found(learned, offset):
    cells, sent, h = frames(8, 135, 0.02, 10, offset=offset)
    assert loss_db(learned.estimate(cells, sent), h, 10) < 0.6


@pytest.mark.parametrize(
    ("layout", "symbols"),
    [
        (LAYOUT, 700),
        (LAYOUT, 161),
        (LAYOUT, 9),
        (layout_of(64, 32, 24), 100),
        (layout_of(16, 4, 6), 100),
        (layout_of(512, 64, 200), 60),
    ],
)
def test_any_layout_and_length(layout, symbols):
    cells, sent, h = frames(3, symbols, 0.01, 10, layout)
    estimate = time_frequency_estimator("auto", layout).estimate(cells, sent)
    assert loss_db(estimate, h, 10, layout) < 0.9


def test_a_frame_depends_on_nothing_but_its_own_cells(learned):
    cells, sent, _ = frames(5, 200, 0.02, 20, antennas=2)
    lengths = np.array([200, 130, 0, 131, 7])
    cells[3, 1, 2, 20] = np.nan
    together = learned.estimate(cells, sent, None, lengths)
    for row in 0, 1, 4:
        own = cells[row : row + 1, :, : lengths[row]] * np.float32(1e6)
        alone = learned.estimate(own, sent[row : row + 1, : lengths[row]]).channel[0] / 1e6
        np.testing.assert_allclose(together.channel[row, :, : lengths[row]], alone, atol=0.01)
        assert not together.channel[row, :, lengths[row] :].any()
    assert not together.channel[2].any()
    assert np.isfinite([together.channel, together.error]).all()


@pytest.mark.parametrize("noise", [0, 1e-3, 100])
def test_an_antenna_that_hears_nothing_does_not_harm_the_other(learned, noise):
    cells, sent, h = frames(8, 135, 0.02, 10)
    both = np.hstack([cells, noise * complex_normal(np.random.default_rng(1), cells.shape)])
    alone, paired = (learned.estimate(x, sent).channel[:, :1] for x in (cells, both))
    errors = [np.mean(np.abs(each - h)[..., LAYOUT.used] ** 2) for each in (alone, paired)]
    assert errors[1] < 1.1 * errors[0]


def test_soft_symbols_improve_the_estimate(learned):
    cells, sent, h = frames(8, 135, 0.02, 8)
    first = learned.estimate(cells, sent)
    points = 1j ** np.arange(4)
    distances = np.abs(cells[:, 0, ..., None] - first.channel[:, 0, ..., None] * points) ** 2
    odds = np.exp(-(distances - distances.min(axis=3, keepdims=True)) / 0.18)
    soft = np.where(sent == 0, odds @ points / odds.sum(axis=3), sent)
    soft[..., 32] = 0
    second = learned.estimate(cells, soft, 1 - np.abs(soft) ** 2)
    assert mean_error(second, h) < 0.5 * mean_error(first, h)


def test_memory_is_the_result_and_a_constant(learned):
    cells, sent, _ = frames(1, 6000, 0.01, 10)
    tracemalloc.start()
    learned.estimate(cells, sent)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * cells.nbytes + 15e6


def test_bad_shapes_are_refused(learned):
    cells, sent, _ = frames(2, 10, 0, 10)
    for arguments, cause in [
        ((cells[:, 0], sent), "frames, antennas, symbols, 64"),
        ((cells, sent[:1]), "mean must"),
        ((cells, sent, sent.real[:, :3]), "variance must"),
        ((cells, sent, None, [3, 11]), "0 to 10 symbols"),
        ((cells, sent, None, [3.5, 1]), "whole number"),
    ]:
        with pytest.raises(InputError, match=cause):
            learned.estimate(*arguments)


def test_training_slopes_are_the_derivatives_of_the_cost(monkeypatch):
    from neuralphy.train.estimators.spectra import Lesson, cost_and_slopes

    monkeypatch.setattr("neuralphy.ofdm.estimators.wiener._TOLERANCE", 1e-6)
    cells, sent, h = frames(2, 48, 0.02, 10)
    tiles = tiles_of(cells[..., 6:59], sent[..., 6:59], None, *delay_band(64, 16))
    truth = h[..., 6:59].astype(np.complex64)
    lesson = Lesson(tiles, truth, np.ones((2, 48, 53), np.float32), np.full(2, 0.1))
    first, rng = survey(tiles), np.random.default_rng(0)
    powers = rng.uniform(0.01, 0.05, (2, len(tiles.time.rates) + len(tiles.frequency.rates)))
    step = 0.05 * rng.standard_normal(powers.shape)
    slopes = cost_and_slopes(lesson, first, powers)[1]
    up, down = (cost_and_slopes(lesson, first, powers * np.exp(s))[0] for s in (step, -step))
    np.testing.assert_allclose((slopes * step).sum(axis=1), (up - down) / 2, rtol=0.05)
