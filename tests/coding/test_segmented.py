import hashlib
from fractions import Fraction

import numpy as np
import pytest

import neuralphy
from neuralphy.coding import LDPC_CODES, SegmentedLDPC, code_rate
from neuralphy.coding.ldpc.interleaver import ranked_label_bits, shuffled
from neuralphy.evaluate import CodedTrial
from neuralphy.modem import Constellation, qam


@pytest.mark.parametrize("name", LDPC_CODES)
def test_any_number_of_bits_comes_back(name):
    code, rng = SegmentedLDPC(code_rate(name), qam(32)), np.random.default_rng(0)
    sizes = [8, 40, 41, 3840, 3841, 8448, 8449, 12_032, 70_001]
    assert code.coded_bits(np.array(sizes)).tolist() == list(map(code.coded_bits, sizes))
    assert code.coded_bits(12_032) == pytest.approx(12_032 / code.rate, abs=4)
    for k in sizes:
        bits = rng.integers(2, size=(2, k), dtype=np.uint8)
        sent = code.encode(bits)
        assert sent.shape == (2, code.coded_bits(k))
        decoded, posteriors = code.decode_soft(sent * np.float32(12) - 6, k)
        assert np.array_equal(decoded, bits)
        assert np.array_equal(posteriors > 0, sent)


@pytest.mark.parametrize(
    "lost",
    [lambda s: s < 1000, lambda s: s % 48 < 16, lambda s: s % 3 == 0],
    ids=["time", "band", "comb"],
)
def test_a_third_of_the_symbols_may_fade_in_any_pattern(lost):
    code = SegmentedLDPC(Fraction(1, 2), qam(256))
    bits = np.random.default_rng(0).integers(2, size=(1, 12_032), dtype=np.uint8)
    llrs = code.encode(bits) * np.float32(12) - 6
    llrs[:, lost(np.arange(llrs.shape[1]) // 8)] = 0
    assert np.array_equal(code.decode(llrs, 12_032), bits)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 64, 65, 1000])
def test_the_shuffle_is_a_permutation(count):
    assert sorted(shuffled(count)) == list(range(count))


def test_label_bits_are_ranked_by_the_points_alone():
    # Gray QAM's first bit of I and of Q are signs, and its last ones part neighbours.
    assert ranked_label_bits(qam(64).points) == (0, 3, 1, 4, 2, 5)
    reversed_labels = qam(64).points.reshape((2,) * 6 + (2,)).transpose(5, 4, 3, 2, 1, 0, 6)
    assert ranked_label_bits(1e-3 * reversed_labels.reshape(64, 2)) == (2, 5, 1, 4, 0, 3)


def test_the_order_of_a_labels_bits_costs_nothing():
    turned = Constellation(qam(16).points.reshape(2, 2, 2, 2, 2).swapaxes(0, 1).reshape(16, 2))
    for modem in qam(16), turned:
        trial = CodedTrial(modem, block_bits=6016)
        assert trial.run(6.15, 40, np.random.default_rng(0))[0] <= 1


@pytest.mark.parametrize(
    ("modem", "rate", "k", "digest"),
    [
        ("qpsk", "1/5", 12_032, "161e57646c9f"),
        ("gs-64", "1/2", 12_032, "e45c3a8a84aa"),
        ("gs-256", "2/3", 12_032, "dcd287fcf9cc"),
        ("8psk", "5/6", 808, "f608b2e33839"),
    ],
)
def test_the_order_on_the_air_does_not_change(modem, rate, k, digest):
    bits = np.frombuffer(hashlib.shake_128(b"probe").digest(k), np.uint8)[None] & 1
    sent = SegmentedLDPC(Fraction(rate), neuralphy.load(modem)).encode(bits)
    assert hashlib.sha256(sent.tobytes()).hexdigest()[:12] == digest
