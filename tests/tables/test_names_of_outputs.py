import pytest

import neuralphy
from neuralphy.errors import InputError
from support.commands import neuralphy as command


@pytest.fixture(autouse=True)
def nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words",
    [
        "design -m 4096 -o a.png",
        "design -m 4096 -o a.mat",
        "train estimator -o e.csv",
        "train compressor -o a.npy",
        "train demapper --recording absent.sigmf-meta -o a.onnx",
        "admission --on-off 1 2 3 --capacity 9 --save a.CSV",
        "admission --on-off 1 2 3 --capacity 9 -o a.safetensors",
    ],
)
def test_a_name_that_means_another_format_is_refused_before_the_work(words):
    result = command(*words.split())
    assert result.code == 1
    assert words.split()[-1] in result.err


def test_a_model_is_not_saved_as_a_table():
    with pytest.raises(InputError, match="taken for a text table"):
        neuralphy.load("qpsk").save("q.csv")
