import signal

import numpy as np
import pytest

from neuralphy import _native, information
from neuralphy.errors import InputError
from neuralphy.information import entropies, entropy, exact, lanczos, mutual_information
from neuralphy.information.stochastic import estimate
from support.entropy import (
    SPECTRA,
    default_width,
    gram,
    plain_entropy,
    plain_mutual_information,
    renyi,
    spectrum,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("size", [2, 100, 450])
@pytest.mark.parametrize("kind", SPECTRA)
def test_exact_entropy_matches_float64_at_every_order(rng, kind, size):
    x, sigma = SPECTRA[kind](rng, size)
    eigenvalues = spectrum(gram(x, sigma))
    for alpha in (0.6, 0.999, 1, 1.01, 1.5, 2, 2.5, 40):
        assert entropy(x, alpha, sigma) == pytest.approx(renyi(eigenvalues, alpha), abs=1e-5)


@pytest.mark.parametrize("kind", SPECTRA)
def test_tolerance_is_kept(rng, kind):
    x, sigma = SPECTRA[kind](rng, 1200)
    eigenvalues = spectrum(gram(x, sigma))
    for alpha, tol in [(1.01, 0), (2, 0), (1.01, 0.01), (1, 0.05), (3, 0.001), (0.8, 0.05)]:
        expected = renyi(eigenvalues, alpha)
        assert entropy(x, alpha, sigma, tol) == pytest.approx(expected, abs=tol or 1e-5)


def test_tolerance_is_kept_when_deflation_leaves_only_a_cluster_or_two():
    rng = np.random.default_rng(3)
    x = 10 * rng.normal(size=(1301, 8))[rng.integers(162, size=1301)]
    x += 0.01 * rng.normal(size=x.shape)
    expected = renyi(spectrum(gram(x, 1.0)), 1.5)
    found = [entropy(x, 1.5, 1.0, tol=0.01, seed=seed) for seed in range(12)]
    assert found == pytest.approx([expected] * 12, abs=0.01)


@pytest.mark.parametrize("kept_bytes", [0, 2**29])
def test_the_estimate_meets_the_tolerance_without_the_exact_path(rng, monkeypatch, kept_bytes):
    monkeypatch.setattr(lanczos, "_KEPT_BYTES", kept_bytes)
    x = rng.normal(size=(1500, 8)) / 2
    expected = entropy(x, sigma=1)
    errors = [estimate(x, 1.01, 0.02, np.random.default_rng(seed)) - expected for seed in range(4)]
    assert 0 < np.abs(errors).max() < 0.02


def test_an_estimate_is_repeatable_and_needs_no_gram_matrix(rng, monkeypatch):
    monkeypatch.setattr(lanczos, "_KEPT_BYTES", 0)
    monkeypatch.setattr(exact, "fits", lambda *_: False)
    x = rng.normal(size=(2000, 2))
    first = entropy(x, tol=0.01)
    monkeypatch.setattr(lanczos, "cores", lambda: 3)
    assert entropy(x, tol=0.01) == first != entropy(x, tol=0.01, seed=1)


@pytest.mark.parametrize("name", _native.instruction_sets())
def test_every_instruction_set_agrees(rng, name):
    xs = rng.normal(size=(3, 230, 5))
    _native.use_instruction_set(name)
    try:
        found = [*entropies(xs), *entropies(xs[:, :50])]
    finally:
        _native.use_instruction_set(_native.instruction_sets()[-1])
    expected = [plain_entropy(gram(x)) for x in [*xs, *xs[:, :50]]]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_batch_gives_exactly_the_single_results(rng):
    xs = rng.normal(size=(11, 60, 3)) * rng.uniform(1, 9, (11, 1, 1))
    assert entropies(xs).tolist() == [entropy(x) for x in xs]
    assert entropies(xs[:0]).shape == (0,)


@pytest.mark.parametrize("size", [80, 300, 1050])
def test_pairs_follow_the_hadamard_product(rng, size):
    x = rng.normal(size=(size, 2)) + 1j * rng.normal(size=(size, 2))
    y = 50 * (x.real[:, 0] + rng.normal(size=size))
    a, b = gram(x, 2.0), gram(y)
    joint, alone = plain_entropy(a, b), plain_entropy(b)
    assert information.joint_entropy(x, y, sigma=(2.0, None)) == pytest.approx(joint, abs=1e-5)
    conditional = information.conditional_entropy(x, y, sigma=(2.0, None))
    assert conditional == pytest.approx(joint - alone, abs=1e-5)
    expected = plain_mutual_information(x, y)
    assert mutual_information(x, y) == pytest.approx(expected, abs=1e-5)
    assert mutual_information(x, y, tol=0.1) == pytest.approx(expected, abs=0.1)


def test_the_default_ignores_scale_shift_rotation_and_order(rng):
    x = rng.normal(size=(90, 3)) * [1, 2, 3]
    assert information.kernel_width(x) == pytest.approx(default_width(x))
    rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    for changed in (x * 1e-200, x * 1e200, x + 1e6, x @ rotation, rng.permutation(x)):
        assert entropy(changed) == pytest.approx(entropy(x), abs=1e-7)


def test_any_layout_and_type_of_number_is_read(rng):
    x = rng.integers(0, 9, (40, 2, 3))
    for same in (x.tolist(), x.astype(np.uint8), np.asfortranarray(x, np.float32), x.astype(">f8")):
        assert entropy(same) == entropy(x.reshape(40, 6).astype(float))


def test_extremes_reach_the_bounds(rng):
    x = rng.normal(size=(64, 2))
    assert entropy(x[:1]) == entropy(np.zeros((300, 2))) == pytest.approx(0, abs=1e-9)
    assert entropy(x, sigma=1e300) == pytest.approx(0, abs=1e-9)
    assert [entropy(x, sigma=1e-300), entropy(x, 1e6, 1e-300)] == pytest.approx([6, 6])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: entropy([[1, 2], [np.nan, 3]]), r"NaN.*\[1, 0\]"),
        (lambda x: entropies([[1, np.inf]]), "NaN or infinity"),
        (lambda x: mutual_information(x, x[1:]), "10 samples and y has 9"),
        (lambda x: entropy(x, alpha=0), "alpha"),
        (lambda x: entropies([x], alpha=np.nan), "alpha"),
        (lambda x: entropy(x, sigma=0), "sigma"),
        (lambda x: mutual_information(x, x, sigma=(1, -1)), "sigma"),
        (lambda x: entropy(x, tol=-1), "tol"),
        (lambda x: entropy([]), "at least one sample"),
        (lambda x: entropy([[1], [2, 3]]), "one size"),
        (lambda x: entropy(["a"]), "numbers"),
        (lambda x: entropy(np.arange(200_000)), "memory.*tol=0.01"),
        (lambda x: entropies(np.zeros((1, 200_000))), "memory"),
        (lambda x: entropy(np.arange(10**6), tol=0.1), "too many"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call(np.arange(10.0))


@pytest.mark.parametrize(("size", "tol"), [(9_000, 0), (100_000, 0.01)])
def test_a_signal_stops_a_long_call(rng, size, tol):
    x, alarms = rng.normal(size=(size, 16)), []

    # Python runs a handler once after a call that ignored many signals, so only a call that
    # listens gets as far as the fifth alarm.
    def interrupt(number, frame):
        if frame.f_code.co_filename in (exact.__file__, lanczos.__file__):
            alarms.append(number)
            if len(alarms) == 5:
                raise KeyboardInterrupt

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            entropy(x, tol=tol)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
