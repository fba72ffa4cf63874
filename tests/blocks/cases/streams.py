import numpy as np
import pmt
from gnuradio import blocks as stock

from neuralphy import blocks
from neuralphy.admission import on_off
from support.flowgraphs import counting, endless, source, tag

SAMPLES = (np.random.default_rng(0).normal(size=(6400, 2)) @ [1, 1j]).astype(np.complex64)
LABELS = np.arange(6400, dtype=np.uint8) % 16
TAGS = [tag(start, "packet_len", 100) for start in range(0, 6400, 100)]


def mapper(flowgraph):
    return endless(flowgraph, LABELS, blocks.mapper("ae-7-4"), tags=TAGS)


def demapper(flowgraph):
    return endless(flowgraph, SAMPLES, blocks.demapper("ae-7-4"), tags=TAGS)


def soft_demapper(flowgraph):
    return endless(flowgraph, SAMPLES, blocks.soft_demapper("qam-16", 0.1), tags=TAGS)


def adaptive_demapper(flowgraph):
    block = blocks.adaptive_demapper("qpsk", pilots=[0, 1, 2, 3])
    return endless(flowgraph, SAMPLES, block, tags=TAGS)


def channel(flowgraph):
    return endless(flowgraph, SAMPLES, blocks.channel("multipath, clock_error(50)"), tags=TAGS)


def constellation_source(flowgraph):
    end = stock.null_sink(8)
    flowgraph.connect(blocks.constellation_source(4), end)
    return lambda: end.nitems_read(0)


def csi_compressor(flowgraph):
    chain = blocks.csi_compressor("csi-48"), blocks.csi_recoverer("csi-48")
    return endless(flowgraph, SAMPLES.reshape(-1, 64), *chain)


csi_recoverer = csi_compressor


def principal_subspace(flowgraph):
    return endless(flowgraph, SAMPLES.reshape(-1, 4), blocks.principal_subspace(4, 2))


def decorrelator(flowgraph):
    return endless(flowgraph, SAMPLES.reshape(-1, 4), blocks.decorrelator(4))


def whitened_subspace(flowgraph):
    return endless(flowgraph, SAMPLES.reshape(-1, 4), blocks.whitened_subspace(4, 2))


def information_probe(flowgraph):
    probe = blocks.information_probe(inputs=1, window=32, stream=False)
    flowgraph.connect(source(SAMPLES, repeat=True), stock.throttle(8, 1e6), probe)
    return counting(flowgraph, probe, "report")


def admission_controller(flowgraph):
    clock = stock.message_strobe(pmt.PMT_T, 1)
    callers = blocks.pdu_callers([on_off(1, 5, 5)], [0.5], holding=50)
    controller, queue = blocks.admission_controller(20, [1]), blocks.pdu_queue(20, 50, 10)
    for block in callers, queue:
        flowgraph.msg_connect(clock, "strobe", block, "clock")
    for port, sender, listener in [
        ("requests", callers, controller),
        ("decisions", controller, callers),
        ("pdus", callers, controller),
        ("pdus", controller, queue),
        ("reports", queue, controller),
    ]:
        flowgraph.msg_connect(sender, port, listener, port)
    return counting(flowgraph, queue, "pdus")


pdu_callers = pdu_queue = admission_controller
