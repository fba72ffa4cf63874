"""Each stage of the single-carrier receiver alone, against what was put in."""

import numpy as np
import pytest

from neuralphy.channels.noise import complex_normal
from neuralphy.link.history import History
from neuralphy.link.stages import stages_without
from neuralphy.single_carrier import Pulse, acquisition
from neuralphy.single_carrier.channel import PRECURSORS, TAPS, Channel, least_squares, pruned
from neuralphy.single_carrier.detector import Detector
from neuralphy.single_carrier.equaliser import equalise
from neuralphy.single_carrier.layout import LAYOUTS
from neuralphy.single_carrier.matched_filter import MatchedFilter, Timing
from neuralphy.single_carrier.timing import recover_timing
from neuralphy.single_carrier.tracker import cell_sums, interpolated, track

PULSE = Pulse()
LEAD = 4000


def qpsk(rng, *shape):
    return np.exp(0.5j * np.pi * (rng.integers(4, size=shape) + 0.5)).astype(np.complex64)


def waveform(symbols, time, clock=0.0, offset=0.0):
    """Pulses summed at their exact times, the first peaking at the sample `time`."""
    peaks = time + 4 * (1 + clock) * np.arange(len(symbols))
    places = np.rint(peaks).astype(int)[:, None] + np.arange(-32, 33)
    samples = np.zeros(places.max() + 1500, complex)
    np.add.at(samples, places, symbols[:, None] * PULSE.at((places - peaks[:, None]) / 4))
    return samples * np.exp(2j * np.pi * offset * (np.arange(len(samples)) - time))


def history_of(samples):
    history = History(LEAD)
    history.append(samples[None].astype(np.complex64))
    return history


def timing_of(time, clock=0.0, offset=0.0):
    return Timing(*np.array([[time], [clock], [offset]]), np.zeros((1, 1), np.complex64))


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.chirp_length)
def test_the_chirps_give_time_and_frequency(layout):
    rng = np.random.default_rng(0)
    for offset in np.linspace(-0.05, 0.05, 7):
        time, head = rng.uniform(300, 900), layout.preamble.copy()
        head[layout.header] = qpsk(rng, layout.header_length)
        samples = waveform(head, time, offset=offset)
        history = history_of(samples + 3j + 0.3 * complex_normal(rng, samples.shape))

        found = Detector(PULSE, 1).scan(history)[layout]
        filter, end = MatchedFilter(PULSE), np.full(len(found), history.end)
        timing = acquisition.locate(history, filter, layout, found, end)
        symbols = filter.symbols(history, timing, 0, layout.head_length, end)
        present, rest = acquisition.confirm(symbols, layout)
        assert present.sum() == 1
        assert timing.time[present] == pytest.approx(time, abs=1)
        assert (timing.offset + rest / 4)[present] == pytest.approx(
            offset, abs=0.01 / layout.header.stop
        )


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.chirp_length)
def test_bursts_of_noise_are_not_confirmed(layout):
    rng = np.random.default_rng(0)
    levels = np.where(np.arange(layout.head_length) < layout.chirp_length, 100, 1)
    heads = (levels * complex_normal(rng, (200, 2, layout.head_length))).astype(np.complex64)
    assert not acquisition.confirm(heads, layout)[0].any()


@pytest.mark.parametrize("ppm", [-400, -100, 0, 30, 100, 400])
def test_timing_is_recovered_and_the_symbols_come_back(ppm):
    rng, filter = np.random.default_rng(abs(ppm)), MatchedFilter(PULSE)
    symbols, time, offset = qpsk(rng, 3000), rng.uniform(100, 200), rng.uniform(-0.05, 0.05)
    history = history_of(waveform(symbols, time, ppm * 1e-6, offset))
    guess = timing_of(time + rng.uniform(-1, 1), 0, offset)
    blocks = filter.blocks(history, guess, 0, 3000, np.array([history.end]))
    timing = recover_timing(filter, blocks, guess, 0, np.ones((1, 1, 1), np.complex64))
    assert timing.clock * 1e6 == pytest.approx(ppm, abs=2, rel=0.01)
    assert timing.time == pytest.approx(time, abs=0.03)
    error = filter.sample(blocks, timing, 0, 3000)[0, 0] - symbols
    assert np.mean(abs(error) ** 2) < 5e-5 + 1.2e-8 * ppm**2  # The drift within a block.


