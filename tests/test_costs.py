"""Costs in memory and in imports that once crept in. Times are for benchmarks/wide.py."""

import copy
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import neuralphy


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("phy.blocks.ofdm_tx(); phy.blocks.single_carrier_tx()", "scipy.optimize scipy.signal"),
        ("phy.train.autoencoder(4, steps=10)", "torch._dynamo"),
    ],
)
def test_a_start_leaves_slow_modules_alone(program, unwanted):
    code = f"import sys, neuralphy as phy; {program}; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=200)
    assert "neuralphy" in run.stdout.split(), run.stderr
    assert not set(unwanted.split()) & set(run.stdout.split())


def test_modulating_needs_little_beside_its_output():
    modem, labels = neuralphy.load("qam-16"), np.arange(1_000_003).astype(np.uint8) % 13
    tracemalloc.start()
    samples = modem.modulate(labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * samples.nbytes
    np.testing.assert_allclose(samples, (modem.points @ [1, 1j])[labels], rtol=1e-6)


def test_descent_takes_the_steps_of_torchs_adam():
    import torch

    from neuralphy.train.descent import Descent

    ours, x = torch.nn.Linear(3, 2), torch.arange(12.0).reshape(4, 3)
    theirs, descent = copy.deepcopy(ours), Descent([(ours, 0.1)], 4)
    adam = torch.optim.Adam(theirs.parameters(), betas=(0.9, 0.95), eps=1e-12)
    for rate in 0.01, 0.075, 0.05, 0.025:
        descent.step(ours(x).square().sum())
        adam.param_groups[0]["lr"] = rate
        adam.zero_grad()
        theirs(x).square().sum().backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
