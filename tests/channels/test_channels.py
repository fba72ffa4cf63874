import numpy as np
import pytest
import torch
from gnuradio import blocks, gr
from gnuradio import channels as stock

from neuralphy import channels
from neuralphy.errors import InputError

X = np.random.default_rng(0).normal(size=(400, 2)) @ [1, 1j]
R = np.abs(X)
STAGES = [
    "awgn(0.1)",
    "rayleigh",
    "rayleigh(coherent=True)",
    "phase_noise",
    "rapp",
    "rapp(0.6, 2)",
    "saleh",
    "gain(-3)",
    "rotation(30)",
    "dc(0.1, -0.2)",
    "iq_imbalance",
    "channel_a(0.01)",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", X),
        ("rapp", X / (1 + R**4) ** 0.25),
        ("rapp(3, 0.5)", X / (1 + (2 * R) ** 6) ** (1 / 6)),
        ("saleh", 2 * X / (1 + R**2) * np.exp(1j * np.pi / 3 * R**2 / (1 + R**2))),
        ("gain(20), rotation(90), dc(1, -2)", 10j * X + 1 - 2j),
    ],
)
def test_fixed_channels_follow_their_formulas(text, expected):
    np.testing.assert_allclose(channels.parse(text)(X, 0), expected, atol=1e-12)


def test_iq_imbalance_is_that_of_gnu_radio():
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_c(X), stock.iqbal_gen(1.5, 8.0, 0), sink)
    graph.run()
    np.testing.assert_allclose(channels.IQImbalance(1.5, 8)(X, 0), sink.data(), atol=1e-5)


def test_a_sharp_knee_clips_without_overflow():
    y = channels.Rapp(500)(np.array([0.5, 30, 1e15], np.complex64), 0)
    np.testing.assert_allclose(y, [0.5, 1, 1], rtol=1e-6)


def test_random_channels_have_their_stated_statistics():
    ones = np.ones(100_000, complex)
    noise = channels.AWGN(0.3)(ones, 1) - 1
    np.testing.assert_allclose(np.cov(noise.real, noise.imag), 0.15 * np.eye(2), atol=0.003)
    fades = np.abs(channels.Rayleigh()(ones, 1)) ** 2
    assert np.mean(fades < 0.5) == pytest.approx(1 - np.exp(-0.5), abs=0.005)
    assert np.angle(channels.channel_a()(ones, 1)).std() == pytest.approx(0.05, rel=0.01)


@pytest.mark.parametrize("channel", [channels.Rayleigh(), channels.PhaseNoise(1)])
def test_the_samples_of_a_symbol_share_one_draw(channel):
    y = channel(np.ones((50, 3)), 0)
    assert (y == y[:, :1]).all()
    assert len(set(y[:, 0])) == 50


@pytest.mark.parametrize("text", STAGES)
def test_numpy_and_torch_agree_and_the_text_round_trips(text):
    channel = channels.parse(text)
    x = np.append(X, [0, 1]).astype(np.complex64)
    tensor = torch.tensor(x, requires_grad=True)
    y, y_torch = channel(x, 5), channel(tensor, 5)
    assert y.dtype == np.complex64
    np.testing.assert_allclose(y_torch.detach().numpy(), y, atol=1e-5)
    y_torch.real.sum().backward()
    assert tensor.grad.isfinite().all()
    assert channels.parse(str(channel)) == channel


def test_a_link_draws_fresh_noise_in_each_call():
    link = channels.AWGN(1).link(3)
    first = link(X)
    assert (first != link(X)).all()
    assert (first == channels.AWGN(1).link(3)(X)).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rap", "must be one of"),
        ("awgn(-1)", "zero or more"),
        ("rapp(knee=2)", "smoothness, saturation"),
        ("rapp(print(1))", "plain numbers"),
        ("rapp('2')", "finite number"),
        ("gain(1e999)", "finite number"),
        ("rapp saleh", "cannot read"),
        ("rapp] + [saleh", "cannot read"),
        ("(" * 900, "cannot read"),
    ],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        channels.parse(text)
