import hashlib
import json
import threading
import time

import numpy as np
import pytest

from neuralphy import _native
from neuralphy.coding import LDPC
from neuralphy.coding.ldpc.graph import base_graph
from neuralphy.errors import InputError
from support.data import shared_file

# From Sionna 2.2's LDPC5GEncoder, by benchmarks/sionna_coding.py. They lie on both sides of every
# size at which the standard changes its base graph or its number of columns.
SIONNA_DIGESTS = [
    (12, 60, "ed3b60ef7f4a"),
    (13, 15, "5af2a93189e5"),
    (100, 200, "9f13df4c8d0d"),
    (192, 700, "d7b59f16d581"),
    (193, 214, "b104b897979e"),
    (292, 330, "db27afbcacad"),
    (293, 330, "f28ff8a6004d"),
    (560, 1000, "efd674bfffa1"),
    (561, 2805, "b4b36605ca62"),
    (640, 1280, "69d70155290e"),
    (641, 900, "10e403ec776a"),
    (960, 1920, "213e66113a14"),
    (3824, 5708, "be170ea31901"),
    (3824, 5707, "d03c6e1df516"),
    (3840, 19200, "5e437d1945ef"),
    (3825, 11475, "a978fddeaf53"),
    (4576, 6000, "7a40f3fc2b10"),
    (6016, 12032, "82a6e908e3a5"),
    (8448, 16896, "0a55ef7aa686"),
    (8448, 25344, "d84682aa9e56"),
    (8448, 8893, "c460b519b753"),
]
LIFTINGS = [a << j for a in (2, 3, 5, 7, 9, 11, 13, 15) for j in range(8) if a << j <= 384]


def received(code, ebn0_db, blocks):
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(blocks, code.k), dtype=np.uint8)
    mean = 4 * code.rate * 10 ** (ebn0_db / 10)
    return bits, rng.normal(mean * (2.0 * code.encode(bits) - 1), np.sqrt(2 * mean))


def wrong(code, bits, llrs):
    return (code.decode(llrs) != bits).any(axis=1)


@pytest.mark.parametrize(("k", "n", "digest"), SIONNA_DIGESTS)
def test_the_codewords_are_sionnas(k, n, digest):
    bits = np.frombuffer(hashlib.shake_128(b"probe").digest(2 * k), np.uint8).reshape(2, k) & 1
    assert hashlib.sha256(LDPC(k, n).encode(bits).tobytes()).hexdigest().startswith(digest)


@pytest.mark.parametrize("number", [1, 2])
def test_the_tables_are_the_standards(number):
    tables = json.loads(shared_file("ldpc_base_graphs.json").read_text())
    assert base_graph(number).tolist() == tables[f"base_graph_{number}"]


def test_every_lifting_size_meets_its_parity_checks_and_decodes():
    sizes = {(22 * z - 3, 22 * z * (3 if z > 175 else 1.4) - 9) for z in LIFTINGS if z >= 14}
    sizes |= {(c * z, 5 * c * z) for z in LIFTINGS for c in (6, 8, 10) if c * z <= 3840}
    met = set()
    for k, n in sizes:
        code = LDPC(k, int(n))
        graph, z = code.graph, code.graph.lifting
        met.add((graph.number, z))
        bits, llrs = received(code, 12, 2)
        assert not wrong(code, bits, llrs).any()
        word = np.zeros((len(graph.sent), z), int)
        word[np.arange(z) < graph.sent[:, None]] = code.encode(bits[0])
        word.flat[:k] = bits[0]
        sums = np.zeros((graph.rows, z), int)
        np.add.at(
            sums, graph.row, word[graph.column[:, None], (np.arange(z) + graph.shift[:, None]) % z]
        )
        assert not (sums[:-1] % 2).any()
    assert met == {(2, z) for z in LIFTINGS} | {(1, z) for z in LIFTINGS if z >= 14}


@pytest.mark.parametrize(("k", "ebn0_db", "blocks"), [(8448, 0.95, 200), (960, 1.5, 1000)])
def test_under_one_block_in_a_hundred_is_lost(k, ebn0_db, blocks):
    code = LDPC(k, 2 * k)
    assert wrong(code, *received(code, ebn0_db, blocks)).mean() < 0.01


@pytest.mark.parametrize("posteriors", [True, False])
def test_every_instruction_set_gives_the_same_numbers(posteriors):
    code = LDPC(1000, 2200)
    _, llrs = received(code, 0.8, 30)
    results = []
    for name in _native.instruction_sets():
        _native.use_instruction_set(name)
        results.append(code.decode_soft(llrs, posteriors))
    assert 0 < results[0].valid.mean() < 1
    assert all(all(map(np.array_equal, result, results[0])) for result in results)


def test_blocks_that_saturate_8_bits_are_finished_in_16():
    code = LDPC(3008, 15040)
    bits, llrs = received(code, 0.6, 300)
    decoded = code.decode_soft(llrs, posteriors=False)
    assert np.array_equal(decoded.bits, bits)
    assert decoded.iterations.max() > 20 > code.decode_soft(llrs).iterations.max()


