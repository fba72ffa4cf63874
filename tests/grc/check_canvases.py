"""Prints each error, and each fault of the drawing, in the flowgraphs that it is given."""

import sys

from support import canvas

for path in sys.argv[1:]:
    for fault in canvas.faults(canvas.open_flowgraph(path)):
        print(f"FAULT in {path}: {fault}")
    print("opened", path)
