"""Flowgraphs as GNU Radio Companion loads and draws them. Importing this needs a display."""

import functools
import itertools
from unittest import mock

import cairo
import gi
import numpy as np

gi.require_version("Gtk", "3.0")
gi.require_version("PangoCairo", "1.0")

from gi.repository import Gtk  # noqa: E402
from gnuradio import gr  # noqa: E402
from gnuradio.grc.gui.Platform import Platform  # noqa: E402

VISIBLE = 1370, 745
"""The canvas in a window of 1600 by 1000, beside the block list and above the console."""


@functools.cache
def platform():
    grc = Platform(
        version=gr.version(),
        version_parts=(gr.major_version(), gr.api_version(), gr.minor_version()),
        prefs=gr.prefs(),
        install_prefix=gr.prefix(),
    )
    grc.build_library()
    # The canvas looks for the running application.
    grc.application = Gtk.Application()
    grc.application.config = grc.config
    grc.application.set_default()
    from gnuradio.grc.gui import Actions  # It imports only after the platform has.

    # Toggles start switched on here, where GRC would read them from its settings.
    for name, action in vars(Actions).items():
        if name.startswith("TOGGLE_") and action.props.state is not None:
            action.set_active(name.endswith(("_COMMENTS", "_EVALUATION")))
    return grc


def open_flowgraph(path):
    # The right-click menu needs a main window, and drawing does not.
    with mock.patch("gnuradio.grc.gui.canvas.flowgraph._ContextMenu"):
        flowgraph = platform().make_flow_graph()
    flowgraph.grc_file_path = str(path)
    flowgraph.import_data(platform().parse_flow_graph(str(path)))
    flowgraph.rewrite()
    flowgraph.validate()
    flowgraph.update_elements_to_draw()
    flowgraph.create_labels(cairo.Context(cairo.ImageSurface(cairo.FORMAT_ARGB32, 1, 1)))
    flowgraph.create_shapes()
    return flowgraph


def boxes(flowgraph):
    """The left, top, right and bottom of each block with its ports and its comment."""
    found = {}
    for block in flowgraph.blocks:
        extents = [block.get_extents(), block.get_extents_comment()]
        found[block.name] = (
            *(min(extent[side] for extent in extents) for side in (0, 1)),
            *(max(extent[side] for extent in extents) for side in (2, 3)),
        )
    return found


def wire(connection):
    """Points along a connection, as GRC draws it, a few pixels apart."""
    context = cairo.Context(cairo.ImageSurface(cairo.FORMAT_A8, 1, 1))
    connection._make_path(context)
    corners = np.array([point for _, point in context.copy_path_flat()]) + connection.coordinate
    distance = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    steps = np.arange(0, distance[-1], 3)
    return np.stack([np.interp(steps, distance, axis) for axis in corners.T], axis=1)


def faults(flowgraph):
    """What is wrong with a flowgraph or its drawing, as lines of text."""
    for element, message in flowgraph.iter_error_messages():
        yield f"{element}: {message}"
    yield from (f"{block.name} is deprecated" for block in flowgraph.blocks if block.deprecated)
    extents = boxes(flowgraph)
    for name, (left, top, right, bottom) in extents.items():
        if min(left, top) < 0 or right > VISIBLE[0] or bottom > VISIBLE[1]:
            yield f"{name} is out of sight"
    for (name, a), (other, b) in itertools.combinations(extents.items(), 2):
        if a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]:
            yield f"{name} overlaps {other}"
    for connection in flowgraph.connections:
        points, ends = wire(connection), (connection.source_block, connection.sink_block)
        name = f"the wire from {ends[0].name} to {ends[1].name}"
        if points.min() < 0 or (points > VISIBLE).any():
            yield f"{name} is out of sight"
        for block in flowgraph.blocks:
            corner = np.array(block.coordinate)
            body = *corner, *(corner + block._area[2:])
            box = body if block in ends else extents[block.name]
            if ((points > box[:2]) & (points < box[2:])).all(axis=1).any():
                yield f"{name} runs behind {block.name}"
