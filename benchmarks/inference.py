"""The inference block beside bare ONNX Runtime, and imported networks beside torch."""

import os
import tempfile
import time
import warnings
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import pmt
import torch
from gnuradio import blocks, gr, pdu
from torch import nn

import neuralphy
from harness import Report, best_seconds, main
from neuralphy.train.export import dense, export_network, seeded

SECONDS = 0.4
FOLDER = tempfile.TemporaryDirectory()
warnings.simplefilter("ignore")


def convolutional():
    layers = [nn.Conv1d(2, 64, 7), nn.ReLU()]
    for _ in range(3):
        layers += [nn.Conv1d(64, 64, 5, stride=2), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(64, 24))


def exported(module, *inputs, free=True):
    path, names = Path(FOLDER.name) / "network.onnx", ["x", "h"][: len(inputs)]
    axes = {"x": [0]} if free else None
    outputs = ["y", "next"][: len(inputs)]
    torch.onnx.export(
        module,
        inputs,
        path,
        input_names=names,
        output_names=outputs,
        dynamic_axes=axes,
        dynamo=False,
    )
    return path


def rate_of(work, rows):
    """Rows a second over a quarter of `SECONDS` or more."""
    work()
    start, runs = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < SECONDS / 4:
        work()
        runs += 1
    return runs * rows / seconds


def bare_rate(path, shape, batches):
    session, rates = onnxruntime.InferenceSession(path), []
    for rows in batches:
        feed = {"x": np.random.default_rng(0).normal(size=(rows, *shape)).astype(np.float32)}
        rates.append(rate_of(lambda feed=feed: session.run(None, feed), rows))
    return max(rates)


def block_rate(path, items_a_row=1, **settings):
    """Rows a second between a null source and a null sink, from one of its outputs to another."""
    block, flowgraph = neuralphy.blocks.inference(path, **settings), gr.top_block()
    end = blocks.null_sink(block.output_signature().sizeof_stream_item(0))
    flowgraph.connect(blocks.null_source(block.input_signature().sizeof_stream_item(0)), block, end)

    def next_output():
        before = end.nitems_read(0)
        while (count := end.nitems_read(0)) == before:
            time.sleep(0.001)
        return np.array([count, time.perf_counter()])

    flowgraph.start()
    marks = [next_output()]
    for _ in range(2):
        time.sleep(SECONDS)
        marks.append(next_output())
    flowgraph.stop()
    flowgraph.wait()
    items, seconds = np.diff(marks, axis=0).T
    return (items / seconds).max() / items_a_row


def block(report: Report) -> None:
    report.section("The inference block beside a bare session at its best batch size")
    small, large = 4 ** np.arange(3, 10), 4 ** np.arange(6)
    cases = [
        ("one layer, 2-4", dense([2, 4]), (2,), small, {}),
        ("dense 2-16-4", dense([2, 16, 4]), (2,), small, {}),
        ("dense 3-64-64-16", dense([3, 64, 64, 16]), (3,), small[:-1], {}),
        ("dense 1024-2048-2048-256", dense([1024, 2048, 2048, 256]), (1024,), large, {}),
        ("convolutions on (2, 1024)", convolutional(), (2, 1024), large[:-2], {}),
        (
            "the same, on a complex stream",
            convolutional(),
            (2, 1024),
            large[:-2],
            {"mode": "streams", "complex_inputs": True, "items_a_row": 24},
        ),
    ]
    for name, module, shape, batches, settings in cases:
        path = exported(module, torch.ones(2, *shape))
        peer = bare_rate(path, shape, batches)
        report.ratio(name, block_rate(path, **settings), peer, "rows/s", at_least=0.8)

    for rows in 1, 256:
        path = exported(dense([2, 16, 4]), torch.ones(rows, 2), free=False)
        peer = bare_rate(path, (2,), [rows])
        report.ratio(
            f"dense 2-16-4, batch fixed at {rows}", block_rate(path), peer, "rows/s", at_least=0.8
        )

    class Recurrent(nn.GRUCell):
        def forward(self, x, h):
            h = super().forward(x, h)
            return h[:, :2], h

    path = exported(Recurrent(2, 16), torch.ones(1, 2), torch.zeros(1, 16), free=False)
    session = onnxruntime.InferenceSession(path)
    feed = {"x": np.ones((1, 2), np.float32), "h": np.zeros((1, 16), np.float32)}
    peer = rate_of(lambda: feed.update(h=session.run(None, feed)[1]), 1)
    ours = block_rate(path, state={"h": "next"})
    report.ratio("a GRU cell of 16, state fed back", ours, peer, "rows/s", at_least=0.8)


def pdu_rate(path, numbers):
    """PDUs a second, with all of them waiting. Only the first and the last are marked and kept."""
    block, flowgraph = neuralphy.blocks.inference(path, "pdus"), gr.top_block()
    mark, count = pmt.intern("mark"), min(4000, (1 << 22) // numbers)
    source, marked = pdu.pdu_remove(pmt.intern("none")), pdu.pdu_filter(mark, pmt.PMT_T, False)
    end, data = blocks.message_debug(), pmt.make_f32vector(numbers, 1)
    flowgraph.msg_connect(source, "pdus", block, "in")
    flowgraph.msg_connect(block, "out", marked, "pdus")
    flowgraph.msg_connect(marked, "pdus", end, "store")
    for index in range(count + 1):
        metadata = pmt.dict_add(pmt.make_dict(), mark, pmt.from_bool(index in (0, count)))
        source.to_basic_block()._post(pmt.intern("pdus"), pmt.cons(metadata, data))

    def arrival(number):
        while end.num_messages() < number:
            time.sleep(0.001)
        return time.perf_counter()

    flowgraph.start()
    first, last = arrival(1), arrival(2)
    flowgraph.stop()
    flowgraph.wait()
    return count / (last - first)


def pdus(report: Report) -> None:
    report.section("PDUs beside a bare session that is given the rows of one PDU at a time")
    for name, module, shape, rows in [
        ("dense 2-16-4", dense([2, 16, 4]), (2,), 1),
        ("dense 2-16-4", dense([2, 16, 4]), (2,), 4096),
        ("dense 3-64-64-16", dense([3, 64, 64, 16]), (3,), 4096),
        ("convolutions on (2, 1024)", convolutional(), (2, 1024), 1),
    ]:
        path = exported(module, torch.ones(2, *shape))
        ours, peer = pdu_rate(path, rows * np.prod(shape)), bare_rate(path, shape, [rows]) / rows
        report.ratio(f"{name}, rows a PDU: {rows:,}", ours, peer, "PDUs/s", at_least=0.8)


def imported(report: Report) -> None:
    report.section("On one thread, beside torch with no gradients")
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"
    with seeded(0), torch.inference_mode():
        module, y = dense([2, 64, 64, 4]), torch.randn(1 << 16, 2)
    start = time.perf_counter()
    modem = neuralphy.from_torch(dense([2, 64, 64, 4]), modem="qam-16")
    report.value("from_torch, dense 2-64-64-4", time.perf_counter() - start, "s")
    network = export_network(module)
    for name, ours in ("an imported demapper", lambda x: modem.llr(x, 0.1)), ("our own", network):
        for rows in 100, len(y):
            part = y[:rows]
            with torch.inference_mode():
                peer = rows / best_seconds(lambda part=part: module(part), 20)
            rate = rows / best_seconds(lambda x=part.numpy(), ours=ours: ours(x), 20)  # noqa: B008
            report.ratio(f"{name}, {rows:,} symbols a call", rate, peer, "symbols/s")


if __name__ == "__main__":
    main(block, pdus, imported)
