import numpy as np
import pmt
import pytest
from gnuradio import blocks as gr_blocks
from gnuradio import gr

import neuralphy
from neuralphy import blocks
from neuralphy.blocks.messages import model_message
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError
from neuralphy.hebbian import Decorrelator, PrincipalSubspace, WhitenedSubspace
from support import flowgraphs
from support.commands import neuralphy as command

STEERING = np.array([1, 0.3j, -0.8 + 0.5j, 1.4])


def antennas(samples, amplitude=1.0):
    """One signal on four antennas, in unit noise."""
    rng = np.random.default_rng(0)
    x = amplitude * complex_normal(rng, (samples, 1)) * STEERING + complex_normal(rng, (samples, 4))
    return x.astype(np.complex64)


def trained():
    network = PrincipalSubspace(4, 1)
    network.process(antennas(5000))
    return network


@pytest.mark.parametrize("kind", ["complex", "float"])
@pytest.mark.parametrize(
    ("block", "network", "arguments"),
    [
        (blocks.principal_subspace, PrincipalSubspace, (4, 1)),
        (blocks.principal_subspace, PrincipalSubspace, (4, 2, "ordered")),
        (blocks.decorrelator, Decorrelator, (4, 0.5)),
        (blocks.whitened_subspace, WhitenedSubspace, (4, 3, 0.5)),
    ],
)
def test_a_vector_block_gives_what_its_network_gives(block, network, arguments, kind):
    x = antennas(3001) if kind == "complex" else antennas(3001).real
    expected = network(*arguments).stream(x)
    ours = block(*arguments, type=kind)
    ours.set_max_noutput_items(97)
    tags = [flowgraphs.tag(1234, "mark", 7)]
    y, tags = flowgraphs.through(x, ours, dtype=x.dtype, vlen=expected.shape[1], tags=tags)
    np.testing.assert_allclose(y.reshape(expected.shape), expected, atol=1e-4)
    assert tags == [(1234, "mark", 7)]


def test_a_multi_port_block_passes_each_tag_once():
    x, block, flowgraph = (
        antennas(3001),
        blocks.principal_subspace(4, 2, vector=False),
        gr.top_block(),
    )
    for port in range(4):
        tags = [flowgraphs.tag(5, "rx_time", 1.5), flowgraphs.tag(10 + port, "own", port)]
        flowgraph.connect(flowgraphs.source(x[:, port], tags), (block, port))
    sinks = [flowgraphs.sink(np.complex64) for _ in range(2)]
    for port, sink in enumerate(sinks):
        flowgraph.connect((block, port), sink)
    flowgraphs.run(flowgraph)
    for sink, expected in zip(sinks, PrincipalSubspace(4, 2).stream(x).T, strict=True):
        np.testing.assert_allclose(sink.data(), expected, atol=1e-4)
        own = [(10 + port, "own", port) for port in range(4)]
        assert flowgraphs.tags_of(sink) == [(5, "rx_time", 1.5), *own]


@pytest.mark.parametrize("snr_db", [-10, 10])
def test_four_antennas_are_combined_within_half_a_db_of_maximum_ratio(snr_db):
    block = blocks.principal_subspace(4, 1)
    flowgraphs.through(antennas(30_000, 10 ** (snr_db / 20)), block, dtype=np.complex64)
    weights = block.network.weights[0]
    gain = abs(weights @ STEERING) ** 2 / np.linalg.norm(weights) ** 2
    assert 10 * np.log10(np.linalg.norm(STEERING) ** 2 / gain) < 0.1
    assert block.information().passed == pytest.approx(block.information().optimum, abs=0.01)


def test_a_strong_interferer_is_brought_down_to_the_noise():
    y, _ = flowgraphs.through(antennas(30_000, 300), blocks.decorrelator(4), dtype="F", vlen=4)
    np.testing.assert_allclose(np.cov(y[15_000:].T), np.eye(4), atol=0.05)


def test_saved_weights_load_frozen_and_the_first_file_is_kept(tmp_path):
    path, x = tmp_path / "beam.safetensors", antennas(5000)
    flowgraphs.through(x, blocks.principal_subspace(4, 1, save_path=path), dtype="F")
    saved = neuralphy.load(path)
    np.testing.assert_array_equal(saved.weights, trained().weights)
    again = blocks.principal_subspace(4, 1, memory=800, weights=path, frozen=True, save_path=path)
    y, _ = flowgraphs.through(x[:, ::-1], again, dtype="F")
    np.testing.assert_allclose(y, x[:, ::-1] @ saved.weights[0], atol=1e-5)
    assert again.network.memory == 800
    assert neuralphy.load(path).fingerprint() == saved.fingerprint()
    assert command("show", path, "-o", tmp_path / "beam.png").code == 0
    assert (tmp_path / "beam.png").exists()


def test_messages_freeze_load_and_save(tmp_path):
    path = tmp_path / "beam.safetensors"
    block, flowgraph = blocks.principal_subspace(4, 1, save_path=path), gr.top_block()
    zeros = flowgraphs.source(np.zeros((100, 4), np.complex64), repeat=True)
    flowgraph.connect(zeros, block, gr_blocks.null_sink(8))
    with flowgraphs.running(flowgraph):
        block._post(pmt.intern("freeze"), pmt.cons(pmt.intern("pressed"), pmt.PMT_T))
        flowgraphs.wait_until(lambda: block.network.frozen)
        block._post(pmt.intern("weights"), model_message(trained()))
        flowgraphs.wait_until(lambda: block.network.covariance.any())
        block._post(pmt.intern("save"), pmt.PMT_T)
        flowgraphs.wait_until(path.exists)
    assert block.network.frozen
    np.testing.assert_array_equal(neuralphy.load(path).weights, trained().weights)


def test_weights_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match=r"4 inputs and 1 outputs, but .* 4 and 2"):
        blocks.principal_subspace(4, 2, weights=trained())
    with pytest.raises(InputError, match="complex weights"):
        blocks.principal_subspace(4, 1, type="float", weights=trained())
