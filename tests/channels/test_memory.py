import numpy as np
import pytest
import torch
from scipy.special import j0

from neuralphy import channels
from neuralphy.channels.multipath import ENSEMBLE_E, Multipath
from neuralphy.errors import InputError

X = (np.random.default_rng(0).normal(size=(3000, 2)) @ [1, 1j]).astype(np.complex64)
N = np.arange(len(X))
STAGES = [
    "multipath",
    "multipath('tdl-d', 3, doppler=5e-4, delay=2.5)",
    "multipath('ETU', doppler=0.01, sample_rate=20e6)",
    "flat_fading(1e-3)",
    "taps([1, 0, -0.3 + 0.2j])",
    "echo(700, -3, 40)",
    "carrier_offset(-0.013)",
    "clock_error(900)",
    "clock_error(-9000)",
    "phase_walk(0.01)",
    "tone(0.2, -10)",
    "awgn(0.1), phase_noise, rayleigh, echo(3), echo(9), rapp, awgn(0.2)",
]


@pytest.mark.parametrize("text", STAGES)
def test_a_stream_does_not_depend_on_its_cuts(text):
    channel, rng = channels.parse(text), np.random.default_rng(1)
    cuts = np.sort([0, 1, 2, 2, *rng.integers(len(X), size=25)])
    stream = channel.stream(7)
    pieces = np.concatenate([stream.process(piece) for piece in np.split(X, cuts)])
    assert pieces.dtype == np.complex64
    np.testing.assert_allclose(pieces, channel.stream(7).process(X), atol=2e-5)


@pytest.mark.parametrize("text", STAGES)
def test_torch_agrees_on_symbols_and_the_text_round_trips(text):
    channel, x = channels.parse(text), X.reshape(-1, 3)
    tensor = torch.tensor(x, requires_grad=True)
    y = channel(tensor, 5)
    np.testing.assert_allclose(y.detach().numpy(), channel(x, 5), atol=2e-5)
    y.real.sum().backward()
    assert tensor.grad.isfinite().all()
    assert tensor.grad.any()
    assert channels.parse(str(channel)) == channel


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("taps([0.5, 0, 2j, 1])", np.convolve(X, [0.5, 0, 2j, 1])[: len(X)]),
        ("echo(2, -20, 90)", np.convolve(X, [1, 0, 0.1j])[: len(X)]),
        ("carrier_offset(0.01)", X * np.exp(0.02j * np.pi * N)),
    ],
)
def test_fixed_stages_follow_their_formulas(text, expected):
    np.testing.assert_allclose(channels.parse(text)(X, 0), expected, atol=1e-5)


def test_a_tone_has_its_power_and_frequency():
    tone = channels.Tone(-0.1, 20)(np.zeros(len(N)), 0)
    np.testing.assert_allclose(tone / tone[0], np.exp(-0.2j * np.pi * N), atol=1e-5)
    assert abs(tone[0]) == pytest.approx(10)


def test_the_variance_of_a_phase_walk_grows_linearly():
    phases = np.angle(channels.PhaseWalk(0.01).bursts(np.ones((1000, 400)), 0))
    np.testing.assert_allclose(phases.var(0)[[99, 399]], [0.01, 0.04], rtol=0.15)


@pytest.mark.parametrize("ppm", [-5000, -20, 0, 300])
@pytest.mark.parametrize("frequency", [-0.42, 0.05, 0.3])
def test_a_clock_error_samples_the_signal_at_other_times(ppm, frequency):
    y = channels.ClockError(ppm).stream().process(np.exp(2j * np.pi * frequency * N))
    assert len(y) == pytest.approx(len(N) / (1 + ppm * 1e-6), abs=1)
    times = np.arange(len(y)) * (1 + ppm * 1e-6) - 16
    np.testing.assert_allclose(y[32:], np.exp(2j * np.pi * frequency * times[32:]), atol=1e-3)


@pytest.mark.parametrize("doppler", [0, 1e-5, 5e-4, 0.01])
@pytest.mark.parametrize("profile", ["TDL-A", "TDL-E"])
def test_fading_is_the_sum_of_its_paths_at_every_sample(profile, doppler):
    fading = channels.Fading(profile, 2.0, doppler)
    lags = np.arange(80) - fading.delays[:, None]
    pulses = np.sinc(lags) * np.where(abs(lags) < 8, np.cos(np.pi * lags / 16) ** 2, 0)
    paths = np.array([np.convolve(X, pulse)[: len(X)] for pulse in pulses])
    error = fading(X, 3) - (fading.gains(N, 3) * paths.T).sum(axis=1)
    assert np.mean(abs(error) ** 2) < 1e-7 * np.mean(abs(X) ** 2)


