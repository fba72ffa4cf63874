import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import neuralphy
from neuralphy import _native
from neuralphy.arrays import to_bits
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, GaussianModem
from support.formulas import exact_llrs, llrs_from_log_likelihoods, squared_distances


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request):
    _native.use_instruction_set(request.param)
    yield
    _native.use_instruction_set(_native.instruction_sets()[-1])


def assert_exact(llrs, expected):
    np.testing.assert_allclose(llrs, expected, rtol=0.002, atol=0.004)


@pytest.mark.parametrize(
    ("n0", "y", "expected"), [(1, [0.5, 2, 5], [2, 8, 20]), (0.01, [0.5, 3], [200, 1200])]
)
def test_the_distance_is_squared(n0, y, expected):
    llrs = Constellation([-1 + 0j, 1 + 0j]).llr(np.array(y, complex), n0)
    assert llrs.dtype == np.float32
    np.testing.assert_allclose(llrs[:, 0], expected, rtol=1e-6)


@pytest.mark.usefixtures("instruction_set")
def test_decisions_equal_the_formula():
    @given(
        bits=st.integers(1, 9),
        n=st.integers(1, 8),
        count=st.integers(1, 70),
        n0=st.sampled_from([10, 0.3, 0.02, 0.001]),
        reach=st.sampled_from([0.01, 1, 10]),
        scale=st.sampled_from([0.01, 1, 30]),
        offset=st.sampled_from([0, 100, 1e7]),
        dtype=st.sampled_from([np.float32, np.float64]),
    )
    def check(bits, n, count, n0, reach, scale, offset, dtype):
        rng = np.random.default_rng([bits, n, count])
        modem = Constellation(offset + scale * rng.normal(size=(2**bits, n)))
        y = (offset + scale * reach * rng.normal(size=(count, n))).astype(dtype)
        assert_exact(modem.llr(y, n0), exact_llrs(y, modem.points, n0))
        assert (modem.decide(y) == squared_distances(y, modem.points).argmin(1)).all()

    check()


@pytest.mark.parametrize("name", ["qam-256", "256psk"])
def test_llrs_are_exact_on_boundaries_far_out_and_among_many_equal_rivals(name):
    modem = neuralphy.load(name)
    rng = np.random.default_rng(0)
    y = np.column_stack([rng.uniform(-10, 10, 999), rng.normal(0, 1e-3, 999)]).astype(np.float32)
    y[::3] *= 0.01
    assert_exact(modem.llr(y, 0.001), exact_llrs(y, modem.points, 0.001))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("gain", [1, 3, 1e3, 1e9])
def test_llr_signs_equal_the_nearest_label(gain):
    modem = neuralphy.load("qam-256")
    y = modem.points * gain
    corner = modem.points.max()
    nearest = squared_distances(np.clip(y, -corner, corner), modem.points).argmin(1)
    assert ((modem.llr(y, 0.001) > 0) == to_bits(nearest, 8)).all()


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("size", "n0"), [(3e38, 1e-3), (1e308, 1e-3), (1.0, 1e-320), (1.0, 1e300)])
def test_extreme_values_give_finite_llrs(size, n0):
    modem = neuralphy.load("qpsk")
    llrs = modem.llr(np.sign(modem.points) * size, n0)
    assert np.isfinite(llrs).all()
    assert (llrs * (2.0 * to_bits(np.arange(4), 2) - 1) >= 0).all()


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("bad", [np.nan, np.inf, complex(0, -np.inf)])
def test_a_bad_sample_spoils_its_symbol_alone(bad):
    modem = neuralphy.load("qam-16")
    y = modem.modulate(np.arange(16))
    expected = modem.llr(y, 0.1)
    y[5], expected[5] = bad, 0
    assert_exact(modem.llr(y, 0.1), expected)
    assert not modem.llr(y, 0.1)[5].any()
    assert modem.decide(y).tolist() == [0 if label == 5 else label for label in range(16)]


