"""Train the shipped modulation-classifier.onnx, which the Inference block's example runs."""

import numpy as np
import torch
from torch import nn

import neuralphy
from neuralphy.models import onnx_file
from neuralphy.models.catalogue import SHIPPED

MODEMS = [neuralphy.load(name) for name in ("bpsk", "qpsk", "8psk", "qam-16")]
SYMBOLS, STEPS = 128, 600


def batch(rows, rng):
    """Synchronised symbols as (rows, 2, SYMBOLS) at 5 to 25 dB, and their modems' numbers."""
    kinds = rng.integers(len(MODEMS), size=rows)
    sent = np.array([MODEMS[k].points[rng.integers(MODEMS[k].m, size=SYMBOLS)].T for k in kinds])
    noise = rng.normal(size=sent.shape) * 10 ** (-rng.uniform(5, 25, (rows, 1, 1)) / 20) / 2**0.5
    return torch.tensor(sent + noise).float(), torch.tensor(kinds)


torch.manual_seed(0)
rng = np.random.default_rng(0)
features = nn.Conv1d(2, 32, 1), nn.ReLU(), nn.Conv1d(32, 32, 1), nn.ReLU()
network = nn.Sequential(*features, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, 4))
optimiser = torch.optim.Adam(network.parameters(), 0.03)
schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
for _ in range(STEPS):
    symbols, kinds = batch(32, rng)
    optimiser.zero_grad()
    nn.functional.cross_entropy(network(symbols), kinds).backward()
    optimiser.step()
    schedule.step()
symbols, kinds = batch(2000, rng)
print(f"{(network(symbols).argmax(1) == kinds).float().mean():.1%} of new rows are classed rightly")

path = SHIPPED / "modulation-classifier.onnx"
names = {"input_names": ["symbols"], "output_names": ["probabilities"]}
network.append(nn.Softmax(1)).eval()
torch.onnx.export(
    network, (symbols[:2],), path, dynamic_axes={"symbols": [0]}, dynamo=False, **names
)
path.write_bytes(onnx_file.read(path))  # Without the exporter's comments.
