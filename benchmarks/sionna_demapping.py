"""Prints Sionna's exact demapping speed in million symbols/s. Arguments: M and n0."""

import sys

import torch
from sionna.phy.mapping import Constellation, Demapper

from harness import best_seconds

m, n0 = int(sys.argv[1]), float(sys.argv[2])
torch.manual_seed(0)
points = torch.randn(m, dtype=torch.complex64)
constellation = Constellation("custom", m.bit_length() - 1, points=points)
demapper = Demapper("app", constellation=constellation)


def speed(batch: int) -> float:
    y = torch.randn(batch, dtype=torch.complex64)
    with torch.no_grad():
        return batch / best_seconds(lambda: demapper(y, torch.tensor(n0)), 5) / 1e6


print(max(speed(batch) for batch in (1_000, 4_000, 16_000, 64_000)))
