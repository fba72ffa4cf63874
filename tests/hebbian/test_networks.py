from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import minimize

import neuralphy
from neuralphy.errors import InputError
from neuralphy.hebbian import Decorrelator, PrincipalSubspace, WhitenedSubspace

GAP = [4, 3, 2] + [1] * 9
NETWORKS = {
    "subspace": lambda **options: PrincipalSubspace(4, 2, **options),
    "ordered": lambda **options: PrincipalSubspace(4, 2, "ordered", **options),
    "oja": lambda **options: PrincipalSubspace(4, 1, **options),
    "decorrelator": lambda **options: Decorrelator(4, 0.5, **options),
    "whitened": lambda **options: WhitenedSubspace(4, 2, 0.5, "ordered", **options),
}
each_network = pytest.mark.parametrize("make", NETWORKS.values(), ids=NETWORKS)
real_and_complex = pytest.mark.parametrize("is_complex", [False, True])


def mixture(amplitudes, samples, seed=0, is_complex=True):
    """Independent sources along random orthogonal directions, and the directions as columns."""
    rng = np.random.default_rng(seed)

    def normal(*shape):
        if is_complex:
            return rng.normal(size=(*shape, 2)).view(complex)[..., 0] / np.sqrt(2)
        return rng.normal(size=shape)

    directions = np.linalg.qr(normal(len(amplitudes), len(amplitudes)))[0]
    return (normal(samples, len(amplitudes)) * amplitudes) @ directions.T, directions


def degrees_off(weights, directions):
    return np.degrees(subspace_angles(weights.conj().T, directions[:, : len(weights)]).max())


def output_covariance(network, directions, amplitudes):
    mixing = network.weights @ directions * amplitudes
    return mixing @ mixing.conj().T


def off_white(network, directions, amplitudes):
    covariance = output_covariance(network, directions, amplitudes)
    return np.linalg.norm(covariance / network.beta - np.eye(network.n_out), 2)


def paper_rule(network, x, rate):
    """Eq. 5 to 9 one sample at a time, from the network's synapses. Returns outputs and weights."""
    w = getattr(network, "forward", np.eye(network.n_in))
    v = getattr(network, "lateral", np.zeros((network.n_out, network.n_out)))
    outputs = []
    for sample in x:
        kept = w @ sample
        y = np.linalg.solve(np.eye(len(v)) + v @ v.conj().T, kept)
        outputs.append(y)
        if hasattr(network, "forward"):
            k = np.outer(kept, kept.conj())
            k = np.tril(k) if network.rule == "ordered" else k
            w = w + rate * (np.outer(kept, sample.conj()) - k @ w)
        if hasattr(network, "lateral"):
            z = v.conj().T @ y
            v = v + rate * (np.outer(y, z.conj()) - network.beta * v)
    return np.array(outputs), np.linalg.solve(np.eye(len(v)) + v @ v.conj().T, w)


@each_network
@real_and_complex
def test_a_rate_gives_the_papers_rule_exactly(make, is_complex):
    x, _ = mixture([3, 2, 1, 1], 200, is_complex=is_complex)
    outputs, weights = paper_rule(make(), x, 2e-3)
    network = make(rate=2e-3)
    np.testing.assert_allclose(network.stream(x), outputs, atol=1e-10)
    np.testing.assert_allclose(network.weights, weights, atol=1e-10)


@each_network
def test_the_fast_forms_end_where_the_papers_rule_does(make):
    x, _ = mixture([3, 2, 1, 1], 10_000)
    _, expected = paper_rule(make(), x, 7e-4)
    batched, default = make(rate=7e-4, batch=16), make()
    batched.process(x)
    default.process(x)
    np.testing.assert_allclose(batched.weights, expected, atol=0.02)
    # Wᴴ W, because the rule leaves the phases and the basis free.
    gram = default.weights.conj().T @ default.weights
    np.testing.assert_allclose(gram, expected.conj().T @ expected, atol=0.06)


@pytest.mark.parametrize("rule", ["subspace", "ordered"])
def test_the_subspace_is_found_at_any_gain(rule):
    x, directions = mixture(GAP, 100_000)
    for gain in (1e-15, 1e-3, 1, 1e3, 1e15):
        network = PrincipalSubspace(12, 3, rule)
        network.process((gain * x).astype(np.complex64))
        assert degrees_off(network.weights, directions) < 1


