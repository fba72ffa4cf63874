"""The Hebbian networks: accuracy, speed in a flowgraph, and speed beside IncrementalPCA."""

import numpy as np
from gnuradio import blocks, gr
from scipy.linalg import subspace_angles
from sklearn.decomposition import IncrementalPCA

import neuralphy
from harness import best_seconds, flowgraph_seconds, main
from neuralphy.channels.noise import complex_normal
from neuralphy.hebbian import Decorrelator, PrincipalSubspace

SAMPLES = 400_000
STREAMED = 8_000_000
rng = np.random.default_rng(0)


def mixture(channels, real=False):
    """Three sources, the weakest at twice the amplitude of the rest, and their mixing matrix."""
    normal = rng.standard_normal if real else lambda shape: complex_normal(rng, shape)
    mixing = np.linalg.qr(normal((channels, channels)))[0] * ([4, 3, 2] + [1] * (channels - 3))
    return normal((SAMPLES, channels)) @ mixing.T, mixing


def degrees_off(weights, mixing):
    return np.degrees(subspace_angles(weights.conj().T, mixing[:, :3]).max())


def accuracy(report):
    report.section("12 complex inputs, 400,000 samples")
    x, mixing = mixture(12)
    for gain in (0.001, 1, 1000):
        network = PrincipalSubspace(12, 3)
        network.process(gain * x)
        error = degrees_off(network.weights, mixing)
        report.value(f"subspace error at a gain of {gain:g}", error, "degrees", at_most=3)
    decorrelator = Decorrelator(12)
    decorrelator.process(2 * x)
    whitened = decorrelator.weights @ (2 * mixing)
    error = np.linalg.norm(whitened @ whitened.conj().T - np.eye(12), 2)
    report.value("output covariance from I, spectral norm", error, at_most=0.05)


def antennas(report):
    report.section("Four antennas, 400,000 samples")
    wanted, other = np.exp(1j * np.pi * np.outer(np.sin(np.radians([0, 20])), range(4)))
    signal, interferer = complex_normal(rng, (2, SAMPLES, 1))
    noise = complex_normal(rng, (SAMPLES, 4))
    for snr_db in (-10, 10):
        combiner = PrincipalSubspace(4, 1)
        combiner.process(10 ** (snr_db / 20) * signal * wanted + noise)
        loss = 10 * np.log10(4 / abs(combiner.weights[0] @ wanted) ** 2)
        report.value(f"below maximum-ratio combining at {snr_db} dB", loss, "dB", at_most=0.5)
    decorrelator = Decorrelator(4, beta=4)
    decorrelator.process(signal * wanted + 100 * interferer * other + 0.1 * noise)
    powers = np.linalg.norm(decorrelator.weights @ np.transpose([wanted, 100 * other]), axis=0)
    report.value("signal over interferer, from -40 dB", 20 * np.log10(powers[0] / powers[1]), "dB")


def streamed_rate(block, vector, x):
    """Millions of samples a second from stock sources to a stock sink."""
    flowgraph, network = gr.top_block(), block.network
    heads = []
    for port, items in enumerate([x] if vector else x.T[:, :, None]):
        width = items.shape[1]
        source = blocks.vector_source_c(items.ravel().tolist(), True, width)
        heads.append(blocks.head(8 * width, STREAMED))
        flowgraph.connect(source, heads[-1], (block, port))
    sink = blocks.null_sink(8 * network.n_out if vector else 8)
    for port in range(1 if vector else network.n_out):
        flowgraph.connect((block, port), (sink, port))

    def run():
        for head in heads:
            head.reset()
        flowgraph_seconds(flowgraph)

    return STREAMED / best_seconds(run, repeats=2) / 1e6


def flowgraphs(report):
    report.section("8 complex channels in a flowgraph")
    x = mixture(8)[0][:65_536]
    sizes = {"principal_subspace": (8, 3), "decorrelator": (8,), "whitened_subspace": (8, 3)}
    for name, size in sizes.items():
        for vector in (True, False):
            rate = streamed_rate(getattr(neuralphy.blocks, name)(*size, vector=vector), vector, x)
            case = f"{name}, {'vectors' if vector else 'one port a channel'}"
            report.value(case, rate, "M samples/s", at_least=5)
    # This spread of powers takes the slower, double-precision sums.
    rate = streamed_rate(neuralphy.blocks.decorrelator(8), True, x * ([1000] + [1] * 7))
    report.value("decorrelator, one channel 60 dB stronger", rate, "M samples/s", at_least=5)


def against_incremental_pca(report, channels):
    report.section(f"{channels} real channels to 3, learning and output, beside IncrementalPCA")
    x, mixing = mixture(channels, real=True)
    x = x.astype(np.float32)
    # Like the peer, we forget nothing here.
    ours = PrincipalSubspace(channels, 3, memory=SAMPLES)
    ours.process(x)
    seconds = best_seconds(lambda: PrincipalSubspace(channels, 3, memory=SAMPLES).process(x))
    peers = [IncrementalPCA(3, batch_size=size) for size in (1024, 4096, 16_384, 65_536)]
    times = [best_seconds(lambda peer=peer: peer.fit_transform(x), repeats=2) for peer in peers]
    peer, millions = peers[np.argmin(times)], SAMPLES / 1e6
    case = f"speed on {channels}; the peer's best batch is {peer.batch_size:,}"
    report.ratio(case, millions / seconds, millions / min(times), "M samples/s", at_least=5)
    errors = degrees_off(ours.weights, mixing), degrees_off(peer.components_, mixing)
    report.ratio("subspace error", *errors, "degrees", lower_is_better=True, at_least=0.95)


def incremental_pca(report):
    for channels in 8, 32:
        against_incremental_pca(report, channels)


if __name__ == "__main__":
    main(accuracy, antennas, flowgraphs, incremental_pca)
