import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import sigmf
import zmq
from gnuradio import gr, zeromq

from support.commands import neuralphy, start
from support.flowgraphs import running, source

COMMAND = [sys.executable, "-m", "neuralphy"]


def test_a_pipe_crosses_zeromq_between_two_processes(sent, port):
    receiving = [*COMMAND, "rx", "-", "--from", f"zmq:{port}", "--wait", "90", "--timeout", "90"]
    with subprocess.Popen(receiving, stdout=subprocess.PIPE) as receiver:
        sending = [*COMMAND, "tx", "-", "--to", f"tcp://127.0.0.1:{port}"]
        sender = threading.Thread(
            target=subprocess.run, args=[sending], kwargs={"input": sent * 10, "timeout": 90}
        )
        sender.start()
        assert receiver.communicate(timeout=100)[0] == sent * 10
        sender.join()
    assert receiver.returncode == 0


def test_a_stock_zeromq_sink_is_heard_and_ctrl_c_keeps_the_recording(sent, port):
    neuralphy("tx", "sent", "--to", "a.cf32")
    flowgraph = gr.top_block()
    push = zeromq.push_sink(8, 1, f"tcp://127.0.0.1:{port}")
    flowgraph.connect(source(np.fromfile("a.cf32", np.complex64)[:20_000]), push)
    receiving = [*COMMAND, "rx", "-", "--from", f"zmq:{port}", "--record", "b", "--timeout", "90"]
    with running(flowgraph), subprocess.Popen(receiving, stdout=subprocess.PIPE) as receiver:
        assert receiver.stdout.read(1008) == sent[:1008]
        receiver.send_signal(signal.SIGINT)
        assert receiver.wait(30) == 1
    assert sigmf.sigmffile.fromfile("b").get_annotations()[0]["core:label"] == "frame 0"


def test_neither_end_waits_for_ever_for_the_other(sent, port):
    assert "no receiver" in neuralphy("tx", "sent", "--to", f"zmq:{port}", "--wait", 0.1).err
    assert "no frame" in neuralphy("rx", "got", "--from", f"zmq:{port}", "--wait", 0.1).err


def test_a_sender_of_many_passes_ends_well_when_the_receiver_has_the_file(sent, port):
    with start("rx", "got", "--from", f"zmq:{port}", "--timeout", 90) as receiver:
        result = neuralphy("tx", "sent", "--to", f"zmq:{port}", "--repeat", 10_000, "--wait", 900)
        assert (result.code, receiver.wait(60)) == (0, 0)
    assert Path("got").read_bytes() == sent


def test_a_stalled_receiver_is_an_error_whenever_it_stalls(sent, port):
    outcomes = []
    for copies in 2, 4, 6, 9:  # From what fits in the buffers to what does not.
        Path("long").write_bytes(sent * copies)
        with zmq.Context() as context, context.socket(zmq.PULL) as stalled:
            stalled.rcvhwm, stalled.rcvbuf, stalled.reconnect_ivl = 1, 4096, 5
            stalled.connect(f"tcp://127.0.0.1:{port}")
            began = time.monotonic()
            outcomes.append(neuralphy("tx", "long", "--to", f"zmq:{port}", "--wait", 0.3))
            assert time.monotonic() - began < 30
    assert all(each.code == 0 or "no receiver took" in each.err for each in outcomes)
    assert outcomes[-1].code == 1


def test_a_message_above_16_mib_arrives(sent, burst, port):
    with zmq.Context() as context, context.socket(zmq.PUSH) as push:
        push.linger, push.sndtimeo = 0, 60_000
        push.bind(f"tcp://127.0.0.1:{port}")
        sender = threading.Thread(target=push.send, args=[np.pad(burst, (0, 1 << 21))])
        sender.start()
        assert neuralphy("rx", "got", "--from", f"zmq:{port}", "--wait", 30).code == 0
        sender.join()
