"""Starting ONNX Runtime: quiet, private, and within bounds for a graph that is not ours."""

import functools
import os
from typing import Any

MAX_MEMORY = 4 << 30
"""The bytes that all the untrusted graphs of a process may hold, with their working arrays."""


@functools.cache
def _onnxruntime() -> Any:
    # Its wheels report their use to their maker, unless this is set before they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


@functools.cache
def _register_bounded_memory() -> None:
    ort = _onnxruntime()
    cpu = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(cpu, ort.OrtArenaCfg({"max_mem": MAX_MEMORY}))


def session(graph: bytes, threads: int, *, bounded: bool = False, optimised: bool = True) -> Any:
    """An `InferenceSession` on the CPU. No `threads` means one for each core."""
    ort = _onnxruntime()
    options = ort.SessionOptions()
    options.log_severity_level = 4  # Errors come as exceptions too.
    options.intra_op_num_threads = threads
    # Threads that spin between runs would starve a flowgraph's.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    if bounded:
        _register_bounded_memory()
        options.add_session_config_entry("session.use_env_allocators", "1")
    if not optimised:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(
        graph, options, ["CPUExecutionProvider"], read_config_from_model=False, enable_fallback=0
    )


def run_options() -> Any:
    """Setting the result's `terminate` ends a run that was given it."""
    options = _onnxruntime().RunOptions()
    options.log_severity_level = 4
    return options
