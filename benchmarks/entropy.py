"""Rényi entropy beside NumPy."""

import resource
import subprocess
import sys
import time
from functools import partial

import numpy as np

from harness import best_seconds, main
from neuralphy.information import PlaneLog, entropies, entropy, kernel_width

ALPHA = 1.01


def numpy_entropy(x, sigma):
    """The peer, for samples (..., B, d): the Gram matrix by a product, and float64 eigvalsh."""
    x = x / sigma
    half = (x * x).sum(axis=-1) / 2
    gram = x @ x.swapaxes(-1, -2)
    gram -= half[..., None]
    gram -= half[..., None, :]
    eigenvalues = np.linalg.eigvalsh(np.exp(gram, out=gram)).clip(0)
    eigenvalues /= eigenvalues.sum(axis=-1, keepdims=True)
    return np.log2((eigenvalues**ALPHA).sum(axis=-1)) / (1 - ALPHA)


def samples(kind, count):
    """Gaussian samples of a dimension, or ten clusters; and the default kernel width."""
    rng = np.random.default_rng(0)
    if kind == "clusters":
        x = 5 * rng.normal(size=(10, 8))[rng.integers(10, size=count)] + rng.normal(size=(count, 8))
    else:
        x = rng.normal(size=(count, kind))
    return x, kernel_width(x)


def compare(report, case, ours, peer, *, at_least, tol, peer_repeats=1):
    answers = []
    peer_seconds = best_seconds(lambda: answers.append(peer()), peer_repeats)
    seconds = best_seconds(ours, 5)
    report.ratio(
        case, 1e3 * seconds, 1e3 * peer_seconds, "ms", at_least=at_least, lower_is_better=True
    )
    report.value(f"{case}: error", np.abs(ours() - answers[0]).max(), "bit", at_most=tol)


def name(kind):
    return kind if kind == "clusters" else f"d = {kind}"


def batch(report):
    report.section("320 matrices of B = 100 (aim: 10x)")
    for dimensions in (2, 8, 32, 128):
        xs = np.random.default_rng(0).normal(size=(320, 100, dimensions))
        sigma = kernel_width(xs[0])
        ours = partial(entropies, xs, sigma=sigma)

        def peer(xs=xs, sigma=sigma):
            # One matrix at a time stays in the cache, and is NumPy's faster way.
            return np.array([numpy_entropy(x, sigma) for x in xs])

        compare(report, name(dimensions), ours, peer, at_least=5, tol=1e-4, peer_repeats=3)


def exact(report):
    report.section("tol=0 (aim: 4x)")
    for count, kind in [(2000, 2), (2000, 8), (2000, 128), (4000, 8), (4000, 128)]:
        x, sigma = samples(kind, count)
        ours, peer = partial(entropy, x), partial(numpy_entropy, x, sigma)
        case = f"B = {count}, {name(kind)}"
        compare(report, case, ours, peer, at_least=2, tol=1e-4, peer_repeats=4000 // count)


def tolerance(report):
    report.section("B = 4,000, tol=0.01 (aim: 30x)")
    for kind in (2, 8, 32, 128, "clusters"):
        x, sigma = samples(kind, 4000)
        ours, peer = partial(entropy, x, tol=0.01), partial(numpy_entropy, x, sigma)
        compare(report, name(kind), ours, peer, at_least=10, tol=0.01)


def large(report):
    report.section("B = 50,000, tol=0.01, in a process of its own (aim: 60 s)")
    for dimensions in (2, 8):
        x = f"numpy.random.default_rng(0).normal(size=(50_000, {dimensions}))"
        code = f"import numpy, neuralphy; neuralphy.information.entropy({x}, tol=0.01)"
        run = partial(subprocess.run, [sys.executable, "-c", code], check=True)
        report.value(f"{name(dimensions)}: time", best_seconds(run, 1), "s")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    report.value("peak memory", peak, "GiB", at_most=2)


def planes(report):
    from neuralphy.train import paper_estimator

    report.section("The paper's estimator, 1,000 steps")
    paper_estimator(steps=1)
    report.value("training alone", best_seconds(lambda: paper_estimator(steps=1000), 1), "s")
    log, began = PlaneLog(), time.perf_counter()
    paper_estimator(steps=1000, planes=log)
    log.finish()
    report.value("with every step recorded", time.perf_counter() - began, "s", at_most=15)


def probe(report):
    from gnuradio import blocks, gr

    from neuralphy.blocks import information_probe

    report.section("information_probe on two complex streams, beside null sinks")
    items = 400_000_000
    noise = np.random.default_rng(0).normal(size=(4096, 2)).view(complex)[:, 0].tolist()

    def run(make_sink):
        flowgraph, head, sink = gr.top_block(), blocks.head(8, items), make_sink()
        flowgraph.connect(blocks.vector_source_c(noise, True), head, sink)
        flowgraph.connect(head, (sink, 1))
        return items / best_seconds(flowgraph.run, 1) / 1e6

    ours = run(lambda: information_probe(stream=False))
    report.ratio("million items/s", ours, run(lambda: blocks.null_sink(8)), "")


if __name__ == "__main__":
    # A child's peak memory counts its parent's, so `large` goes first.
    main(large, batch, exact, tolerance, planes, probe)
