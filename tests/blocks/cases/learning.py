import numpy as np

from neuralphy import blocks
from support.flowgraphs import endless


def learning_tx(flowgraph):
    receiver = blocks.learning_rx("qpsk", address="")
    sender = blocks.learning_tx("qpsk", address="")
    flowgraph.msg_connect(receiver, "feedback", sender, "feedback")
    labels = np.random.default_rng(0).integers(4, size=5000, dtype=np.uint8)
    return endless(flowgraph, labels, sender, blocks.channel("awgn(0.001)"), receiver)


learning_rx = learning_tx
