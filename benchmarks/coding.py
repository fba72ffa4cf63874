"""The LDPC code: its errors, its speed beside Sionna and NumPy, and what learning gains."""

import functools
import hashlib
import itertools
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np

import neuralphy
from harness import Report, best_seconds, flowgraph_seconds, main, run_with_sionna
from neuralphy import _native
from neuralphy.blas import one_thread
from neuralphy.coding import LDPC, LDPC_CODES, code_rate
from neuralphy.coding.ldpc.code import longest_block
from neuralphy.evaluate import CodedTrial
from neuralphy.evaluate.threshold import LOSS, crossing
from neuralphy.memory import reuse_freed_memory
from neuralphy.modem.metrics import snr_at_gmi
from numpy_ldpc import offset_min_sum, sum_product

SIONNA = Path(__file__).with_name("sionna_coding.py")
STEP_DB = 0.05
LONG, SHORT = LDPC(8448, 16896), LDPC(960, 1920)
# An Eb/N0 at which each rate's longest block is decoded with about 0.7 dB to spare.
WORKING_DB = dict(zip(LDPC_CODES, (0.5, 0.9, 1.5, 2.4, 3.0, 3.7), strict=True))


def received(code, ebn0_db, blocks, seed=0):
    """Random bits, and their float32 LLRs after BPSK and white noise."""
    rng = np.random.default_rng(seed)
    bits = rng.integers(2, size=(blocks, code.k), dtype=np.uint8)
    mean = float(4 * code.rate * 10 ** (ebn0_db / 10))
    llrs = rng.standard_normal((blocks, code.n), np.float32) * (2 * mean) ** 0.5
    return bits, llrs + (code.encode(bits).astype(np.float32) * (2 * mean) - mean)


def bler(code, ebn0_db, blocks, decode=None):
    step = 2_000_000 // code.k
    lost = 0
    for seed, start in enumerate(range(0, blocks, step)):
        bits, llrs = received(code, ebn0_db, min(step, blocks - start), seed)
        lost += ((decode or code.decode)(llrs) != bits).any(axis=1).sum()
    return lost / blocks


def needed_db(code, share, blocks, guess, decode=None):
    """The Eb/N0 at which `share` of the blocks are lost. Every point meets the same noise."""
    scale = LOSS / share
    return crossing(
        lambda db: scale * bler(code, db, blocks, decode), blocks / scale, guess, STEP_DB
    )


def errors(report: Report) -> None:
    report.section("Eb/N0 for 1% of blocks, BPSK, rate 1/2; the aims are 0.95 and 1.35 dB")
    for code, blocks, start, target in (LONG, 3000, 0.75, 1.1), (SHORT, 10_000, 1.25, 1.5):
        ours = needed_db(code, 0.01, blocks, start)
        report.value(f"k = {code.k}", ours, "dB", at_most=target)


def references(report: Report) -> None:
    report.section("The same, for other check-node rules with our schedule and 50 iterations")
    for name, decoder, later in ("sum-product", sum_product, 0), ("min-sum", offset_min_sum, 0.2):
        for code, blocks, start in (LONG, 1000, 0.7), (SHORT, 10_000, 1.25):
            needed = needed_db(code, 0.01, blocks, start + later, functools.partial(decoder, code))
            report.value(f"{name}, k = {code.k}", needed, "dB")


