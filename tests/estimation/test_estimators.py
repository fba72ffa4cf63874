"""The contract of every estimator, and what each must achieve."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neuralphy
from neuralphy.channels.multipath import ENSEMBLE_E, Multipath, Paths
from neuralphy.channels.responses import unit_power
from neuralphy.errors import InputError
from neuralphy.ofdm.estimators import LMMSE, LeastSquares, estimator_for
from neuralphy.ofdm.estimators.quality import nmse_at, nmse_db, observe
from neuralphy.ofdm.grid import COMB16_64, PREAMBLE_64, Grid
from support.data import shared_file

GRIDS = {"preamble": PREAMBLE_64, "comb": COMB16_64}


def channels(grid, count, seed=11):
    return ENSEMBLE_E.responses(grid.fft_len, count, seed)[:, grid.carrier_index]


def textbook_lmmse(ls, grid, n0):
    """From the sample covariance of other draws, with the channel's mean power known."""
    h = channels(grid, 20_000, seed=12).astype(complex)
    cross = h.T @ h[:, grid.pilot_places].conj() / len(h)
    own = cross[grid.pilot_places] + n0 * np.eye(len(grid.pilots))
    return (cross @ np.linalg.solve(own, ls[:, grid.pilot_index].T)).T


@pytest.fixture(
    scope="module",
    params=[(method, grid) for method in ("ls", "lmmse", "paper", "learned") for grid in GRIDS],
    ids="-".join,
)
def estimator(request):
    method, grid = request.param
    return estimator_for(method, GRIDS[grid])


@pytest.fixture
def ls(estimator):
    return observe(channels(estimator.grid, 300), estimator.grid, 0.1)


def assert_same(actual, expected):
    assert nmse_db(actual, expected) < -55


class TestContract:
    def test_shapes(self, estimator, ls):
        h = estimator.estimate(ls, 0.1)
        assert (h.shape, h.dtype) == (ls.shape, np.complex64)
        assert np.flatnonzero(h.any(axis=0)).tolist() == estimator.grid.carrier_index.tolist()
        assert estimator.estimate(ls[0], 0.1).shape == (64,)
        assert estimator.estimate(ls[:0], None).shape == (0, 64)

    def test_only_the_pilots_are_read_and_nothing_is_written(self, estimator, ls):
        filled = np.where(ls == 0, np.nan, ls)
        filled.flags.writeable = False
        assert_same(estimator.estimate(filled, 0.1), estimator.estimate(ls, 0.1))

    def test_any_layout_in_memory(self, estimator, ls):
        other = np.asfortranarray(ls.astype(complex))
        assert_same(estimator.estimate(other, 0.1), estimator.estimate(ls, 0.1))

    @pytest.mark.parametrize("gain", [1e-25, 1e-3, 32768, 1e25])
    def test_any_gain(self, estimator, ls, gain):
        scaled = ls * np.float32(gain)
        for n0, scaled_n0 in (0.1, 0.1 * gain**2), (None, None):
            h = estimator.estimate(scaled, scaled_n0).astype(complex) / gain
            assert_same(h, estimator.estimate(ls, n0))

    def test_any_phase(self, estimator, ls):
        if estimator.kind == "estimator.paper":
            pytest.skip("the paper's network is linear over the reals only")
        turn = np.exp(1j * np.arange(len(ls)))[:, None]
        assert_same(estimator.estimate(ls * turn, 0.1), estimator.estimate(ls, 0.1) * turn)

    def test_frames_are_independent(self, estimator, ls):
        n0 = np.geomspace(1e-3, 1, len(ls))
        alone = [estimator.estimate(ls[i], n0[i]) for i in range(0, len(ls), 29)]
        assert_same(np.array(alone), estimator.estimate(ls, n0)[::29])

    @pytest.mark.parametrize("n0", [0.1, None])
    def test_a_bad_frame_spoils_itself_alone(self, estimator, ls, n0):
        expected, pilot = estimator.estimate(ls, n0), estimator.grid.pilot_index[3]
        ls[1], ls[2, pilot], ls[280, pilot] = 0, np.nan, np.inf
        expected[[1, 2, 280]] = 0
        assert_same(estimator.estimate(ls, n0), expected)
        assert not estimator.estimate(ls[1:3], n0).any()

    @pytest.mark.parametrize("n0", [0, 1e-30, 1e30])
    def test_extreme_noise_gives_finite_estimates(self, estimator, ls, n0):
        assert np.isfinite(estimator.estimate(ls, n0)).all()

    def test_a_file_gives_the_same_model(self, estimator, ls, tmp_path):
        estimator.save(tmp_path / "model.safetensors")
        loaded = neuralphy.load(tmp_path / "model.safetensors")
        np.testing.assert_array_equal(loaded.estimate(ls, None), estimator.estimate(ls, None))

    def test_bad_input_is_refused(self, estimator, ls):
        for frames, n0, cause in [
            (ls[:, :32], 0.1, "FFT size 64"),
            (ls, -1, "not negative"),
            (ls, np.nan, "finite"),
            (ls, [0.1, 0.2], "2 values for 300"),
            (ls, "low", "real noise power"),
        ]:
            with pytest.raises(InputError, match=cause):
                estimator.estimate(frames, n0)


