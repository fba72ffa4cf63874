import json

import numpy as np
import pytest

from neuralphy.channels.multipath import ENSEMBLE_E, Multipath
from neuralphy.channels.profiles import PROFILES
from neuralphy.channels.responses import Responses, read_responses
from neuralphy.errors import InputError
from support.data import shared_file


@pytest.mark.parametrize("fft_len", [16, 45, 64, 2048])
def test_responses_follow_the_definition(fft_len):
    paths = ENSEMBLE_E.paths(5, seed=1)
    carriers = np.arange(fft_len) - fft_len // 2
    turns = np.exp(-2j * np.pi * paths.delays[..., None] * carriers / fft_len)
    expected = np.einsum("cp,cpk->ck", paths.gains, turns)
    np.testing.assert_allclose(paths.responses(fft_len), expected, atol=1e-5)


def test_the_correlation_is_that_of_the_draws():
    h = ENSEMBLE_E.responses(64, 10_000, seed=2)
    measured = (h * h[:, :1].conj()).mean(axis=0)
    np.testing.assert_allclose(ENSEMBLE_E.correlation(64), measured, atol=0.035)


@pytest.mark.parametrize("name", ["TDL-A", "TDL-B", "TDL-C"])
def test_the_delay_spread_is_the_one_asked_for(name):
    paths = Multipath(name, 1e9, (100, 100), (0, 0)).paths(5000)
    power, delays = np.mean(np.abs(paths.gains) ** 2, axis=0), paths.delays[0]
    assert np.sqrt(np.cov(delays, aweights=power, ddof=0)) == pytest.approx(100, rel=0.03)


def test_a_line_of_sight_does_not_fade():
    assert np.ptp(np.abs(Multipath("tdl-d").paths(100).gains[:, 0])) < 1e-12


def test_the_tables_are_those_of_the_standards():
    for name, table in json.loads(shared_file("delay_profiles.json").read_text()).items():
        assert list(PROFILES[name].delays) == table.get("delay_ns", table.get("delay_normalised"))
        assert list(PROFILES[name].powers_db) == table["power_db"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"profiles": ["TDL-Z"]}, "one of TDL-A"),
        ({"profiles": []}, "at least one"),
        ({"sample_rate": 0}, "greater than zero"),
        ({"spread_ns": (50, 10)}, "low to high"),
        ({"offset": (0, np.nan)}, "finite"),
    ],
)
def test_bad_ensembles_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Multipath(**arguments)


def test_measured_responses_are_never_tested_on_what_was_trained_on():
    rows = np.exp(1j * np.arange(100) / 100)[:, None] * np.ones(16)
    rows[3], rows[4, 2] = 0, np.nan
    source = Responses(rows, 16, np.arange(16))
    assert np.angle(source.training(500, 0)).max() < np.angle(source.testing(500, 0)).min()
    np.testing.assert_allclose(np.abs(source.training(500, 0)), 1, rtol=1e-6)


def test_every_kind_of_file_gives_the_same_responses(tmp_path):
    h = ENSEMBLE_E.responses(16, 4)
    np.save(tmp_path / "h.npy", h)
    np.savez(tmp_path / "h.npz", csi=h, rooms=np.arange(4))
    np.savetxt(tmp_path / "h.csv", h, delimiter=",")
    for name in "h.npy", "h.npz", "h.csv":
        np.testing.assert_array_equal(read_responses(tmp_path / name), h)
    np.save(tmp_path / "real.npy", h.real)
    (tmp_path / "broken.npz").write_text("not an archive")
    for name, cause in ("real.npy", "holds real numbers"), ("broken.npz", "not a readable"):
        with pytest.raises(InputError, match=cause):
            read_responses(tmp_path / name)
