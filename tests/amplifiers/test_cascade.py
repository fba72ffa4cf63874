import numpy as np
import pytest
import torch

import neuralphy
from neuralphy import blocks, channels
from neuralphy.errors import InputError
from neuralphy.models import Layer, Network, file, resolve
from neuralphy.models.cascade import Branch, Cascade, Curve, NeuralBranch, limiter
from neuralphy.single_carrier.predistortion import CascadePredistorter
from neuralphy.train.amplifiers.layers import TrainableCascade, tensor
from support.flowgraphs import tag, through


def noise(seed, *shape):
    return (np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]).astype(np.complex64)


def every_kind():
    rng = np.random.default_rng(0)
    widths = (8, 15), (2, 8)
    layers = [
        Layer(rng.normal(size=shape) / 4, rng.normal(size=shape[0]), activation)
        for shape, activation in zip(widths, ("tanh", "linear"), strict=True)
    ]
    curve = Curve([0.5, 1, 2], [0.6, 1 + 0.2j, 1.3j])
    periodic = Branch(noise(2, 3, 7) / 4, curve, lag=-2)
    first = [Branch(noise(1, 5) / 4)]
    return Cascade([[limiter(3)], first, [Branch(), periodic, NeuralBranch(Network(layers))]])


@pytest.mark.parametrize(("period", "half", "lag"), [(1, 0, 0), (1, 40, 2), (3, 5, -1), (4, 9, 0)])
def test_a_branch_follows_its_equation_across_pieces(period, half, lag):
    x, taps = noise(0, 40_000), noise(1, period, 2 * half + 1) / (half + 1)
    size = np.abs(np.roll(np.pad(x, 2), lag)[2:-2]) + 1e-12
    bent = x * np.interp(size, [0, 1, 2], [0, 1, 1.5j]) / size
    phases = np.arange(len(x)) % period
    expected = sum(np.convolve(bent * (phases == p), taps[p], "same") for p in range(period))
    got = Cascade([[Branch(taps, Curve([1, 2], [1, 1.5j]), lag)]])(x)
    np.testing.assert_allclose(got, expected, atol=3e-3)


def test_torch_and_numpy_agree_before_and_after_a_change():
    x, trainable = noise(0, 2, 300), TrainableCascade(every_kind())
    for cascade in every_kind(), None:
        expected = (cascade or trainable.export())(x)
        got = trainable(tensor(x)).detach().numpy()
        np.testing.assert_allclose(got[:, 20:-20], expected[:, 20:-20], atol=3e-3)
        with torch.no_grad():
            for parameter in trainable.parameters():
                parameter += 0.05


def test_a_saved_cascade_gives_the_same_samples_and_a_damaged_one_is_refused():
    model, x = CascadePredistorter(every_kind(), 0.9), noise(0, 500)
    again = resolve(model.to_bytes(), "predistorter")
    np.testing.assert_array_equal(again.process(x), model.process(x))
    tensors, config = model.parts()
    for damage in {"sections": [10**9]}, {"sections": [0, 1]}, {"2.1.lag": 10**9}, {"peak": -1}:
        data = file.encode(file.Record(model.kind, tensors, config | damage, "", {}))
        with pytest.raises(InputError, match="damaged"):
            resolve(data, "predistorter")


def test_wild_samples_give_bounded_ones_and_spoil_no_others():
    model, x = CascadePredistorter(every_kind(), 0.7), noise(0, 400)
    wild = x.astype(complex)
    wild[200:204] = np.nan, np.inf, 1e300, 1e15
    got = model.process(wild)
    assert float(np.abs(got.view(np.float32)).max()) <= 0.7
    np.testing.assert_allclose(got[:180], model.process(x)[:180], atol=1e-5)
    assert model.process([]).shape == (0,)


def test_a_model_is_a_channel_stage_whatever_the_cuts(tmp_path):
    model, x = channels.AmplifierModel(Cascade(every_kind().sections[:2]), 3, 2), noise(0, 500)
    model.save(tmp_path / "pa.safetensors")
    chain = channels.parse(f"measured_amplifier({str(tmp_path / 'pa.safetensors')!r})")
    stream, delay = channels.parse(str(chain)).stream(), model.cascade.memory
    pieces = np.concatenate([stream.process(piece) for piece in np.split(x, [1, 1, 7, 300])])
    np.testing.assert_allclose(pieces[delay:], model.process(x)[:-delay], atol=1e-5)
    assert chain.saturated_power == 4


def test_the_simulated_amplifier_follows_its_formula():
    x = noise(0, 1000)
    u = 2.5 * (x.real.clip(-1, 1) + 1j * x.imag.clip(-1, 1))
    expected = u / (1 + abs(u) ** 4) ** 0.25 * np.exp(0.3j * abs(u) ** 2 / (1 + abs(u) ** 2))
    np.testing.assert_allclose(channels.parse("power_amplifier")(x, 0), expected, atol=1e-5)


@pytest.mark.parametrize("count", [5, 150_001])
def test_the_block_gives_the_whole_stream_with_no_delay(count):
    model, x = CascadePredistorter(every_kind(), 5), noise(0, count)
    got, tags = through(x, blocks.predistorter(model), dtype="c8", tags=[tag(3, "note", 7)])
    np.testing.assert_allclose(got, model.process(x), atol=3e-3)
    assert tags == [(3, "note", 7)]


def test_the_block_ends_each_burst_at_its_tag():
    model, x = neuralphy.load("dpd-amplifier"), noise(0, 3, 1001) / 5
    ends = [tag(1001 * k + 1000, "tx_eob", True) for k in range(3)]
    got, _ = through(x.ravel(), blocks.predistorter(model), dtype="c8", tags=ends)
    np.testing.assert_allclose(got, model.process(x).ravel(), atol=1e-3)
