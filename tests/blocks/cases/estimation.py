import numpy as np

from neuralphy import blocks
from neuralphy.ofdm import FrameFormat
from support.flowgraphs import endless, tag

WORDS = FrameFormat().layout.sync_words
FRAME = np.concatenate([WORDS, np.tile(WORDS[1], (5, 1))])


def channel_estimator(flowgraph):
    return endless(flowgraph, FRAME, blocks.channel_estimator(*WORDS, n_data_symbols=5))


def comb_estimator(flowgraph):
    return endless(flowgraph, np.ones((8, 64), np.complex64), blocks.comb_estimator())


def equaliser(flowgraph):
    tags = [tag(0, "frame_len", 5), tag(0, "ofdm_sync_chan_taps", np.ones(64, np.complex64))]
    return endless(flowgraph, FRAME[2:], blocks.equaliser("bpsk"), tags=tags)
