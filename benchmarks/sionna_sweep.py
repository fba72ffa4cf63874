"""Sionna's uncoded 64-QAM sweep over the SNRs given as arguments.

Prints, for each demapping method, million symbols/s at its best batch size, and the last BER.
"""

import sys
import time

import torch
from sionna.phy.channel import AWGN
from sionna.phy.mapping import BinarySource, Demapper, Mapper
from sionna.phy.utils import sim_ber

SYMBOLS = 256_000
snrs_db = torch.tensor([float(snr) for snr in sys.argv[1:]])
source, mapper, channel = BinarySource(), Mapper("qam", 6), AWGN()


def timed_sweep(method: str, batch: int) -> tuple[float, float]:
    demapper = Demapper(method, "qam", 6, hard_out=True)

    def link(batch_size: int, ebno_db: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        n0 = 10 ** (-ebno_db / 10)  # The sweep's axis is used as the SNR.
        bits = source([batch_size, 6])
        return bits, demapper(channel(mapper(bits), n0), n0)

    with torch.no_grad():
        link(batch, snrs_db[0])
        start = time.perf_counter()
        ber, _ = sim_ber(link, snrs_db, batch, SYMBOLS // batch, early_stop=False, verbose=False)
    return len(snrs_db) * SYMBOLS / (time.perf_counter() - start) / 1e6, float(ber[-1])


for name in "app", "maxlog":
    print(name, *max(timed_sweep(name, batch) for batch in (4_000, 16_000, 64_000)))
