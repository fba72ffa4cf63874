"""Sionna's 5G code. Arguments: "speed" k n Eb/N0, or "digests" and pairs of k and n.

"speed" prints its default decoder's million bits/s on one core, at the better of two batch sizes.
"digests" prints the SHA-256 of the codewords of two fixed blocks, a line for each pair.
"""

import hashlib
import sys
import warnings

import numpy as np
import torch
from sionna.phy.fec.ldpc import LDPC5GDecoder, LDPC5GEncoder

from harness import best_seconds


def speed(k: int, n: int, ebn0_db: float, batch: int) -> float:
    encoder = LDPC5GEncoder(k, n)
    decoder = LDPC5GDecoder(encoder)
    mean = 4 * k / n * 10 ** (ebn0_db / 10)
    signs = 2 * encoder(torch.randint(2, (batch, k)).float()) - 1
    llrs = mean * signs + (2 * mean) ** 0.5 * torch.randn(signs.shape)
    return batch * k / best_seconds(lambda: decoder(llrs), 3) / 1e6


def digest(k: int, n: int) -> str:
    bits = np.frombuffer(hashlib.shake_128(b"probe").digest(2 * k), np.uint8).reshape(2, k) & 1
    codewords = LDPC5GEncoder(k, n)(torch.tensor(bits, dtype=torch.float32))
    return hashlib.sha256(codewords.numpy().astype(np.uint8).tobytes()).hexdigest()


warnings.simplefilter("ignore")
torch.set_num_threads(1)
torch.set_grad_enabled(False)
job, *words = sys.argv[1:]
if job == "speed":
    print(max(speed(int(words[0]), int(words[1]), float(words[2]), batch) for batch in (1, 2)))
else:
    for k, n in np.array(words, int).reshape(-1, 2).tolist():
        print(digest(k, n))
