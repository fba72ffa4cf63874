import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import channels, gr, zeromq

import neuralphy
from neuralphy import blocks
from neuralphy.arrays import to_bits
from neuralphy.errors import InputError
from support.flowgraphs import running, sink, source, through, wait_until

ANY_PORT = "tcp://127.0.0.1:*"
LABELS = np.random.default_rng(0).integers(16, size=10_001).astype(np.uint8)
TRANSMITTER = """
import sys
from gnuradio import blocks, gr, zeromq
import neuralphy
feedback, air, path = sys.argv[1:]
graph, out = gr.top_block(), zeromq.pub_sink(8, 1, air)
graph.connect(
    blocks.vector_source_b(range(16), True),
    blocks.throttle(1, 40_000),
    neuralphy.blocks.learning_tx("qam-16", 2, feedback, path),
    neuralphy.blocks.channel("gain(9), rapp, awgn(0.003)"),
    out,
)
graph.start()
print(out.last_endpoint(), file=sys.stderr, flush=True)
sys.stdin.read()
graph.stop()
graph.wait()
"""


@contextmanager
def transmitter_process(feedback, air, path):
    """Yields the address of its samples."""
    command = [sys.executable, "-c", TRANSMITTER, feedback, air, path]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        yield next(line for line in process.stderr if line.startswith("tcp")).strip()
        process.communicate(timeout=30)
    assert process.returncode == 0


@pytest.mark.parametrize("soft", [False, True])
def test_every_label_of_a_finite_stream_arrives(soft):
    tx, rx = blocks.learning_tx("qam-16", address=""), blocks.learning_rx("qam-16", 2, "", soft)
    tx.set_max_noutput_items(1000)
    link = blocks.channel("awgn(0.001), gain(-30), rotation(100)")
    out, tags = through(LABELS, tx, link, rx, dtype=np.float32 if soft else np.uint8)
    np.testing.assert_array_equal(
        out > 0 if soft else out, to_bits(LABELS, 4).flat if soft else LABELS
    )
    assert tags[0] == (0, "frame_number", 0)
    assert [number for _, _, number in tags] == list(range(tx.transmitter.sent))


def test_two_processes_learn_together_and_recover_from_a_restart(tmp_path):
    rx = blocks.learning_rx("qam-16", 2, ANY_PORT, save_path=tmp_path / "rx.safetensors")
    graph, out = gr.top_block(), sink(np.uint8)

    def latest_labels_are_right():
        out.reset()
        wait_until(lambda: len(out.data()) > 5000)
        return np.mean(np.diff(out.data()) % 16 == 1) > 0.99

    with transmitter_process(rx.address, ANY_PORT, tmp_path / "tx.safetensors") as air:
        graph.connect(zeromq.sub_source(8, 1, air), rx, out)
        graph.start()
        wait_until(lambda: rx.status()["since"])
        wait_until(latest_labels_are_right)
    with transmitter_process(rx.address, air, tmp_path / "tx.safetensors"):
        wait_until(lambda: rx.status()["restarts"] and rx.status()["since"])
        wait_until(latest_labels_are_right)
        wait_until(lambda: rx.status().get("gmi", 0) > 3.9)
        rx.to_basic_block()._post(pmt.intern("save"), pmt.PMT_T)
        wait_until((tmp_path / "rx.safetensors").exists)
    graph.stop()
    graph.wait()
    assert rx.status()["mismatched"] == 0
    saved = neuralphy.load(tmp_path / "rx.safetensors")
    assert saved.decide(saved.modulate(np.arange(16))).tolist() == list(range(16))
    assert "after" in rx.summary()
    for name in ("tx", "tx-2"):
        points = neuralphy.load(tmp_path / f"{name}.safetensors").points
        assert np.abs(points - rx.receiver.start.points).max() > 0.1


def test_feedback_can_travel_as_messages_and_rubbish_is_dropped():
    tx, rx = blocks.learning_tx("qam-16", address=""), blocks.learning_rx("qam-16", address="")
    turned = neuralphy.modem.Constellation(-tx.transmitter.modem.points)
    rx.receiver.propose(turned.points, turned)
    graph = gr.top_block()
    graph.connect(source(LABELS, repeat=True), tx, rx, stock.null_sink(1))
    graph.msg_connect(rx, "feedback", tx, "feedback")
    for rubbish in (pmt.PMT_T, pmt.cons(pmt.PMT_NIL, pmt.make_u8vector(40, 7))):
        tx.to_basic_block()._post(pmt.intern("feedback"), rubbish)
    with running(graph):
        wait_until(lambda: rx.status()["changes"])
    assert (tx.error, rx.error, rx.status()["mismatched"]) == (None, None, 0)


def test_the_blocks_need_no_filters_around_a_stock_channel():
    pulse = {"samples_per_symbol": 2, "rolloff": 0.5}
    out, _ = through(
        np.tile(LABELS, 2),
        blocks.learning_tx("qam-16", address="", code="1/2", **pulse),
        channels.channel_model(0.02, 0.003, 1 + 1e-4, [0.2j, 0, 0, 0.06]),
        blocks.learning_rx("qam-16", address="", **pulse),
        dtype=np.uint8,
    )
    assert bytes(out).startswith(bytes(LABELS))


def test_a_bad_or_busy_address_fails_in_the_constructor():
    first = blocks.learning_rx("qpsk", address=ANY_PORT)
    with pytest.raises(InputError, match="already in use"):
        blocks.learning_rx("qpsk", address=first.address)
    with pytest.raises(InputError, match="cannot use 'nowhere'"):
        blocks.learning_tx("qpsk", address="nowhere")