def test_the_posteriors_of_failed_blocks_are_better_and_honest():
    code = LDPC(4000, 8000)
    bits, llrs = received(code, 0.3, 20)
    decoded, signs = code.decode_soft(llrs), 2.0 * code.encode(bits) - 1
    before, after = ((signs * values)[~decoded.valid] for values in (llrs, decoded.llrs))
    assert np.logaddexp(0, -after).mean() < 0.9 * np.logaddexp(0, -before).mean()
    assert np.mean(after < 0) == pytest.approx(np.mean(1 / (1 + np.exp(abs(after)))), rel=0.2)


def test_good_and_hopeless_blocks_both_stop_early():
    code = LDPC(6000, 12000)
    good, hopeless = (code.decode_soft(received(code, db, 10)[1]) for db in (3, -2))
    assert good.valid.all()
    assert not hopeless.valid.any()
    assert good.iterations.max() <= 4
    assert hopeless.iterations.max() <= 15


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300, 0.0])
def test_unusable_llrs_spoil_only_their_own_block(value):
    code = LDPC(400, 800)
    bits, llrs = received(code, 4, 3)
    clean = code.decode_soft(llrs)
    llrs[1] = value
    decoded = code.decode_soft(llrs)
    assert (decoded.bits == bits).all(axis=1).tolist() == [True, False, True]
    assert np.array_equal(decoded.llrs[::2], clean.llrs[::2])
    assert not np.isnan(decoded.llrs).any()
    # Certain zeros are a codeword; nothing else here is.
    assert decoded.valid[1] == (value == -np.inf)


def test_nan_is_an_erasure_and_infinity_is_certainty():
    code = LDPC(400, 800)
    bits, llrs = received(code, 5, 5)
    llrs[:, ::9] = np.nan
    llrs[:, 1::9] = np.where(code.encode(bits), np.inf, -np.inf)[:, 1::9]
    assert not wrong(code, bits, llrs).any()


@pytest.mark.parametrize("scale", [1e-9, 0.1, 0.5, 4, 1e9])
def test_the_scale_of_the_llrs_does_not_matter(scale):
    code = LDPC(4000, 8000)
    bits, llrs = received(code, 1.4, 10)
    assert not wrong(code, bits, scale * llrs).any()
    assert not wrong(code, bits, scale * (2.0 * code.encode(bits) - 1)).any()


@pytest.mark.parametrize(("k", "n"), [(960, 1920), (8448, 10138), (300, 1500)])
def test_saturated_8_bit_llrs_are_corrected(k, n):
    code = LDPC(k, n)
    bits, _ = received(code, 0, 100)
    flips = np.random.default_rng(1).random((100, n)) < 0.003
    assert not wrong(code, bits, np.where(code.encode(bits) ^ flips, 127, -128).astype("i1")).any()


@pytest.mark.parametrize("shape", [(), (0,), (1,), (2, 3)])
@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32])
def test_any_batch_shape_and_type(shape, dtype):
    code = LDPC(50, 120)
    bits = np.random.default_rng(0).integers(2, size=(*shape, 100)).astype(dtype)[..., ::2]
    sent = code.encode(bits)
    assert (sent.shape, sent.dtype) == ((*shape, 120), np.uint8)
    assert np.array_equal(code.decode(np.asfortranarray(6.0 * sent - 3)), bits)


def test_other_threads_run_while_it_decodes():
    code, ticks = LDPC(8448, 16896), []
    llrs = np.tile(received(code, 0.6, 10)[1].astype(np.float32), (30, 1))
    code.decode(llrs[:1])
    thread = threading.Thread(target=code.decode, args=[llrs])
    thread.start()
    while thread.is_alive():
        ticks.append(time.sleep(0.0005))
    assert len(ticks) > 10


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: LDPC(11, 22), "from 12 to 8,448"),
        (lambda: LDPC(8449, 16898), "from 12 to 8,448"),
        (lambda: LDPC(100.5, 200), "whole number"),
        (lambda: LDPC(100, 105), "from 106 to 500"),
        (lambda: LDPC(100, 501), "from 106 to 500"),
        (lambda: LDPC(3841, 11524), "from 4,044 to 11,523"),
        (lambda: LDPC(100, 200, iterations=0), "iterations"),
        (lambda: LDPC(100, 200, offsets=[1, 2, 5]), "offsets"),
        (lambda: LDPC(100, 200).encode(np.zeros((100, 3))), r"\(blocks, 100\)"),
        (lambda: LDPC(100, 200).encode(np.full(100, 2)), "0 or 1"),
        (lambda: LDPC(100, 200).encode(np.full(100, np.nan)), "0 or 1"),
        (lambda: LDPC(100, 200).decode(np.zeros(199)), r"\(blocks, 200\)"),
        (lambda: LDPC(100, 200).decode(np.zeros(200, complex)), "real numbers"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
