from gnuradio import blocks as stock

from neuralphy import blocks
from neuralphy.wifi import with_fcs
from support.flowgraphs import source
from support.packets import payloads, tagged_stream


def wifi_tx(flowgraph):
    packets, intact = list(map(with_fcs, payloads(7, (20, 200)))), []
    receiver = blocks.wifi_rx()
    receiver.observers.append(lambda new: intact.extend(p for p in new if p.payload in packets))
    flowgraph.connect(source(*tagged_stream(packets), repeat=True), blocks.wifi_tx(24), receiver)
    flowgraph.connect(receiver, stock.null_sink(1))
    return intact.__len__


wifi_rx = wifi_tx
