from pathlib import Path

import numpy as np
from gnuradio import blocks as stock

from neuralphy import blocks, dataset
from support.flowgraphs import source
from support.packets import tagged_stream


def dataset_sink(flowgraph):
    sender = blocks.ofdm_tx(modem="qam-16", test_pattern=True)
    recorder = blocks.dataset_sink("frames", sender.format)
    packets = source(*tagged_stream([bytes(20), bytes(90)]), repeat=True)
    flowgraph.connect(packets, sender, stock.throttle(8, 1e6), recorder)

    def count():
        is_begun = Path("frames/cells.npy").exists()
        return is_begun and np.count_nonzero(dataset.load("frames").table["is_pattern"])

    return count
