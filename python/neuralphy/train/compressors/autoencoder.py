"""Training an autoencoder compressor, through its quantiser."""

import copy

import numpy as np
import torch
from torch import nn

from neuralphy.arrays import Array
from neuralphy.compression import AutoencoderCompressor, SubspaceCompressor
from neuralphy.compression.codebooks import Codebooks, TwoStages
from neuralphy.progress import Progress
from neuralphy.train.descent import Descent
from neuralphy.train.export import dense, export_network, seeded

_HIDDEN = 64
_BATCH = 256
_ENCODER_RATE, _WORD_RATE, _DECODER_RATE = 2e-5, 1e-2, 3e-3
_COMMITMENT = 0.25  # Holds the encoder near the words that it picks; without it, it drifts off.


def fit_autoencoder(
    linear: SubspaceCompressor, x: Array, steps: int, seed: int, progress: Progress
) -> AutoencoderCompressor:
    """Starts as `linear`, keeps its pose and fields, and learns from `x` (frames, carriers)."""
    rng, shapes = np.random.default_rng(seed), linear.shapes(x)
    subspace = copy.deepcopy(linear.subspace)
    books, basis = subspace.quantiser, torch.tensor(subspace.basis)
    assert isinstance(books, TwoStages)
    assert isinstance(books.fine, Codebooks)
    # These share the books' memory, so each step moves the words that `books` picks from.
    words = nn.ParameterList(map(torch.from_numpy, [*books.coarse.books, *books.fine.books]))
    count, size = basis.shape
    with seeded(seed):
        encoder, decoder = dense([size, _HIDDEN, count]), dense([count, _HIDDEN, size])
    for parameter in (*encoder[-1].parameters(), *decoder[-1].parameters()):
        nn.init.zeros_(parameter)
    rates = [(encoder, _ENCODER_RATE), (words, _WORD_RATE), (decoder, _DECODER_RATE)]
    descent = Descent(rates, steps)
    for step in range(steps):
        batch = torch.from_numpy(shapes[rng.integers(len(shapes), size=_BATCH)])
        exact = batch @ basis.T + encoder(batch)
        picks = torch.from_numpy(books.encode(exact.detach().numpy())).T
        coarse, *fine = (book.index_select(0, p) for book, p in zip(words, picks, strict=True))
        rounded = coarse + torch.cat(fine, 1)
        sent = rounded + exact - exact.detach()  # The gradient passes straight through.
        error = (sent @ basis + decoder(sent) - batch).square().sum()
        descent.step((error + _COMMITMENT * (exact - rounded).square().sum()) / _BATCH)
        progress((step + 1) / steps)
    networks = export_network(encoder), export_network(decoder)
    return AutoencoderCompressor(linear.grid, linear.pose, subspace, *networks)