@pytest.mark.parametrize("antennas", [1, 3])
def test_least_squares_finds_the_paths_the_dc_and_the_noise(antennas):
    rng, taps = np.random.default_rng(0), np.zeros((40, antennas, TAPS), complex)
    taps[..., PRECURSORS] = 1
    taps[np.arange(40), :, rng.integers(10, TAPS, 40)] = 0.3j
    symbols, tone = qpsk(rng, 40, 200), np.exp(0.2j * np.arange(200)) * np.ones((40, 1), "f4")
    y = np.array(
        [[np.convolve(s, h)[:200] for h in row] for s, row in zip(symbols, taps, strict=True)]
    )
    y += 0.5 * tone[:, None] + 0.1 * complex_normal(rng, y.shape)
    fit = least_squares(y.astype("c8"), symbols, np.ones((40, 200), bool), tone.astype("c8"))
    channel = pruned(fit, stages_without([]))
    assert np.mean(np.einsum("fii->fi", channel.noise).real) == pytest.approx(0.01, rel=0.05)
    np.testing.assert_allclose(channel.dc, 0.5, atol=0.03)
    errors = [np.sum(abs(estimate.taps - taps) ** 2) for estimate in (channel, fit)]
    assert errors[0] < 0.15 * errors[1]


@pytest.mark.parametrize("echo", [0, 0.3, 0.7, 1])
def test_the_equaliser_meets_the_mmse_and_the_matched_filter_bounds(echo):
    rng, n0, taps = np.random.default_rng(0), 0.05, np.zeros((1, 1, TAPS), np.complex64)
    taps[..., PRECURSORS], taps[..., PRECURSORS + 3] = 1, echo
    symbols = qpsk(rng, 1, 20_000)
    y = np.append(np.convolve(symbols[0], taps[0, 0]), 0)[None, None]
    y = (y + n0**0.5 * complex_normal(rng, y.shape)).astype(np.complex64)
    one = np.ones((1, 1, 1), np.complex64)
    channel = Channel(taps, 0 * one[0], n0 * one, one / n0**0.5, np.ones((1, TAPS + 1)))
    mmse = np.mean(1 / (1 + abs(np.fft.fft(taps[0, 0], 999)) ** 2 / n0))
    linear, cancelled = equalise(y, channel), equalise(y, channel, symbols, np.zeros((1, 1), "f4"))
    assert np.mean(abs(linear - symbols) ** 2) == pytest.approx(mmse / (1 - mmse), rel=0.05)
    assert np.mean(abs(cancelled - symbols) ** 2) == pytest.approx(n0 / (1 + echo**2), rel=0.05)


@pytest.mark.parametrize("walk", [0, 1e-5, 1e-4, 1e-3, 1e-2])
def test_the_tracker_is_near_the_wiener_smoother_of_any_phase_noise(walk):
    rng, n0, shape = np.random.default_rng(0), 0.02, (30, 200)
    phases = np.cumsum(walk**0.5 * rng.normal(size=shape), 1) + 0.05 * np.arange(200)
    sums = (np.exp(1j * phases) + n0**0.5 * complex_normal(rng, shape)).astype(np.complex64)
    gains, _ = track(sums, np.ones(shape, "f4"), np.full(30, n0, "f4"), 0.02)
    wiener = n0 / 2 * (walk / (walk + 2 * n0)) ** 0.5 + n0 / 200
    assert np.mean(np.angle(gains * np.exp(-1j * phases)) ** 2) < 1.3 * wiener


@pytest.mark.parametrize("lead", range(7))
def test_interpolation_undoes_cell_sums_for_a_line(lead):
    line = np.arange(70 - lead, dtype=np.float32)[None]
    means = cell_sums(line, 7, lead) / 7
    np.testing.assert_allclose(interpolated(means, 7, lead, 70 - lead)[:, 11:], line[:, 11:], 1e-5)
