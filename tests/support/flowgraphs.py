"""Running flowgraphs in tests, always with a timeout."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import pmt
from gnuradio import blocks, gr

TIMEOUT = 60
_SUFFIXES = {np.dtype(np.uint8): "b", np.dtype(np.float32): "f", np.dtype(np.complex64): "c"}


def run(flowgraph, timeout=TIMEOUT):
    """Run a finite flowgraph, and fail if it does not end by itself."""
    flowgraph.start()
    if not _ends(flowgraph, timeout):
        flowgraph.stop()
        raise AssertionError(f"the flowgraph did not end within {timeout} s")


@contextmanager
def running(flowgraph, timeout=TIMEOUT):
    """Keep a flowgraph running during the body, and fail if it then does not stop."""
    flowgraph.start()
    try:
        yield
    finally:
        flowgraph.stop()
        assert _ends(flowgraph, timeout), f"the flowgraph did not stop within {timeout} s"


def restart(flowgraph, how, timeout=TIMEOUT):
    """Interrupt a running flowgraph: by lock and "unlock", or by stop and "start"."""
    if how == "unlock":
        flowgraph.lock()
        unlocking = threading.Thread(target=flowgraph.unlock, daemon=True)
        unlocking.start()
        unlocking.join(timeout)
        assert not unlocking.is_alive(), f"unlock did not return within {timeout} s"
    else:
        flowgraph.stop()
        assert _ends(flowgraph, timeout), f"the flowgraph did not stop within {timeout} s"
        flowgraph.start()


def endless(flowgraph, items, *chain, tags=()):
    """Repeat `items` through a chain of blocks. Returns a function that counts what comes out."""
    end = blocks.null_sink(chain[-1].output_signature().sizeof_stream_item(0))
    flowgraph.connect(source(items, tags, repeat=True), *chain, end)
    return lambda: end.nitems_read(0)


def counting(flowgraph, block, port):
    """A function that counts the messages from a port."""
    store = blocks.message_debug()
    flowgraph.msg_connect(block, port, store, "store")
    return store.num_messages


def post(block, port, message):
    block.to_basic_block()._post(pmt.intern(port), message)


def messages(store):
    """All that a `message_debug` has stored, as Python values."""
    return [pmt.to_python(store.get_message(index)) for index in range(store.num_messages())]


def wait_until(condition, timeout=TIMEOUT):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.005)


def tag(offset, key, value):
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), pmt.to_pmt(value), pmt.PMT_F))


def source(items, tags=(), repeat=False):
    """A source of uint8, float32 or complex64 items; the rows of a 2-D array are vectors."""
    make = getattr(blocks, f"vector_source_{_SUFFIXES[items.dtype]}")
    return make(items.reshape(-1).tolist(), repeat, int(np.prod(items.shape[1:])), list(tags))


def sink(dtype, vlen=1):
    return getattr(blocks, f"vector_sink_{_SUFFIXES[np.dtype(dtype)]}")(vlen)


def tags_of(vector_sink):
    """(offset, key, value) of each tag, in order of offset."""
    found = [(t.offset, str(t.key), pmt.to_python(t.value)) for t in vector_sink.tags()]
    return sorted(found, key=lambda entry: entry[:2])


def through(items, *chain, dtype, vlen=1, tags=()):
    """Send items through a chain of blocks. Returns what came out, and its tags."""
    flowgraph, end = gr.top_block(), sink(dtype, vlen)
    flowgraph.connect(source(items, tags), *chain, end)
    run(flowgraph)
    data = np.array(end.data(), dtype)
    return (data if vlen == 1 else data.reshape(-1, vlen)), tags_of(end)


def _ends(flowgraph, timeout):
    waiter = threading.Thread(
        target=gr.top_block_wait_unlocked, args=[flowgraph._impl], daemon=True
    )
    waiter.start()
    waiter.join(timeout)
    return not waiter.is_alive()
