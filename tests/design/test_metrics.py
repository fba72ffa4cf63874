import itertools

import numpy as np
import pytest
from scipy.special import erfc, logsumexp

from neuralphy.arrays import to_bits
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, metrics, psk, qam


def test_distance_and_peak_of_16_qam():
    assert metrics.distance_ratio(qam(16)) == pytest.approx(0.4)
    assert metrics.peak_to_mean(qam(16)) == pytest.approx(1.8)


@pytest.mark.parametrize("m", [4, 16, 256])
def test_error_rate_of_square_qam(m):
    snr_db = np.array([0.0, 10.0, 20.0, 25.0])
    axis = (1 - m**-0.5) * erfc(np.sqrt(1.5 * 10 ** (snr_db / 10) / (m - 1)))
    np.testing.assert_allclose(metrics.awgn_ser(qam(m), snr_db), axis * (2 - axis), rtol=1e-4)


@pytest.mark.parametrize("n", [1, 3, 7])
def test_a_cube_is_n_copies_of_bpsk(n):
    cube = Constellation(3.0 * np.array(list(itertools.product([-1, 1], repeat=n))))
    snr_db = np.array([0.0, 8.0, 14.0])
    bit = erfc(np.sqrt(10 ** (snr_db / 10) / 2)) / 2
    np.testing.assert_allclose(metrics.awgn_ser(cube, snr_db), 1 - (1 - bit) ** n, rtol=0.01)
    # The rate-1/2 limit of BPSK is an Eb/N0 of 0.187 dB.
    assert metrics.awgn_gmi(cube, 0.187) == pytest.approx(n / 2, rel=1e-3)


@pytest.mark.parametrize(("m", "snr_db"), [(16, 10.161), (64, 15.430), (256, 20.488)])
def test_published_gmi_of_gray_qam(m, snr_db):
    assert metrics.snr_at_gmi(qam(m), 0.8) == pytest.approx(snr_db, abs=0.005)


def test_random_points_agree_with_a_plain_simulation():
    rng = np.random.default_rng(0)
    modem = Constellation(rng.normal(size=(8, 3)))
    n0, labels = modem.n0_at(6), rng.integers(8, size=100_000)
    y = modem.points[labels] + rng.normal(0, np.sqrt(n0 / 2), (len(labels), 3))
    scores = -np.sum((y[:, None] - modem.points) ** 2, axis=2) / n0
    bits = to_bits(np.arange(8), 3).T
    llrs = np.transpose([logsumexp(scores, 1, b) - logsumexp(scores, 1, 1 - b) for b in bits])
    assert metrics.awgn_ser(modem, 6) == pytest.approx(np.mean(scores.argmax(1) != labels), 0.02)
    assert metrics.awgn_gmi(modem, 6) == pytest.approx(metrics.gmi_from_llrs(llrs, labels), 0.01)


def test_confident_wrong_llrs_lose_more_than_the_bits():
    assert metrics.gmi_from_llrs([[1000.0]], [0]) == pytest.approx(1 - 1000 / np.log(2))


def test_bad_input():
    with pytest.raises(InputError, match="snr_db"):
        metrics.awgn_ser(psk(4), np.nan)
    with pytest.raises(InputError, match="share"):
        metrics.snr_at_gmi(psk(4), 1.0)
    with pytest.raises(InputError, match="power of two"):
        metrics.awgn_gmi(Constellation([0, 1, 2]), 0)
    with pytest.raises(InputError, match="labels"):
        metrics.gmi_from_llrs(np.zeros((3, 2)), [0, 1])
