"""Every block goes on after `unlock`, and after `stop` and `start`.

To join, a block needs a function of its own name in any file in cases/. That takes an empty
flowgraph, connects one that never ends, and returns a function that counts the block's good output.
The count may begin again at a restart. `support.flowgraphs.endless` does this for a plain chain.
"""

import runpy
import time
from pathlib import Path

import pytest
from gnuradio import gr

import neuralphy
from support.flowgraphs import restart, running, wait_until

CASES = {
    name: case
    for path in sorted((Path(__file__).parent / "cases").glob("*.py"))
    for name, case in runpy.run_path(str(path), run_name="case").items()
    if getattr(case, "__module__", None) == "case"
}


@pytest.mark.parametrize("name", neuralphy.blocks.__all__)
def test_a_block_goes_on_after_each_kind_of_restart(name, tmp_path, monkeypatch):
    assert name in CASES, f"add a function called {name} to a file in tests/blocks/cases"
    monkeypatch.chdir(tmp_path)
    flowgraph = gr.top_block()
    count = CASES[name](flowgraph)
    ours = flowgraph._neuralphy_blocks
    assert name in {type(block).__name__ for block in ours}

    def errors():
        return [block.error for block in ours if getattr(block, "error", None)]

    def goes_on():
        # A block may give some output before it meets what the restart has cut.
        for _ in range(3):
            before = count()
            wait_until(lambda before=before: count() > before or errors(), timeout=20)
            time.sleep(0.005)
        assert not errors()

    with running(flowgraph):
        goes_on()
        for how in "unlock", "start", "unlock":
            restart(flowgraph, how)
            goes_on()
