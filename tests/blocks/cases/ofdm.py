from gnuradio import blocks as stock

from neuralphy import blocks
from support.flowgraphs import source
from support.packets import payloads, tagged_stream


def ofdm_tx(flowgraph):
    packets, intact = payloads(7, (20, 200)), []
    receiver = blocks.ofdm_rx(modem="qam-16")
    receiver.observers.append(lambda new: intact.extend(p for p in new if p.payload in packets))
    sender = blocks.ofdm_tx(modem="qam-16")
    flowgraph.connect(source(*tagged_stream(packets), repeat=True), sender, receiver)
    flowgraph.connect(receiver, stock.null_sink(1))
    return intact.__len__


ofdm_rx = ofdm_tx
