import numpy as np
import pmt
from gnuradio import blocks as stock

from neuralphy import blocks
from neuralphy.blocks.messages import bytes_pdu
from support.flowgraphs import counting, endless


def ldpc_encoder(flowgraph):
    decoder = blocks.ldpc_decoder(200, 403, "qam-16")
    chain = (
        blocks.ldpc_encoder(200, 403, "qam-16"),
        blocks.mapper("qam-16"),
        blocks.soft_demapper("qam-16", 0.1),
    )
    endless(flowgraph, np.random.default_rng(0).integers(2, size=999, dtype="u1"), *chain, decoder)
    return lambda: decoder.blocks - decoder.failures


ldpc_decoder = ldpc_encoder


def ldpc_pdu_encoder(flowgraph):
    encoder = blocks.ldpc_pdu_encoder()
    flowgraph.msg_connect(stock.message_strobe(bytes_pdu(b"hi"), 2), "strobe", encoder, "pdus")
    return counting(flowgraph, encoder, "pdus")


def ldpc_pdu_decoder(flowgraph):
    decoder = blocks.ldpc_pdu_decoder()
    llrs = pmt.cons(pmt.PMT_NIL, pmt.make_f32vector(128, 0.0))
    flowgraph.msg_connect(stock.message_strobe(llrs, 2), "strobe", decoder, "pdus")
    return lambda: decoder.packets