def learning(report: Report) -> None:
    report.section("Learned offsets beside the best fixed ones, on the same blocks")
    cases = [(6016, 12032, 0.7), (960, 1920, 1.0), (6016, 9024, 1.6), (3008, 15040, -0.3)]

    def iterations(offsets, samples):
        codes = [LDPC(k, n, offsets=offsets) for k, n, _ in cases]
        results = [code.decode_soft(llrs, False) for code, llrs in zip(codes, samples, strict=True)]
        return np.mean([np.where(result.valid, result.iterations, 50).mean() for result in results])

    def drawn(seed):
        return [received(LDPC(k, n), db, 500_000 // k, seed)[1] for k, n, db in cases]

    grid = itertools.product((3.375, 3.625, 3.875), (3, 3.25, 3.5), (0, 0.0625))
    best = min(grid, key=functools.partial(iterations, samples=drawn(1000)))
    print(f"  the best of 18 fixed ones, on other blocks, is {best}")
    fresh = drawn(2000)
    learned, fixed = iterations(None, fresh), iterations(best, fresh)
    report.ratio("iterations near the threshold", learned, fixed, "", lower_is_better=True)
    for k, n, db in cases:
        learned, fixed = (
            needed_db(LDPC(k, n, offsets=offsets), 0.1, 4_000_000 // k, db)
            for offsets in (None, best)
        )
        report.value(f"gain at 10% of blocks, k = {k}, n = {n}", fixed - learned, "dB")


def floor(report: Report) -> None:
    report.section("No error floor: the share of 50,000 blocks that is lost")
    for k, n, db in (8448, 16896, 1.1), (960, 1920, 2.1), (6016, 7220, 3.6), (1000, 5000, 1.2):
        report.value(f"k = {k}, n = {n}, {db} dB", bler(LDPC(k, n), db, 50_000), at_most=1e-4)
    for db in 3, 8, 20:

        def saturated(llrs):
            return SHORT.decode(np.rint(16 * llrs).clip(-127, 127).astype(np.int8))

        lost = bler(SHORT, db, 50_000, saturated)
        report.value(f"k = 960, {db} dB, 8-bit LLRs that saturate at 8", lost, at_most=1e-4)


def modems(report: Report) -> None:
    report.section("SNR for 10% of blocks of 6,016 bits, in white noise, demapped once")
    for code, names in {
        "ldpc-1/2": [
            name for m in (16, 64, 256) for name in (f"qam-{m}", f"gs-{m}", f"gs-{m}-half")
        ],
        "ldpc-2/3": ["qam-64", "gs-64", "qam-256", "gs-256"],
    }.items():
        for name in names:
            trial = CodedTrial(name, code, block_bits=6016)

            def loss(snr_db, trial=trial):
                return trial.run(snr_db, 300, np.random.default_rng(0))[0] / 300

            start = snr_at_gmi(neuralphy.load(name), float(code_rate(code))) + 0.7
            case = f"{name}, {code}; Shannon's limit is {trial.shannon_db:.2f}"
            report.value(case, crossing(loss, 300, start, 2 * STEP_DB), "dB")


def codewords(report: Report) -> None:
    report.section("Codewords beside Sionna's, for every lifting size of both base graphs")
    rng, found = np.random.default_rng(0), {}
    for k in rng.permutation(np.arange(12, 8449)).tolist():
        for n in int(k / rng.uniform(0.68, 0.94)) + 1, int(k / rng.uniform(0.2, 0.67)):
            if k <= longest_block(Fraction(k, n)):
                graph = LDPC(k, n).graph
                found.setdefault((graph.number, graph.lifting), (k, n))
    edges = [(k, n) for k in (192, 193, 292, 293, 560, 561, 640, 641) for n in (k * 10 // 9, 5 * k)]
    sizes = [*found.values(), *edges, (3824, 5708), (3824, 5707), (3825, 11475), (3840, 19200)]
    digests = run_with_sionna(SIONNA, "digests", *itertools.chain(*sizes))
    if digests is None:
        print("  Sionna was not run: set SIONNA_PYTHON to a Python that has it.")
        return
    differing = 0
    for (k, n), digest in zip(sizes, digests.split(), strict=True):
        bits = np.frombuffer(hashlib.shake_128(b"probe").digest(2 * k), np.uint8).reshape(2, k) & 1
        differing += hashlib.sha256(LDPC(k, n).encode(bits).tobytes()).hexdigest() != digest
    report.value(f"codes that differ, of {len(sizes)}", differing, at_most=0)


def _speed(work, argument, k, repeats=5):
    return len(argument) * k / best_seconds(lambda: work(argument), repeats) / 1e6


def speed(report: Report) -> None:
    report.section("Decoding k = 8,448 at rate 1/2 and 1.5 dB, on one core; the aim is 2,000x")
    bits, llrs = received(LONG, 1.5, 256)
    for decode in LONG.decode, functools.partial(offset_min_sum, LONG):
        assert np.array_equal(decode(llrs), bits), "a decoder that is timed must decode"
    ours = _speed(LONG.decode, llrs, LONG.k, 20)
    *slower, active = _native.instruction_sets()
    for name in slower:
        _native.use_instruction_set(name)
        report.value(
            f"held to the instruction set {name}", _speed(LONG.decode, llrs, LONG.k), "Mb/s"
        )
    _native.use_instruction_set(active)
    reuse_freed_memory()
    with one_thread():
        plain = max(
            _speed(functools.partial(offset_min_sum, LONG), llrs[:batch], LONG.k, 3)
            for batch in (32, 64, 128)
        )
    report.ratio("beside the quickest NumPy that we found", ours, plain, "Mb/s")
    if sionna := run_with_sionna(SIONNA, "speed", LONG.k, LONG.n, 1.5):
        report.ratio("beside Sionna", ours, float(sionna), "Mb/s", at_least=1000)
        report.ratio("that NumPy beside Sionna", plain, float(sionna), "Mb/s")
    else:
        print("  Sionna was not timed: set SIONNA_PYTHON to a Python that has it.")


def sizes(report: Report) -> None:
    report.section("Every rate, short blocks and single blocks, on one core")
    cases = [
        (longest_block(code_rate(name)), code_rate(name), db) for name, db in WORKING_DB.items()
    ]
    cases += [(k, Fraction(1, 2), db) for k, db in ((960, 2.0), (200, 3.0), (40, 4.5))]
    for k, rate, db in cases:
        code = LDPC(k, int(k / rate))
        bits, llrs = received(code, db, 1_000_000 // k)
        for name, work, items in ("decode", code.decode, llrs), ("encode", code.encode, bits):
            alone = best_seconds(lambda w=work, i=items: [w(row) for row in i[:50]]) / 50 * 1e6
            unit = f"Mb/s; one block a call takes {alone:.0f} µs"
            report.value(f"{name} k = {k}, rate {rate}, {db} dB", _speed(work, items, k), unit)
    _, llrs = received(LONG, 1.5, 128)
    report.value("from float64, k = 8448", _speed(LONG.decode, llrs.astype(float), LONG.k), "Mb/s")
    report.value("with soft output, k = 8448", _speed(LONG.decode_soft, llrs, LONG.k), "Mb/s")
    _, llrs = received(LONG, -3, 128)
    report.value("giving up at -3 dB, k = 8448", _speed(LONG.decode, llrs, LONG.k), "Mb/s")


def blocks(report: Report) -> None:
    from gnuradio import blocks as stock
    from gnuradio import gr

    report.section("The stream blocks in a flowgraph, k = 8,448, rate 1/2, 1.5 dB")
    (bits, llrs), count = received(LONG, 1.5, 32), 5000
    for name, items in ("ldpc_encoder", bits), ("ldpc_decoder", llrs):
        # A vector source would be slower than the blocks.
        with tempfile.NamedTemporaryFile() as file:
            items.tofile(file.name)
            flowgraph = gr.top_block()
            flowgraph.connect(
                stock.file_source(items.itemsize, file.name, True),
                stock.head(items.itemsize, count * items.shape[1]),
                getattr(neuralphy.blocks, name)(LONG.k, LONG.n),
                stock.null_sink(1),
            )
            report.value(name, count * LONG.k / flowgraph_seconds(flowgraph) / 1e6, "Mb/s")


if __name__ == "__main__":
    main(speed, sizes, blocks, errors, references, learning, floor, modems, codewords)
