"""Flowgraphs as GNU Radio Companion loads and draws them. Importing this needs a display."""

import functools
from unittest import mock

import cairo
import gi

gi.require_version("Gtk", "3.0")
gi.require_version("PangoCairo", "1.0")

from gi.repository import Gtk  # noqa: E402
from gnuradio import gr  # noqa: E402
from gnuradio.grc.gui.Platform import Platform  # noqa: E402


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
