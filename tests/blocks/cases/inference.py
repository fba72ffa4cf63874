import numpy as np

from neuralphy import blocks
from support.flowgraphs import endless


def inference(flowgraph):
    block = blocks.inference("modulation-classifier", "streams", complex_inputs=True, step=100)
    return endless(flowgraph, np.ones(999, np.complex64), block)
