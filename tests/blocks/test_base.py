import gc
import weakref

import numpy as np
from gnuradio import blocks, gr

from neuralphy.blocks import mapper
from neuralphy.stock.runtime import SyncBlock
from support.commands import python
from support.flowgraphs import run, sink, source, tag, through

UNREFERENCED_BLOCKS = """
import gc, resource, sys
from gnuradio import blocks, gr
from neuralphy.blocks import demapper, mapper, soft_demapper

def inside_a_hierarchy():
    signature = gr.io_signature(1, 1, 1)
    hierarchy = gr.hier_block2("user", signature, signature)
    hierarchy.connect(hierarchy, mapper("ae-7-4"), demapper("ae-7-4"), hierarchy)
    return hierarchy

def peak_after(symbols):
    flowgraph = gr.top_block()
    flowgraph.connect(
        blocks.null_source(1), blocks.head(1, symbols), inside_a_hierarchy(),
        mapper("qam-16"), soft_demapper("qam-16", 0.1), blocks.null_sink(4),
    )
    gc.collect()
    flowgraph.run()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024

first = peak_after(1_000_000)
print(peak_after(20_000_000) - first, "torch" in sys.modules)
"""


class Doubler(SyncBlock):
    def __init__(self, fail=False):
        super().__init__("doubler", [(np.float32, 3)], [(np.float32, 3)], input_items=50_000)
        self.fail = fail

    def work(self, inputs, outputs):
        if self.fail:
            raise ZeroDivisionError("on purpose")
        outputs[0][:] = 2 * inputs[0]
        return len(outputs[0])


def test_unreferenced_blocks_survive_collection_with_flat_memory_and_no_torch():
    result = python("-c", UNREFERENCED_BLOCKS)
    assert result.code == 0, result.err
    growth_mb, imported_torch = result.out.split()[-2:]
    assert int(growth_mb) < 50
    assert imported_torch == "False"


def test_a_block_is_freed_with_its_flowgraph():
    flowgraph, block = gr.top_block(), mapper("qpsk")
    flowgraph.connect(source(np.uint8([1])), block, sink(np.complex64))
    run(flowgraph)
    alive = weakref.ref(block)
    del flowgraph, block
    gc.collect()
    assert alive() is None


def test_a_large_input_buffer_does_not_move_tags():
    rows = np.arange(3000, dtype=np.float32).reshape(-1, 3)
    out, tags = through(rows, Doubler(), dtype=np.float32, vlen=3, tags=[tag(900, "mark", 1)])
    assert (out == 2 * rows).all()
    assert tags == [(900, "mark", 1)]


def test_an_exception_ends_the_flowgraph(capfd):
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.null_source(12), Doubler(fail=True), blocks.null_sink(12))
    run(flowgraph)
    assert "ZeroDivisionError: on purpose" in "".join(capfd.readouterr())
