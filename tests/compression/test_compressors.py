import functools

import numpy as np
import pytest

import neuralphy
from neuralphy import train
from neuralphy.channels.multipath import ENSEMBLE_E, Paths
from neuralphy.channels.responses import unit_power
from neuralphy.compression.codebooks import Codebooks
from neuralphy.compression.fitting import principal_axes
from neuralphy.compression.quantiser import Quantiser
from neuralphy.errors import InputError
from neuralphy.ofdm.grid import Grid
from neuralphy.train.compressors.choice import METHODS
from support import commands, flowgraphs
from support.data import shared_file

GRID = Grid(16, "-7..-1,1..6")
H = ENSEMBLE_E.responses(16, 3000, seed=8)


@functools.cache
def trained(method):
    return train.compressor(27, ENSEMBLE_E.responses(16, 12_000), GRID, method, steps=150)


@pytest.fixture(params=METHODS)
def model(request):
    return trained(request.param)


def test_the_code_has_the_bits_asked_for_and_gives_the_quality_stated(model):
    code = model.compress(H)
    assert (code.shape, code.dtype, code.max()) == ((3000, 27), np.uint8, 1)
    error = model.recover(code)[:, GRID.carrier_index] - unit_power(H[:, GRID.carrier_index])
    measured = 10 * np.log10(np.mean(np.abs(error) ** 2))
    assert measured == pytest.approx(model.quality["nmse_db"], abs=0.4)
    assert measured < -7


def test_learning_pays():
    errors = [trained(method).nmse_db(H) for method in ("autoencoder", "subspace", "truncation")]
    assert errors == sorted(errors)


def test_gain_is_not_sent_and_a_bad_response_spoils_itself_alone(model):
    expected, h = model.compress(H), H * np.float32(2.0**70)
    h[1], h[2, 3], expected[1:3] = 0, np.nan, 0
    np.testing.assert_array_equal(model.compress(h), expected)
    assert not model.compress(h[1]).any()
    assert model.recover(model.compress(H[:0])).shape == (0, 16)


def test_any_bits_can_be_recovered_and_a_file_gives_the_same_model(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, code = (
        neuralphy.load(tmp_path / "model"),
        np.random.default_rng(0).random((99, 27)) < 0.5,
    )
    assert loaded.kind == model.kind
    assert np.isfinite(model.recover(code)).all()
    np.testing.assert_array_equal(loaded.recover(code), model.recover(code))
    np.testing.assert_array_equal(loaded.compress(H), model.compress(H))


def test_bad_input_is_refused():
    model = trained("subspace")
    for call, cause in [
        (lambda: model.compress(np.ones((2, 64))), r"\(frames, 16\)"),
        (lambda: model.recover(np.full(27, 255)), "0 or 1"),
        (lambda: train.compressor(2), "from 4 to 832"),
        (lambda: train.compressor(16, method="zip"), "one of autoencoder"),
        (lambda: neuralphy.blocks.csi_compressor("csi-48", 128), "compressor --fft-len 128"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


@pytest.mark.parametrize("method", METHODS)
def test_responses_that_are_all_alike_can_be_learned(method):
    h = np.ones((30, 8), complex)
    assert train.compressor(8, h, Grid(8, "-4..3"), method, steps=2).nmse_db(h) < -30


def test_a_few_responses_are_not_merely_copied_into_the_codebooks():
    ours, peer = (train.compressor(27, H[:200], GRID, m) for m in ("subspace", "truncation"))
    assert ours.nmse_db(H[200:]) < peer.nmse_db(H[200:])


def test_the_quantiser_is_that_of_lloyd_and_max_and_follows_the_variances():
    values = np.random.default_rng(1).standard_normal((100_000, 3)) * [4, 1, 0.1]
    quantiser = Quantiser.fit(values, 6)
    assert quantiser.widths.tolist() == [4, 2, 0]
    np.testing.assert_allclose(quantiser.levels[16:20], [-1.510, -0.453, 0.453, 1.510], atol=0.03)


def test_codebooks_pick_the_nearest_word():
    rng = np.random.default_rng(2)
    values = rng.standard_normal((4096, 5)).astype(np.float32)
    books = Codebooks.fit(values, np.array([5, 3, 2, 1, 0]), rng)
    assert [book.shape for book in books.books] == [(256, 2), (8, 3)]
    nearest = np.linalg.norm(values[:, None, 2:] - books.books[1], axis=2).argmin(axis=1)
    np.testing.assert_array_equal(books.encode(values)[:, 1], nearest)


def test_the_axes_are_the_singular_vectors():
    rng = np.random.default_rng(3)
    rows = (rng.standard_normal((500, 40)) * 0.6 ** np.arange(40)).astype(np.float32)
    overlaps = principal_axes(rows, 3, rng)[:3] @ np.linalg.svd(rows, full_matrices=False)[2][:3].T
    np.testing.assert_allclose(np.abs(overlaps), np.eye(3), atol=1e-3)


def test_the_strongest_taps_are_found_wherever_they_lie():
    rng = np.random.default_rng(4)
    delays = np.stack([rng.integers(-8, -1, 900), rng.integers(1, 8, 900)], axis=1)
    h = Paths(np.exp(2j * np.pi * rng.random((900, 2))), delays.astype(float)).responses(16)
    assert train.compressor(32, h, GRID, "taps").quality["nmse_db"] < -25


@pytest.mark.parametrize("method", ["autoencoder", "subspace"])
def test_held_out_recordings_take_half_the_bits_of_the_strongest_taps(method):
    data = np.load(shared_file("measured_csi.npz"))
    h, held_out = data["H"][::5], data["recording"][::5] % 3 == 0
    ours = train.compressor(12, h[~held_out], method=method, steps=50).nmse_db(h[held_out])
    assert ours < min(-15, train.compressor(24, h[~held_out], method="taps").nmse_db(h[held_out]))


@pytest.mark.parametrize("chunk", [5, 100_000])
def test_the_blocks_do_what_the_model_does(chunk):
    model, h = neuralphy.load("csi-48"), ENSEMBLE_E.responses(64, 101)
    chain = neuralphy.blocks.csi_compressor("csi-48"), neuralphy.blocks.csi_recoverer("csi-48")
    for block in chain:
        block.set_max_noutput_items(chunk)
    tags = [flowgraphs.tag(77, "mark", 1)]
    out, tags = flowgraphs.through(h, *chain, dtype=np.complex64, vlen=64, tags=tags)
    np.testing.assert_allclose(out, model.recover(model.compress(h)), atol=1e-4)
    assert tags == [(77, "mark", 1)]


def test_the_shipped_model_has_the_quality_that_it_states():
    model = neuralphy.load("csi-48")
    error = model.nmse_db(ENSEMBLE_E.responses(64, 4000, seed=5))
    assert error == pytest.approx(model.quality["nmse_db"], abs=0.3)


def test_the_command_trains_a_model_that_can_be_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("h.npy", H[:500])
    arguments = "--responses", "h.npy", "--bits", 20, "--method", "subspace"
    assert "nmse_db" in commands.neuralphy("train", "compressor", *arguments).out
    assert "already exists" in commands.neuralphy("train", "compressor", *arguments).err
    assert commands.neuralphy("show", "compressor.safetensors", "csi-48", "-o", "a.png").code == 0