@real_and_complex
def test_ordered_components_come_strongest_first_across_80_db(is_complex):
    amplitudes = [1e4, 30, 2, 1, 1]
    x, directions = mixture(amplitudes, 30_000, is_complex=is_complex)
    network = PrincipalSubspace(5, 3, "ordered")
    network.process(x)
    np.testing.assert_allclose(abs(network.weights @ directions), np.eye(3, 5), atol=0.02)


@pytest.mark.parametrize("rule", ["subspace", "ordered"])
def test_weights_hold_still_even_with_fewer_signals_than_outputs(rule):
    x, _ = mixture([1, 0, 0, 0], 60_000)
    network = PrincipalSubspace(4, 3, rule)
    network.process(x[:30_000])
    before = network.weights
    network.process(x[30_000:])
    np.testing.assert_allclose(network.weights, before, atol=1e-3)


@real_and_complex
@pytest.mark.parametrize("beta", [1e-4, 1, 3])
def test_the_decorrelator_whitens(is_complex, beta):
    amplitudes = np.geomspace(2, 3000, 8)
    x, directions = mixture(amplitudes, 150_000, is_complex=is_complex)
    network = Decorrelator(8, beta)
    network.process(x.astype(np.complex64 if is_complex else np.float32))
    assert off_white(network, directions, amplitudes) < 0.05


def test_a_component_below_beta_stays_there():
    x, directions = mixture([5, 0.5], 100_000)
    network = Decorrelator(2)
    network.process(x)
    powers = np.linalg.eigvalsh(output_covariance(network, directions, [5, 0.5]))
    np.testing.assert_allclose(powers, [0.25, 1], rtol=0.03)


@pytest.mark.parametrize(("before", "after"), [(1, 1), (1e3, 1e-3), (1e-3, 1e3)])
def test_every_network_follows_a_change(before, after):
    first, _ = mixture(GAP, 60_000, seed=1)
    second, directions = mixture(GAP, 150_000, seed=2)
    beta = after**2 / 2
    subspace, decorrelator = PrincipalSubspace(12, 3), Decorrelator(12, beta)
    both = WhitenedSubspace(12, 3, beta)
    for network in (subspace, decorrelator, both):
        network.process(before * first)
        network.process(after * second)
    assert degrees_off(subspace.weights, directions) < 1.5
    assert degrees_off(both.weights, directions) < 1.5
    assert off_white(decorrelator, directions, after * np.array(GAP)) < 0.05
    assert off_white(both, directions, after * np.array(GAP)) < 0.05


@each_network
@pytest.mark.parametrize("filler", [0, np.nan, np.inf, 1e200, "hiss"])
def test_silence_and_nan_leave_the_weights(make, filler):
    x, _ = mixture([4, 3, 1, 1], 50_000)
    network = make()
    network.process(x)
    before = network.weights
    hiss = 1e-9 * mixture([1] * 4, 100_000)[0]
    network.process(hiss if filler == "hiss" else np.full((100_000, 4), filler))
    np.testing.assert_allclose(network.weights, before, atol=0.02)


@each_network
def test_scattered_nans_spoil_only_their_own_samples(make):
    x, _ = mixture([4, 3, 1, 1], 50_000)
    clean, network = make(), make()
    clean.process(x)
    x[100::100, 2] = np.nan
    y = network.process(x)
    np.testing.assert_array_equal(np.isnan(y).any(axis=1), np.isnan(x).any(axis=1))
    np.testing.assert_allclose(network.weights, clean.weights, atol=0.02)


@each_network
def test_a_huge_spike_is_soon_forgotten(make):
    x, _ = mixture([4, 3, 1, 1], 100_000)
    clean, network = make(), make()
    clean.process(x)
    x[30_000] = 1e30
    assert np.isfinite(network.process(x)).all()
    grams = [each.weights.conj().T @ each.weights for each in (network, clean)]
    np.testing.assert_allclose(*grams, atol=0.03)


def test_the_beam_is_held_through_noise_between_bursts():
    burst, directions = mixture([10, 1, 1, 1], 20_000)
    network = PrincipalSubspace(4, 1)
    network.process(burst)
    network.process(mixture([1] * 4, 100_000, seed=1)[0])
    assert degrees_off(network.weights, directions) < 1


