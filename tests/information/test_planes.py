import copy

import numpy as np
import pytest
import torch
from torch import nn

from neuralphy import load
from neuralphy.errors import InputError
from neuralphy.information import PlaneLog
from neuralphy.train import PlaneRecorder
from neuralphy.train.export import seeded
from support.commands import neuralphy
from support.entropy import plain_mutual_information


def batch(rows=30, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=(rows, 6))).float()


@pytest.fixture
def net():
    with seeded(0):
        return nn.Sequential(
            nn.Linear(6, 5),
            nn.ReLU(inplace=True),
            nn.Linear(5, 2),
            nn.Linear(2, 4),
            nn.Tanh(),
            nn.Linear(4, 6),
        )


def test_planes_are_the_mutual_information_of_the_layers(net):
    x = batch()
    with torch.no_grad():
        v, t1, t2, t3, out = (net[:end](x).numpy() for end in (0, 2, 3, 5, 6))
    recorder = PlaneRecorder(net)
    recorder.record(net(x).sum())
    record, i = recorder.finish(), plain_mutual_information
    assert record.layers == ["1 (5)", "2 (2)", "4 (4)"]
    expected = {
        "I": ([i(t1, v), i(t2, v), i(t3, v)], [i(t1, out), i(t2, out), i(t3, out)]),
        "II": ([i(t1, v), i(t2, v)], [i(t3, out), i(t2, out)]),
        "III": ([i(t1, v), i(t2, v)], [i(t3, v), i(t2, v)]),
    }
    for name, axes in expected.items():
        np.testing.assert_allclose(np.array(record.plane(name))[:, 0], axes, atol=1e-6)


def test_recording_leaves_training_and_the_module_unchanged(net):
    def train(module, after_step):
        optimiser = torch.optim.SGD(module.parameters(), 0.05)
        for step in range(140):
            x = batch(seed=step)
            loss = (module(x) - x).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            after_step(loss)

    twin, losses, recorder = copy.deepcopy(net), [], PlaneRecorder(net, every=2)
    train(net, recorder.record)
    train(twin, lambda loss: losses.append(loss.item()))
    record = recorder.finish()
    assert record.steps.tolist() == list(range(0, 140, 2))
    assert record.loss.tolist() == losses[::2]
    assert not any(layer._forward_hooks or layer._forward_pre_hooks for layer in net.modules())


def test_any_module_can_be_watched():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = nn.Linear(3, 1)
            self.memory = nn.GRU(2, 3, batch_first=True)
            self.filter = nn.Conv1d(2, 2, 1)

        def forward(self, *, x):
            return self.head(self.memory(self.filter(x).transpose(1, 2))[0])

    module = Recurrent()
    recorders = [PlaneRecorder(module, layers) for layers in (None, ["filter", module.memory])]
    module(x=batch().reshape(-1, 2, 3))
    for recorder in recorders:
        recorder.record(0.0)
        assert recorder.finish().layers == ["filter (6)", "memory (9)"]


def test_every_step_uses_equally_many_rows():
    log = PlaneLog(samples=20)
    for step, rows in enumerate([30, 7, 25]):
        log.add([batch(rows).numpy()] * 3, 1.0, step)
    record = log.finish()
    assert (record.samples, record.steps.tolist()) == (20, [0, 2])
    np.testing.assert_allclose(record.entropy[0], record.entropy[1])


def test_mistakes_are_named(net):
    with pytest.raises(InputError, match="'9' is no layer"):
        PlaneRecorder(net, ["9"])
    recorder = PlaneRecorder(net)
    with pytest.raises(InputError, match="has not run"):
        recorder.record(0.0)
    net(batch() * np.nan)
    with pytest.raises(InputError, match="step 0 holds NaN"):
        recorder.record(0.0)
    with pytest.raises(InputError, match="no training step"):
        recorder.finish()
    with pytest.raises(InputError, match="hidden layer"):
        PlaneLog().add([np.eye(3)] * 2, 0.0)


@pytest.mark.parametrize(
    "training",
    [["autoencoder", "--m", 4, "--steps", 5], ["estimator", "--network", "paper", "--steps", 5]],
    ids=lambda words: words[0],
)
def test_train_saves_planes_that_show_draws(training, tmp_path):
    model, planes, picture = (
        tmp_path / "m.safetensors",
        tmp_path / "$p_{.planes",
        tmp_path / "p.png",
    )
    clash = neuralphy("train", *training, "-o", model, "--planes", model)
    assert "cannot both" in clash.err
    assert neuralphy("train", *training, "-o", model, "--planes", planes).code == 0
    assert len(load(planes).steps) >= 5
    assert "I(T;V)" in neuralphy("show", planes, "-o", picture).out
    assert picture.read_bytes().startswith(b"\x89PNG")