def test_each_symbol_may_have_its_own_noise():
    rng = np.random.default_rng(0)
    modem, y, n0 = neuralphy.load("qam-64"), rng.normal(size=(99, 2)), rng.uniform(0.001, 1, 99)
    assert_exact(modem.llr(y, n0), exact_llrs(y, modem.points, n0))


def test_any_layout_of_symbols_gives_the_same_labels():
    modem = neuralphy.load("qam-16")
    labels = np.arange(16)
    samples = modem.modulate(labels)
    assert (modem.decide(samples[::-2]) == labels[::-2]).all()
    assert (modem.decide(np.asfortranarray(modem.points)) == labels).all()
    assert (modem.decide(modem.points.astype(">f8").tolist()) == labels).all()
    assert modem.llr(samples[:0], 1).shape == (0, 4)


def test_a_gaussian_decoder_equals_the_formula():
    rng = np.random.default_rng(0)
    for n in (2, 3):
        means, roots = rng.normal(size=(8, n)), rng.normal(0, 0.2, (8, n, n))
        spreads, y = roots @ roots.transpose(0, 2, 1), rng.normal(size=(50, n))
        modem = GaussianModem(rng.normal(size=(8, n)), means, spreads, 0.1)
        laws = zip(means, spreads + 0.05 * np.eye(n), strict=True)
        scores = np.column_stack([multivariate_normal(*law).logpdf(y) for law in laws])
        assert_exact(modem.llr(y, 0.1), llrs_from_log_likelihoods(scores))
        assert_exact(modem.llr(y, np.full(50, 0.1)), llrs_from_log_likelihoods(scores))
        assert (modem.decide(y) == scores.argmax(1)).all()


@pytest.mark.parametrize("name", ["bpsk", "qpsk", "8psk", "psk-16", "qam-16", "QAM32", "256qam"])
def test_standard_constellations_are_gray_with_unit_energy(name):
    modem = neuralphy.load(name)
    distances = squared_distances(modem.points, modem.points) + 9 * np.eye(modem.m)
    first, second = np.nonzero(distances < distances.min() * 1.001)
    assert modem.energy == pytest.approx(1)
    assert (to_bits(first ^ second, 8).sum(1) == 1).all()


def test_points_are_kept_as_given_and_need_no_power_of_two():
    points = np.random.default_rng(0).normal(0, 7, (13, 3))
    modem = Constellation(points)
    assert (modem.points == points).all()
    assert (modem.decide(modem.modulate(range(13))) == range(13)).all()
    assert not modem.modulate(range(13))[1::2].imag.any()
    with pytest.raises(InputError, match="M = 13 is not a power of two"):
        modem.llr(points, 1)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda q: Constellation([1j, np.nan]), "point 1 is NaN"),
        (lambda q: Constellation([[0, 1], [0, 1], [-0.0, 1]]), "all 3 points are duplicates"),
        (lambda q: Constellation([1j]), "M = 1"),
        (lambda q: Constellation([[1, 2], [3]]), "same number of coordinates"),
        (lambda q: Constellation("qpsk"), "must be numbers"),
        (lambda q: q.modulate([0, 4]), "label 4 is out of range"),
        (lambda q: q.modulate([-1]), "label -1 is out of range"),
        (lambda q: q.modulate([0.5]), "must be integers"),
        (lambda q: q.llr([1j], 0), "n0 must be finite and greater than zero"),
        (lambda q: q.llr([1j], np.nan), "n0 must be finite and greater than zero"),
        (lambda q: q.llr([1j], [1, 2]), "2 values for 1 symbols"),
        (lambda q: q.decide(np.ones((4, 3))), r"shape \(n, 2\)"),
        (lambda q: q.decide(np.ones((4, 2), complex)), "not whole symbols"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(InputError, match=message):
        action(neuralphy.load("qpsk"))