@each_network
def test_how_the_stream_is_cut_does_not_matter(make):
    x, _ = mixture([4, 3, 1, 1], 20_000)
    cuts = np.sort(np.random.default_rng(0).integers(0, len(x), 2000))
    whole, pieces = make(), make()
    y = np.concatenate([pieces.stream(piece) for piece in np.split(x, cuts)])
    np.testing.assert_allclose(y, whole.stream(x), atol=1e-12)
    np.testing.assert_array_equal(pieces.weights, whole.weights)


@each_network
@real_and_complex
def test_weights_are_saved_loaded_and_frozen(make, is_complex, tmp_path):
    x, _ = mixture([4, 3, 1, 1], 5000, is_complex=is_complex)
    network = make()
    network.process(x)
    network.save(tmp_path / "weights.safetensors")
    loaded = neuralphy.load(tmp_path / "weights.safetensors")
    assert loaded.fingerprint() == network.fingerprint()
    loaded.frozen = True
    other, _ = mixture([4, 3, 1, 1], 5000, seed=1, is_complex=is_complex)
    np.testing.assert_allclose(loaded.process(other), other @ network.weights.T, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_the_output_has_the_inputs_type(dtype):
    assert Decorrelator(2).process(np.ones((100, 2), dtype)).dtype == dtype


@real_and_complex
def test_subspace_information_rises_to_the_optimum(is_complex):
    x, _ = mixture([4, 2, 1, 1], 100_000, is_complex=is_complex)
    network = PrincipalSubspace(4, 2)
    assert network.information() == (0, 0)
    network.frozen = True
    network.process(x)
    expected = np.log2(16 * 4) / (1 if is_complex else 2)
    passed, optimum = network.information(input_noise=1)
    assert optimum == pytest.approx(expected, abs=0.05)
    assert passed < optimum - 0.25
    network.frozen = False
    network.process(x)
    assert network.information() == pytest.approx((expected, expected), abs=0.06)


def test_white_outputs_pass_the_most_through_output_noise():
    network = Decorrelator(3, beta=2)
    network.process(mixture([9, 5, 2], 20_000)[0])
    assert network.information(output_noise=0.5) == pytest.approx([3 * np.log2(5)] * 2)


def test_the_optimum_under_both_noises_agrees_with_a_search():
    network = WhitenedSubspace(4, 3)
    network.process(mixture([9, 3, 1.2, 1], 20_000)[0])
    passed, optimum = network.information(input_noise=1, output_noise=0.5)
    powers = np.linalg.eigvalsh(network.covariance)[1:]

    def negative_bits(free):
        output = 3 * free**2 / (free**2).sum()
        return -np.log2((output + 0.5) / (output / powers + 0.5)).sum()

    assert passed == pytest.approx(-negative_bits(np.ones(3)), abs=0.01)
    assert optimum == pytest.approx(-minimize(negative_bits, np.ones(3)).fun, abs=1e-4)
    assert optimum > passed + 0.1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: PrincipalSubspace(3, 4), "outputs must be a whole number from 1 to 3"),
        (lambda: PrincipalSubspace(10**6, 1), "inputs must be a whole number from 1 to 1,024"),
        (lambda: PrincipalSubspace(3, 1, "hebb"), "rule must be one of"),
        (lambda: Decorrelator(2, beta=0), "beta must be greater than zero"),
        (lambda: Decorrelator(2).process(np.ones((2, 5))), r"shape \(samples, 2\)"),
        (lambda: Decorrelator(2).process([["a", "b"]]), "must be numbers"),
        (
            lambda: PrincipalSubspace(2, 1, rate=1).process(np.full((9, 2), 99)),
            "rate 1 is too high",
        ),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@each_network
def test_process_returns_the_input_through_the_weights_that_it_learned(make):
    x, _ = mixture([4, 3, 1, 1], 5000)
    network, streamed = make(), make()
    y = network.process(x)
    streamed.stream(x)
    np.testing.assert_allclose(y, x @ network.weights.T, atol=1e-12)
    np.testing.assert_array_equal(network.weights, streamed.weights)


@pytest.mark.parametrize("kind", ["subspace", "decorrelator", "whitened"])
@pytest.mark.parametrize("factor", [0, -1])
def test_a_saved_covariance_with_no_power_is_refused(kind, factor, tmp_path):
    network = neuralphy.load(
        Path(__file__).parents[1] / f"models/version-1/hebbian.{kind}.safetensors"
    )
    network.covariance[:] *= factor
    network.save(tmp_path / "a.safetensors")
    with pytest.raises(InputError, match=r"damaged.*zero or negative"):
        neuralphy.load(tmp_path / "a.safetensors")
