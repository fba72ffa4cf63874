"""The networks of Liu et al., trained plainly, for `neuralphy reproduce` to measure."""

import time

import torch
from torch.nn.functional import cross_entropy

from neuralphy.arrays import Array
from neuralphy.models import Network
from neuralphy.train.descent import Descent
from neuralphy.train.export import export_network, seeded
from neuralphy.train.modems.dense_decoder import paper_networks
from neuralphy.train.modems.task import training


def paper_parameter_count(m: int, n: int) -> int:
    with seeded(0):
        return sum(p.numel() for part in paper_networks(m, n) for p in part.parameters())


def paper_epoch_seconds(m: int, n: int, epochs: int) -> float:
    """The CPU time of one of the paper's epochs, an Adam step on the M symbols."""
    with training(), seeded(0):
        encoder, decoder = paper_networks(m, n)
        optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()])
        one_hot, labels = torch.eye(m), torch.arange(m)
        began = time.process_time()
        for _ in range(epochs):
            sent = encoder(one_hot)
            received = sent / sent.norm() + 0.03 * torch.randn(m, n)
            optimiser.zero_grad()
            cross_entropy(decoder(received), labels).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        return (time.process_time() - began) / epochs


def fitted_paper_decoder(y: Array, labels: Array, m: int, steps: int, seed: int) -> Network:
    """The paper's decoder, fitted to these received symbols (B, N) alone: eq. 12 minimised."""
    received, sent = torch.from_numpy(y).float(), torch.from_numpy(labels)
    with training(), seeded(seed):
        _, decoder = paper_networks(m, y.shape[1])
        descent = Descent([(decoder, 0.03)], steps)
        for _ in range(steps):
            descent.step(cross_entropy(decoder(received), sent))
    return export_network(decoder)
