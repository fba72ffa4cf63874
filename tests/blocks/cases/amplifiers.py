import numpy as np

from neuralphy import blocks
from support.flowgraphs import endless


def predistorter(flowgraph):
    samples = np.exp(0.1j * np.arange(6400)).astype(np.complex64) / 4
    return endless(flowgraph, samples, blocks.predistorter("dpd-amplifier"))
