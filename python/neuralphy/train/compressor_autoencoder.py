"""Training an autoencoder compressor, through its quantiser."""

import numpy as np
import torch
from torch import nn

from neuralphy.arrays import Array
from neuralphy.compression import AutoencoderCompressor, SubspaceCompressor
from neuralphy.compression.codebooks import Codebooks
from neuralphy.compression.fitting import principal_axes
from neuralphy.compression.subspace import Subspace
from neuralphy.progress import Progress
from neuralphy.train.descent import Descent
from neuralphy.train.export import dense, export_network, seeded

_HIDDEN = 64
_BATCH = 256
_SPARE_AXES = 8
_ENCODER_RATE, _DECODER_RATE = 2e-4, 3e-3
_COMMITMENT = 0.25  # Holds the encoder near the words that it picks; without it, it drifts off.


def fit_autoencoder(
    linear: SubspaceCompressor, x: Array, steps: int, seed: int, progress: Progress
) -> AutoencoderCompressor:
    """Starts from the pose and bit budget of `linear`, and learns from `x` (frames, carriers)."""
    rng, shapes, widths = np.random.default_rng(seed), linear.shapes(x)[1], linear.widths[2:]
    # A word can follow the shapes into axes that are too weak to earn a bit of their own.
    count = min(len(widths) + _SPARE_AXES, shapes.shape[1])
    axes = principal_axes(shapes, count, rng)[:count]
    books = Codebooks.fit(shapes @ axes.T, np.pad(widths, (0, count - len(widths))), rng)

    basis, size = torch.tensor(axes), shapes.shape[1]
    with seeded(seed):
        encoder, decoder = dense([size, _HIDDEN, count]), dense([count, _HIDDEN, size])
    for parameter in (*encoder[-1].parameters(), *decoder[-1].parameters()):
        nn.init.zeros_(parameter)
    descent = Descent([(encoder, _ENCODER_RATE), (decoder, _DECODER_RATE)], steps)
    for step in range(steps):
        batch = torch.from_numpy(shapes[rng.integers(len(shapes), size=_BATCH)])
        exact = batch @ basis.T + encoder(batch)
        rounded = torch.from_numpy(books.decode(books.encode(exact.detach().numpy())))
        sent = exact + (rounded - exact).detach()  # The gradient passes straight through.
        error = (sent @ basis + decoder(sent) - batch).square().sum()
        descent.step((error + _COMMITMENT * (exact - rounded).square().sum()) / _BATCH)
        progress((step + 1) / steps)
    subspace = Subspace(linear.subspace.mean, axes, books)
    networks = export_network(encoder), export_network(decoder)
    return AutoencoderCompressor(linear.grid, linear.pose, subspace, *networks)
