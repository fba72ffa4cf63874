"""Prints each error, and each pair of overlapping blocks, in the flowgraphs that it is given."""

import itertools
import sys

from support import canvas

for path in sys.argv[1:]:
    flowgraph = canvas.open_flowgraph(path)
    for element, message in flowgraph.iter_error_messages():
        print(f"FAULT in {path}: {element}: {message}")
    for (name, a), (other, b) in itertools.combinations(canvas.boxes(flowgraph).items(), 2):
        if a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]:
            print(f"FAULT in {path}: {name} overlaps {other}")
    print("opened", path)
