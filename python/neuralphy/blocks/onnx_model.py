"""Any ONNX model in a flowgraph."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks

from neuralphy.blocks.onnx_pdus import PduRunner
from neuralphy.blocks.onnx_streams import StreamRunner
from neuralphy.errors import InputError, one_of
from neuralphy.files import PathLike
from neuralphy.models import onnx_file
from neuralphy.models.inference import Chosen, Inference
from neuralphy.stock.runtime import HierBlock

MODES = ("vectors", "streams", "pdus")
GRC_PORTS = 8

_GRC_TYPES = {"complex64": "complex", "float32": "float", "float64": "f64"}
_GRC_INTEGERS = {1: "byte", 2: "short", 4: "int", 8: "s64"}
_GRC_FIELDS = (
    "path",
    "mode",
    "complex_inputs",
    "complex_outputs",
    "length",
    "state",
    "constants",
    "narrow",
)


class GrcPort(NamedTuple):
    dtype: str = "float"
    vlen: int = 1
    hide: bool = True


# The ports for a file and its settings, or why it is refused. GRC asks 50 times after each edit.
_drawn: dict[str, list[list[GrcPort]] | str] = {}


class inference(HierBlock):
    """Runs the ONNX model at `path`, with a port for each of its inputs and outputs, in order.

    The first axis of each is the batch axis, and a row is what lies along the others. float16
    ports are float32 and booleans are bytes. docs/inference.md has the details.

    mode: "vectors", where an item is a row; "streams", where an item is one number of a row; or
        "pdus", where the first input and output are the data, and the others are in the metadata.
    complex_inputs, complex_outputs: True, or names, to carry an axis of 2 as complex numbers.
    length: the size of any free axis within a row. Without it, each PDU sets its own.
    step: with streams, the items from one window to the next. By default they do not overlap.
    overlap_save: keep the middle `step` items of each output that is as long as the window, so
        that it lines up with the input.
    state: {input: output} for tensors that are fed back, from zero.
    constants: {input: value} for inputs that are settings.
    narrow: carry 64-bit numbers in 32 bits, as stock blocks want.
    batch: the most rows in a run. By default the quickest size is measured.
    threads: by default, one for each core.
    """

    def __init__(
        self,
        path: PathLike,
        mode: str = "vectors",
        complex_inputs: Chosen = False,
        complex_outputs: Chosen = False,
        length: int = 0,
        step: int = 0,
        overlap_save: bool = False,
        state: Mapping[str, str] | None = None,
        constants: Mapping[str, Any] | None = None,
        narrow: bool = False,
        batch: int = 0,
        threads: int = 0,
    ) -> None:
        if one_of("mode", mode, MODES) != "streams" and (step or overlap_save):
            raise InputError('step and overlap_save need mode="streams"')
        shaping = complex_inputs, complex_outputs, length, state, constants, narrow
        model = Inference(path, *shaping, threads, any_length=mode == "pdus")
        model.choose_batch(batch)
        runner: PduRunner | StreamRunner
        if mode == "pdus":
            runner = PduRunner(model)
        else:
            runner = StreamRunner(model, mode == "streams", step, overlap_save)
        super().__init__("neuralphy_inference", runner.input_signature(), runner.output_signature())
        self.model, self._runner = model, runner
        if isinstance(runner, PduRunner):
            self.message_port_register_hier_in("in")
            self.message_port_register_hier_out("out")
            self.msg_connect(self, "in", runner, "in")
            self.msg_connect(runner, "out", self, "out")
            return
        for port, _ in enumerate(model.inputs):
            self.connect((self, port), (runner, port))
            if runner.has_tail:
                # Python cannot ask a buffer whether its stream has ended, but can ask a sink.
                runner.watchers.append(
                    blocks.null_sink(self.input_signature().sizeof_stream_item(port))
                )
                self.connect((self, port), runner.watchers[-1])
        for port, _ in enumerate(model.outputs):
            self.connect((runner, port), (self, port))

    @property
    def error(self) -> Exception | None:
        """What stopped the block, if anything did."""
        return self._runner.error

    def set_constants(self, constants: Mapping[str, Any]) -> None:
        """Change the values of the constant inputs. Safe while running."""
        self.model.set_constants(constants)

    @staticmethod
    def grc_ports(fields: Mapping[str, Any], strict: bool = False) -> list[list[GrcPort]]:
        """The stream inputs and outputs that GRC is to draw for the block's `fields`.

        GRC shows each expression's error, so only one of them is `strict` and raises the cause.
        """
        path, mode, *shaping = (fields.get(name) for name in _GRC_FIELDS)
        key = repr([path, mode, shaping])
        try:
            key += str(onnx_file.locate(str(path)).stat().st_mtime_ns)
            found = _drawn.get(key) or _grc_ports(str(path), str(mode), shaping)
        except (InputError, OSError) as error:
            found = str(error)
        _drawn[key] = found
        if isinstance(found, str):
            if strict:
                raise InputError(found)
            # GRC deletes the wires of a hidden port, and a file may be missing only for a while.
            found = [[GrcPort(hide=mode == "pdus")] * GRC_PORTS] * 2
        return [ports + [GrcPort()] * (GRC_PORTS - len(ports)) for ports in found]


def _grc_ports(path: str, mode: str, shaping: list[Any]) -> list[list[GrcPort]]:
    model = Inference(path, *shaping, any_length=mode == "pdus")  # type: ignore[misc]
    if mode == "pdus":
        return [[], []]
    if max(len(model.inputs), len(model.outputs)) > GRC_PORTS:
        raise InputError(f"{path} has more than the {GRC_PORTS} ports a side that GRC can draw")
    return [
        [GrcPort(_grc_type(x.dtype), x.size if mode == "vectors" else 1, False) for x in ports]
        for ports in (model.inputs, model.outputs)
    ]


def _grc_type(dtype: "np.dtype[Any]") -> str:
    return _GRC_TYPES.get(dtype.name) or _GRC_INTEGERS[dtype.itemsize]
