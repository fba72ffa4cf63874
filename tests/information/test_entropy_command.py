import json

import numpy as np
import pytest

from support.commands import neuralphy
from support.entropy import gram, plain_entropy, plain_mutual_information


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 2))
    y = x[:, 0] + 1j * rng.normal(size=50)
    np.savetxt("x.csv", x, delimiter=";", header="left;right", comments="\ufeff")
    np.save("y.npy", y)
    return x, y


def test_one_file_gives_its_entropy(samples):
    expected = plain_entropy(gram(samples[0], 0.5), alpha=2)
    assert f"{expected:.4f} bits" in neuralphy("entropy", "x.csv", "--alpha", 2, "--sigma", 0.5).out


def test_a_row_index_is_no_coordinate(samples):
    table = np.column_stack([np.arange(50), samples[0]])
    np.savetxt("frame.csv", table, "%.17g", ",", header=",0,1", comments="")
    found = json.loads(neuralphy("entropy", "frame.csv", "--json").out)
    assert found["entropy_x"] == pytest.approx(plain_entropy(gram(samples[0])))


def test_two_files_give_their_mutual_information(samples):
    found = json.loads(neuralphy("entropy", "x.csv", "y.npy", "--json").out)
    expected = plain_mutual_information(*samples)
    assert found["mutual_information"] == pytest.approx(expected)
    assert found["x_given_y"] == pytest.approx(plain_entropy(gram(samples[0])) - expected)


@pytest.mark.parametrize(
    ("values", "cause"), [([1, np.nan], "bad.npy holds NaN"), ([1, 2], "50 samples and y has 2")]
)
def test_bad_samples_give_one_line(samples, values, cause):
    np.save("bad.npy", values)
    result = neuralphy("entropy", "x.csv", "bad.npy")
    assert result.code == 1
    assert cause in result.err
