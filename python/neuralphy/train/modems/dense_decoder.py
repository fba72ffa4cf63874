"""Autoencoders whose decoder is a stack of dense layers: ours, and that of Liu et al."""

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy.information import PlaneLog
from neuralphy.modem import NeuralModem
from neuralphy.progress import Progress
from neuralphy.train.descent import Descent, Table
from neuralphy.train.export import dense, export_network
from neuralphy.train.modems.task import Task, symbol_costs

SPAN_DB = 6.0
_BATCH = 1024
_RECORDS = 400


def train_dense(
    task: Task, points: Tensor, n0: float, steps: int, planes: PlaneLog | None, progress: Progress
) -> NeuralModem:
    """Go on from `points` with a two-layer decoder, which is told the noise within `SPAN_DB`."""
    width = 64 if task.m <= 64 else 128
    encoder, decoder = Table(task, points), dense([task.n + 1, width, width, task.m])
    decoder.to(task.device)
    with torch.no_grad():
        y = task.add_noise(task.arrive(points, 16)[..., : task.n], n0).flatten(0, 1)
    centre, scale = y.mean(0), 2 / y.var(0).mean().sqrt()
    descent = Descent([(encoder, 0.1 * encoder.rate), (decoder, 0.02)], steps)
    half = batch_repeats(task) // 2
    for step in range(steps):
        arrived = task.arrive(encoder(), 2 * half)[..., : task.n]
        # Half of a batch shapes the points, at `n0`. The rest teaches the decoder the posterior
        # at other noises, which the symbol loss does sooner than the bit loss.
        arrived = torch.cat([arrived[:, :half], arrived[:, half:].detach()], 1)
        levels = task.tensor(task.rng.uniform(-1, 1, (task.m, 2 * half, 1)))
        levels[:, :half] = 0
        ratios = 10 ** (levels * SPAN_DB / 10)
        y = (task.add_noise(arrived, n0 * ratios) - centre) * scale
        inputs = torch.cat([y, levels], -1)
        scores = decoder(inputs) / ratios
        cost = task.costs(scores[:, :half]).mean()
        if planes is not None and _is_recorded(step, steps):
            _record(planes, step, cost, [encoder()], inputs[:, :half], decoder)
        descent.step(cost + symbol_costs(scores[:, half:]).mean())
        progress((step + 1) / steps)
    with torch.no_grad():
        first = next(iter(decoder))
        assert isinstance(first, nn.Linear)
        first.weight[:, :-1] *= scale
        first.bias.sub_(first.weight[:, :-1] @ centre)
        sent = task.limited(encoder())
    return NeuralModem(sent.cpu().numpy(), export_network(decoder), n0, SPAN_DB)


def train_paper(task: Task, steps: int, planes: PlaneLog | None, progress: Progress) -> NeuralModem:
    """Dense layers of M, N, M and M units from a random start, as in Liu et al."""
    encoder, decoder = paper_networks(task.m, task.n)
    descent = Descent([(encoder.to(task.device), 0.01), (decoder.to(task.device), 0.03)], steps)
    one_hot = torch.eye(task.m, device=task.device)
    for step in range(steps):
        hidden = encoder[:2](one_hot)
        sent = task.limited(encoder[2](hidden))
        y = task.add_noise(task.arrive(sent, batch_repeats(task))[..., : task.n], task.n0)
        cost = task.costs(decoder(y)).mean()
        if planes is not None and _is_recorded(step, steps):
            _record(planes, step, cost, [hidden, sent], y, decoder)
        descent.step(cost)
        progress((step + 1) / steps)
    points = task.limited(encoder(one_hot)).detach().cpu().numpy()
    return NeuralModem(points, export_network(decoder), task.n0)


def paper_networks(m: int, n: int) -> tuple[nn.Sequential, nn.Sequential]:
    """The paper's encoder and decoder: (2M+1)(M+N) + 2M parameters in all."""
    return dense([m, m, n]), dense([n, m, m])


def _is_recorded(step: int, steps: int) -> bool:
    return step % (1 + steps // _RECORDS) == 0


@torch.no_grad()
def _record(
    planes: PlaneLog,
    step: int,
    cost: Tensor,
    encoded: list[Tensor],
    received: Tensor,
    decoder: nn.Sequential,
) -> None:
    """Log each layer from one-hot input to posterior. `encoded` has a row for each label."""
    m, repeats = received.shape[:2]
    rows = torch.arange(min(planes.samples, m * repeats))
    labels = torch.from_numpy(np.random.default_rng(0).permutation(m))[rows % m]
    decoded = [received[labels, rows // m]]
    for layer in decoder:
        decoded.append(layer(decoded[-1]))
    layers = [torch.eye(m)[labels], *(x[labels] for x in encoded), *decoded[:-1:2]]
    names = [*["encoder", "sent"][-len(encoded) :], "received"]
    planes.layers = names + [f"decoder {k + 1}" for k in range(len(decoder) // 2)]
    planes.add([x.cpu().numpy() for x in [*layers, decoded[-1].softmax(-1)]], cost.item(), step)


def batch_repeats(task: Task) -> int:
    """How often a step sends each point."""
    return 4 * int(np.clip(_BATCH // (4 * task.m), 1, 64))
