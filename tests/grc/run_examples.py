"""Runs compiled examples, each for a moment, in one process. Arguments: their Python files."""

import runpy
import sys
import time
from pathlib import Path

from gnuradio import zeromq
from PyQt5 import QtWidgets

from neuralphy.stock.runtime import Block

application = QtWidgets.QApplication(["examples", "-platform", "offscreen"])


def has_moved(block):
    counts = [block.nitems_read(port) for port in range(block.detail().ninputs())]
    counts += [block.nitems_written(port) for port in range(block.detail().noutputs())]
    return not counts or any(counts)


def shows_everything(window):
    bars = window.top_scroll.horizontalScrollBar(), window.top_scroll.verticalScrollBar()
    fits_the_screen = window.width() <= 1600 and window.height() <= 900
    return fits_the_screen and not any(bar.maximum() for bar in bars)


for path in map(Path, sys.argv[1:]):
    print("running", path.stem, flush=True)
    program = runpy.run_path(str(path))
    flowgraph = program[path.stem]()
    if isinstance(flowgraph, QtWidgets.QWidget):
        program["snippets_main_after_init"](flowgraph)  # It sets the window's size.
        flowgraph.show()
    ours = [block for block in vars(flowgraph).values() if isinstance(block, Block)]
    # The receiving half of a pair has nothing to work on when it runs alone.
    alone = any(isinstance(block, zeromq.sub_source) for block in vars(flowgraph).values())
    flowgraph.start()
    start = time.monotonic()
    while time.monotonic() < start + 0.3 or not (alone or all(map(has_moved, ours))):
        assert time.monotonic() < start + 30, f"no items flow in {path.stem}"
        application.processEvents()
        time.sleep(0.02)
    flowgraph.stop()
    flowgraph.wait()
    if isinstance(flowgraph, QtWidgets.QWidget):
        assert shows_everything(flowgraph), f"the window of {path.stem} hides something"
        flowgraph.hide()
    assert not any(block.error for block in ours), f"a block failed in {path.stem}"