def test_least_squares_joins_the_pilots_with_lines():
    grid = Grid(32, [-10, -9, -2, 5], "-12..9")
    ls = observe(channels(grid, 1), grid, 0.1)[0]
    expected = np.interp(grid.carriers, grid.pilots, ls[grid.pilot_index])
    assert_same(LeastSquares(grid).estimate(ls, None)[grid.carrier_index], expected)


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_lmmse_matches_the_textbook_and_the_learned_model_beats_it(grid):
    h, gains = channels(grid, 4000), []
    for n0 in 1, 0.1, 0.01:
        ls = observe(h, grid, n0)
        textbook = nmse_db(textbook_lmmse(ls, grid, n0), h)
        lmmse, learned = (
            nmse_db(model.estimate(ls, n0)[:, grid.carrier_index], h)
            for model in (LMMSE(grid, ENSEMBLE_E.correlation(64)), estimator_for("learned", grid))
        )
        assert lmmse == pytest.approx(textbook, abs=0.2)
        gains.append(textbook - learned)
    assert min(gains) > 0.8
    assert np.mean(gains) > 1.2


@pytest.mark.parametrize("snr_db", [5, 35, 60])
@pytest.mark.parametrize(
    "delays", [[0], [-4], [7.3], [0, 1], [0, 16], [-4, 16], range(-4, 17), range(64)], ids=str
)
def test_the_preamble_model_is_never_worse_than_least_squares(delays, snr_db):
    gains = np.exp(2j * np.pi * np.random.default_rng(3).random((300, len(delays))))
    h = Paths(gains, np.tile(np.array(delays, float), (300, 1))).responses(64)
    h = unit_power(h[:, PREAMBLE_64.carrier_index])
    ours, plain = (nmse_at(estimator_for(m, PREAMBLE_64), h, snr_db) for m in ("learned", "ls"))
    assert ours < plain + 0.01


def test_measured_channels_gain_nine_decibels():
    h = np.load(shared_file("measured_csi.npz"))["H"][::10, PREAMBLE_64.carrier_index]
    assert nmse_at(neuralphy.load("chanest-preamble-64"), unit_power(h), 5) < -5 - 9


@pytest.mark.parametrize("method", ["ls", "learned"])
@pytest.mark.parametrize("n0", [1, 0.1, 0.01])
def test_the_noise_is_estimated_to_a_decibel(method, n0):
    ls = observe(channels(PREAMBLE_64, 500), PREAMBLE_64, n0)
    assert np.median(estimator_for(method, PREAMBLE_64).noise(ls)) == pytest.approx(n0, rel=0.2)


def test_memory_is_the_result_and_a_constant():
    model, ls = neuralphy.load("chanest-preamble-64"), np.ones((20_000, 64), np.complex64)
    tracemalloc.start()
    model.estimate(ls, 0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ls.nbytes + 5e6


@pytest.mark.parametrize("choice", ["learned", "chanest-preamble-64", "chanest-comb16-64"])
@pytest.mark.parametrize("grid", [Grid(128, "-50..50"), Grid(64, "-26..26/2", "-26..26")], ids=str)
def test_a_model_for_another_grid_is_refused_with_the_command(choice, grid):
    with pytest.raises(InputError, match=f"neuralphy train estimator --fft-len {grid.fft_len} "):
        estimator_for(choice, grid)
    assert estimator_for("auto", grid).kind == "estimator.lmmse"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.sets(st.integers(-16, 15), min_size=2), st.sets(st.integers(-16, 15)))
def test_a_grid_survives_being_written_as_text(pilots, carriers):
    grid = Grid(32, pilots, carriers)
    assert Grid(**grid.config()) == grid


@pytest.mark.parametrize(
    ("pilots", "cause"),
    [("0..64", "from -32 to 31"), ("5", "two pilots"), ("9..1", "rising"), ([0.5, 2], "whole")],
)
def test_bad_grids_are_refused(pilots, cause):
    with pytest.raises(InputError, match=cause):
        Grid(64, pilots)


def test_the_noise_must_be_given_or_declined():
    with pytest.raises(TypeError, match="n0"):
        estimator_for("learned", PREAMBLE_64).estimate(np.ones(64))


@pytest.mark.parametrize("method", ["lmmse", "auto"])
@pytest.mark.parametrize("grid", [*GRIDS.values(), Grid(512, "-200..200")], ids=str)
@pytest.mark.parametrize("profile", ["TDL-A", "TDL-C", "TDL-D"])
def test_long_channels_are_no_worse_than_with_least_squares(method, grid, profile):
    ours, plain = estimator_for(method, grid), estimator_for("ls", grid)
    for spread in (30, 100, 300) if grid == COMB16_64 else (30, 300, 1000):
        ensemble = Multipath([profile], 20e6 * grid.fft_len / 64, (spread, spread), (0, 0))
        h = ensemble.responses(grid.fft_len, 200)[:, grid.carrier_index]
        for snr_db in 0, 15, 30:
            assert nmse_at(ours, h, snr_db) < nmse_at(plain, h, snr_db) + 0.5


def test_bands_cost_little_against_one_filter_for_all_pilots():
    grid = Grid(1024, "-400..-1,1..400")
    h = channels(grid, 50)
    assert nmse_at(LMMSE(grid), h, 10) < nmse_at(LMMSE(grid, band=0), h, 10) + 0.1


def test_the_largest_grid_takes_little_memory():
    grid = Grid(8192, "-3400..-1,1..3400")
    h = channels(grid, 2)
    tracemalloc.start()
    model = estimator_for("auto", grid)
    nmse, noise = nmse_at(model, h, 10), model.noise(observe(h, grid, 0.1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (nmse < -14.5, peak < 30e6) == (True, True)
    assert noise == pytest.approx(0.1, rel=0.1)
