import numpy as np

from neuralphy import blocks
from support.flowgraphs import endless
from support.packets import payloads, tagged_stream


def learning_tx(flowgraph):
    receiver = blocks.learning_rx("qpsk", address="")
    sender = blocks.learning_tx("qpsk", address="")
    flowgraph.msg_connect(receiver, "feedback", sender, "feedback")
    labels = np.random.default_rng(0).integers(4, size=5000, dtype=np.uint8)
    return endless(flowgraph, labels, sender, blocks.channel("awgn(0.001)"), receiver)


learning_rx = learning_tx


def single_carrier_tx(flowgraph):
    data, tags = tagged_stream(payloads(7, (20, 200)))
    chain = blocks.single_carrier_tx("qam-16"), blocks.single_carrier_rx("qam-16")
    return endless(flowgraph, data, *chain, tags=tags)


single_carrier_rx = single_carrier_tx
