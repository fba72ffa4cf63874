"""Training a compressor of channel responses, of any kind."""

import numpy as np

from neuralphy.channels.multipath import ENSEMBLE_E
from neuralphy.channels.responses import Channels, Responses, unit_power
from neuralphy.compression import Compressor
from neuralphy.compression.base import MAX_BITS
from neuralphy.compression.delay_domain import fit_taps, fit_truncation
from neuralphy.compression.fitting import fit_subspace
from neuralphy.errors import integer, one_of
from neuralphy.ofdm.grid import PREAMBLE_64, Grid
from neuralphy.progress import Progress, silent

METHODS = ("autoencoder", "subspace", "taps", "truncation")


def compressor(
    bits: int,
    channels: Channels = ENSEMBLE_E,
    grid: Grid = PREAMBLE_64,
    method: str = "autoencoder",
    steps: int = 600,
    seed: int = 0,
    progress: Progress = silent,
) -> Compressor:
    """Fit a compressor that sends a response on `grid.carriers` in `bits` bits.

    `channels` is a `Multipath` ensemble, or measured responses: complex (frames, fft_len) in
    centred order. "taps" and "truncation" are the classical methods, for comparison. Only the
    "autoencoder" takes gradient `steps`, and only it imports torch.
    """
    one_of("the method", method, METHODS)
    integer("for a compressor, the FFT size", grid.fft_len, 4, 2048)
    grid, steps = Grid(grid.fft_len, grid.carriers), integer("steps", steps, 1, 10**6)
    bits = integer(
        f"for {len(grid.carriers)} carriers, bits", bits, 4, min(MAX_BITS, 16 * len(grid.carriers))
    )
    rng, source = np.random.default_rng(seed), Responses(channels, grid.fft_len, grid.carrier_index)
    count = min(30_000, 2**23 // len(grid.carriers))
    x = unit_power(source.training(count, rng))
    model: Compressor
    if method == "taps":
        model = fit_taps(grid, x, bits)
    elif method == "truncation":
        model = fit_truncation(grid, x, bits)
    else:
        model = fit_subspace(grid, x, bits, rng)
        if method == "autoencoder":
            from neuralphy.train.compressors.autoencoder import fit_autoencoder

            model = fit_autoencoder(model, x, steps, seed, progress)
    model.name = f"{method}-{bits}"
    model.quality = {"nmse_db": model.nmse_db(grid.spread(source.testing(count, rng)))}
    return model
