import numpy as np
import pmt
import pytest
from gnuradio import blocks as gr_blocks
from gnuradio import gr

import neuralphy
from neuralphy import blocks
from neuralphy.admission import Controller, Link, Source, Traffic, on_off
from neuralphy.admission.callers import Callers
from neuralphy.admission.gate import Gate
from neuralphy.admission.queue import PacketQueue
from neuralphy.errors import InputError
from support.flowgraphs import running, wait_until


def post(block, port, message=None):
    block._post(pmt.intern(port), pmt.to_pmt(message))


def pdu(connection, data):
    return {"connection": connection}, np.frombuffer(data, np.uint8)


def post_pdu(block, connection, data):
    block._post(pmt.intern("pdus"), pmt.cons(*map(pmt.to_pmt, pdu(connection, data))))


def collector(flowgraph, block, port):
    """A function that gives the messages sent on a port so far."""
    debug = gr_blocks.message_debug()
    flowgraph.msg_connect(block, port, debug, "store")
    return lambda: [debug.get_message(index) for index in range(debug.num_messages())]


def test_requests_get_decisions_and_releases_make_room():
    flowgraph, controller = gr.top_block(), blocks.admission_controller(10, [6, 2])
    decisions = collector(flowgraph, controller, "decisions")
    requests = [("a", 0), ("b", 0), ("a", 0), (7, 1), ("c", 5), ("d", "video")]
    with running(flowgraph):
        post(controller, "requests", "nonsense")
        for connection, kind in requests:
            post(controller, "requests", {"connection": connection, "class": kind})
        for connection in ("a", "a", "stranger"):
            post(controller, "requests", {"connection": connection, "release": True})
        post(controller, "requests", {"connection": "b", "class": 0})
        wait_until(lambda: len(decisions()) == 7)
    answers = [pmt.to_python(decision) for decision in decisions()]
    assert [answer["admitted"] for answer in answers] == [1, 0, 1, 1, 0, 0, 1]
    assert answers[3] == {"connection": 7, "class": 1, "admitted": True}
    assert controller.gate.counts.tolist() == [1, 1]


def test_a_guarded_queue_feeds_ofdm_tx_and_reports(tmp_path):
    flowgraph, path = gr.top_block(), tmp_path / "controller.safetensors"
    controller = blocks.admission_controller(2, [2], save_path=path)
    queue = blocks.pdu_queue(2, 4, interval=3)
    transmitter, receiver = blocks.ofdm_tx(), blocks.ofdm_rx()
    flowgraph.msg_connect(controller, "pdus", queue, "pdus")
    flowgraph.msg_connect(queue, "pdus", transmitter, "pdus")
    flowgraph.msg_connect(queue, "reports", controller, "reports")
    flowgraph.connect(transmitter, receiver)
    received, reports = (
        collector(flowgraph, receiver, "pdus"),
        collector(flowgraph, queue, "reports"),
    )
    payloads = [bytes([number]) * 100 for number in range(5)]  # Two cells each.
    with running(flowgraph):
        post(controller, "requests", {"connection": 1, "class": 0})
        wait_until(controller.connections)
        post_pdu(controller, 2, b"not admitted")
        for payload in payloads:
            post_pdu(controller, 1, payload)
        wait_until(lambda: queue.queue.offered == 10)
        for _ in range(3):
            post(queue, "clock")
        wait_until(lambda: len(received()) == 3 and reports())
        wait_until(lambda: controller.gate.controller.facts()["intervals learned"] == "1")
    assert [bytes(pmt.u8vector_elements(pmt.cdr(each))) for each in received()] == payloads[:3]
    assert pmt.to_python(reports()[0]) == {"offered": 10, "lost": 4, "delay": 1, "slots": 3}
    assert (queue.loss(), queue.delay(), queue.load(), controller.strays) == (0.4, 1, 1, 1)
    assert neuralphy.load(path).facts()["intervals learned"] == "1"


def test_callers_ask_and_send_once_admitted():
    flowgraph = gr.top_block()
    callers = blocks.pdu_callers([Source([3])], [20], holding=1e9)
    controller = blocks.admission_controller(6, [3])
    for port in ("requests", "pdus"):
        flowgraph.msg_connect(callers, port, controller, port)
    flowgraph.msg_connect(controller, "decisions", callers, "decisions")
    passed = collector(flowgraph, controller, "pdus")
    with running(flowgraph):
        post(callers, "clock")
        wait_until(lambda: len(callers.callers.connected) == 2)
        callers.set_requests([0])
        post(callers, "clock")
        wait_until(lambda: len(passed()) == 6)
    assert {pmt.length(pmt.cdr(each)) for each in passed()} == {53}


def test_the_parts_of_the_blocks_widen_and_hold_the_target():
    callers = Callers([on_off(4, 2, 14), on_off(2, 1, 2)], [0.08, 0.08], holding=200)
    gate, queue = Gate(Controller(10, [4, 2], 0.01)), PacketQueue(Link(10, 20, interval=20))
    reports = []
    for _ in range(6000):
        for caller in callers.leaving():
            gate.release(caller)
        for caller, kind in callers.asking():
            if gate.request(caller, kind):
                callers.connect(caller, kind)
        for caller in filter(gate.passes, callers.sending()):
            queue.offer(caller, 1)
        if report := queue.end_slot()[1]:
            gate.observe(report)
            reports.append(report)
    offered, lost, _, _ = np.transpose(reports)
    assert lost.sum() <= 0.01 * offered.sum()
    assert offered[150:].mean() > 0.65 * 200


def test_a_trained_controller_is_used_only_for_its_own_link():
    trained = Controller(10, [2], 0.01)
    trained.rehearse(Link(10, 20, 20), Traffic([on_off(2, 1, 2)], [3], 100))
    assert blocks.admission_controller(10, [2], 0.01, model=trained).gate.controller.admit([8], 0)
    with pytest.raises(InputError, match=r"capacity 10\.0, not 20\.0"):
        blocks.admission_controller(20, [2], 0.01, model=trained)