def test_fading_has_unit_power_jakes_spectrum_and_the_spread_that_was_asked():
    fading, lags = channels.Fading("TDL-C", 2.0, 1e-3), np.arange(0, 1500, 50)
    gains = np.array([fading.gains(lags, seed) for seed in range(600)])
    correlation = (gains * gains[:, :1].conj()).sum(axis=2).mean(axis=0)
    np.testing.assert_allclose(correlation, j0(2e-3 * np.pi * lags), atol=0.04)
    powers = np.mean(abs(gains) ** 2, axis=(0, 1))
    assert np.sqrt(np.cov(fading.delays, aweights=powers, ddof=0)) == pytest.approx(2, rel=0.03)


def test_the_true_response_is_what_a_symbol_meets():
    fading = channels.Fading("TDL-B", 1.0)
    y = fading(np.tile(X[:64], 2), 4)[64:]
    measured = np.fft.fftshift(np.fft.fft(y) / np.fft.fft(X[:64]))
    np.testing.assert_allclose(fading.responses(64, [96], 4)[0], measured, atol=1e-4)


@pytest.mark.parametrize("text", ["flat_fading", "rayleigh"])
def test_each_burst_has_one_fade_of_its_own(text):
    y = channels.parse(text).bursts(np.ones((400, 30)), 0)
    np.testing.assert_allclose(y, y[:, :1].repeat(30, 1), atol=1e-5)
    assert np.mean(abs(y[:, 0]) ** 2 < 0.5) == pytest.approx(1 - np.exp(-0.5), abs=0.07)


@pytest.mark.parametrize("text", ["multipath('TDL-C', 3)", "echo(40), taps([1, 1]), flat_fading"])
def test_memory_is_the_length_of_the_tail(text):
    channel = channels.parse(text)
    y = abs(channel(np.r_[1.0, np.zeros(200)], 0))
    assert y[channel.memory + 1 :].max() < 1e-6 < y[channel.memory - 1 :].max()


def test_a_new_doppler_goes_on_from_the_same_fade():
    stream, y = channels.parse("flat_fading, carrier_offset(1e-4)").stream(), []
    for doppler in 1e-3, 0, 2e-4, 1e-3:
        stream.channel = channels.with_doppler(stream.channel, doppler)
        y.append(stream.process(np.ones(5000)))
    assert abs(np.diff(np.concatenate(y))).max() < 0.02
    assert abs(y[1]).std() < 1e-5 < 0.1 < abs(y[3]).std()


@pytest.mark.parametrize("ensemble", [ENSEMBLE_E, Multipath("EVA", 10e6)])
def test_an_ensemble_in_time_has_its_correlation_in_frequency(ensemble):
    rng = np.random.default_rng(0)
    h = np.array([ensemble.fading(rng).responses(64, [0], rng)[0] for _ in range(500)])
    measured = [np.mean(h[:, 16 + lag : 40 + lag] * h[:, 16:40].conj()) for lag in range(8)]
    np.testing.assert_allclose(np.abs(measured), abs(ensemble.correlation(64)[:8]), atol=0.08)


def test_a_bare_awgn_is_the_noise_that_an_snr_sets():
    assert channels.before_noise("AWGN").stages == ()
    assert channels.before_noise("rapp, awgn") == channels.before_noise("rapp")
    assert channels.before_noise("awgn(0.1)") == channels.parse("awgn(0.1)")
    with pytest.raises(InputError, match="n0"):
        channels.parse("awgn")(X, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("multipath('TDL-Z')", "delay profile"),
        ("multipath('EPA')", "give a sample_rate"),
        ("multipath(sample_rate=1e6)", "no sample_rate"),
        ("multipath(spread=3000)", "samples late"),
        ("multipath(doppler=250)", "hertz over the sample rate"),
        ("carrier_offset(1000)", "hertz over the sample rate"),
        ("taps(3)", "a list"),
        ("taps(['a'])", "a list"),
        ("echo(1.5)", "whole number"),
        ("clock_error(1e6)", "parts in a million"),
    ],
)
def test_bad_settings_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        channels.parse(text)
