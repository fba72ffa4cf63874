"""Gradient descent on the decoder's offsets, through several of its iterations."""

import numpy as np
import torch
from torch import nn

from neuralphy.arrays import Array, Seed
from neuralphy.coding.ldpc import LDPC
from neuralphy.coding.ldpc.decoder import MAX_OFFSET, OFFSETS_SHAPE, STEPS_PER_LLR
from neuralphy.errors import integer
from neuralphy.progress import Progress, silent
from neuralphy.train.codes.unrolled import UnrolledDecoder
from neuralphy.train.descent import Descent

# k, n and an Eb/N0 in dB just above the threshold: both base graphs, from rate 1/5 to 5/6.
_CODES = (
    (4224, 8448, 0.9),
    (1920, 9600, 0.0),
    (4224, 6336, 1.8),
    (3840, 7680, 0.9),
    (4224, 5069, 3.1),
)
_ITERATIONS = 10
_START = 3.625, 3.125, 0.0625
_RATE = 0.02


def learn_offsets(steps: int = 400, seed: Seed = 0, progress: Progress = silent) -> Array:
    """Offsets for `LDPC(k, n, offsets=...)`, rounded to the decoder's steps.

    Each step decodes one block of BPSK in white noise. The cost is the cross-entropy of the sent
    bits after the last iteration.
    """
    steps = integer("steps", steps, 1, 10**6)
    rng = np.random.default_rng(seed)
    codes = [(LDPC(k, n), ebn0_db) for k, n, ebn0_db in _CODES]
    decoders = [UnrolledDecoder(code.graph) for code, _ in codes]
    offsets = nn.Parameter(torch.tensor(_START).repeat(OFFSETS_SHAPE[0], 1))
    descent = Descent([(nn.ParameterList([offsets]), _RATE)], steps)
    for step in range(steps):
        code, ebn0_db = codes[step % len(codes)]
        # The rule is symmetric, so the codeword of zeros stands for all.
        mean = 4 * code.rate * 10 ** (ebn0_db / 10)
        llrs = torch.from_numpy(rng.normal(-mean, np.sqrt(2 * mean), (1, code.n))).float()
        *_, last = decoders[step % len(codes)].posteriors(llrs, offsets, _ITERATIONS)
        descent.step(nn.functional.softplus(last).mean())
        with torch.no_grad():
            offsets.clamp_(0, MAX_OFFSET)
        progress((step + 1) / steps)
    return np.rint(offsets.detach().double().numpy() * STEPS_PER_LLR) / STEPS_PER_LLR
