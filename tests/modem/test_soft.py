"""Priors, soft symbols, and labels that share a point."""

import numpy as np
import pytest
from scipy import special

import neuralphy
from neuralphy.arrays import to_bits
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, metrics, qam

QPSK_TWICE = Constellation(np.repeat([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j], 2))


def random_modem(bits, n):
    return Constellation(np.random.default_rng(bits).normal(size=(2**bits, n)))


@pytest.mark.parametrize(("bits", "n"), [(1, 1), (2, 2), (3, 3), (6, 2), (8, 2), (5, 4)])
def test_llrs_with_priors_are_extrinsic(bits, n):
    modem, rng = random_modem(bits, n), np.random.default_rng(0)
    y, priors = rng.normal(size=(37, n)), rng.normal(0, 6, (37, bits))
    labels = to_bits(np.arange(modem.m), bits)
    scores = -np.sum((y[:, None] - modem.points) ** 2, axis=2) / 0.3 + priors @ labels.T
    ones, zeros = (special.logsumexp(scores[..., None], 1, b=b) for b in (labels, 1 - labels))
    assert modem.llr(y, 0.3, priors=priors) == pytest.approx(ones - zeros - priors, abs=2e-3)


def test_certain_priors_leave_a_choice_of_two_points():
    modem, y = qam(16), 0.2 - 0.4j
    llrs = modem.llr([y], 0.1, priors=[[np.inf, -np.inf, np.inf, np.nan]])
    zero, one = modem.modulate([0b1010, 0b1011])
    assert llrs[0, 3] == pytest.approx((abs(y - zero) ** 2 - abs(y - one) ** 2) / 0.1, abs=2e-3)
    assert np.isfinite(llrs).all()


def test_a_decoder_that_takes_no_priors_can_be_given_them():
    class Halved(Constellation):
        def _llr(self, y, n0, out):
            super()._llr(y, 2 * n0, out)

    llrs = Halved(qam(16).points).llr([0.3j], 0.1, priors=np.ones((1, 4)))
    assert np.array_equal(llrs, qam(16).llr([0.3j], 0.2))


@pytest.mark.parametrize("priors", [np.zeros((2, 4)), np.zeros(4), [["a"] * 4]])
def test_priors_of_the_wrong_form_are_refused(priors):
    with pytest.raises(InputError, match="priors"):
        qam(16).llr([0.3j], 0.1, priors=priors)


@pytest.mark.parametrize(("bits", "n"), [(1, 1), (2, 2), (3, 3), (7, 2), (8, 2), (4, 7)])
@pytest.mark.parametrize("count", [0, 1, 3000])
def test_soft_symbols_are_the_moments_of_the_points(bits, n, count):
    modem = random_modem(bits, n)
    llrs = np.random.default_rng(0).normal(0, 4, (count, bits))
    chances = special.softmax(llrs @ to_bits(np.arange(modem.m), bits).T, axis=1)
    samples = modem.modulate(np.arange(modem.m)).reshape(modem.m, -1)
    mean, variance = modem.soft_symbols(llrs)
    assert (mean.dtype, variance.dtype) == (np.complex64, np.float32)
    assert mean == pytest.approx((chances @ samples).reshape(-1), abs=1e-5)
    assert variance + abs(mean) ** 2 == pytest.approx((chances @ abs(samples) ** 2).flat, abs=1e-4)


def test_two_labels_may_share_a_point(tmp_path):
    QPSK_TWICE.save(tmp_path / "twice.safetensors")
    modem = neuralphy.load(tmp_path / "twice.safetensors")
    assert modem.llr([0.5 - 0.25j], 1.0)[0] == pytest.approx([2, -1, 0], abs=1e-3)
    assert modem.decide([1 - 1j]) == 4
    assert modem.facts()["smallest_distance"] == "0"


def test_a_shared_point_has_finite_figures():
    ser = metrics.awgn_ser(QPSK_TWICE, 5.0)
    assert ser == pytest.approx(0.5 + metrics.awgn_ser(qam(4), 5.0) / 2, abs=1e-4)
    assert metrics.awgn_gmi(QPSK_TWICE, 5.0) == pytest.approx(metrics.awgn_gmi(qam(4), 5), abs=1e-3)
