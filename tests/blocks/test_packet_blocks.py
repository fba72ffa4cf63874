"""What the packet blocks of every waveform share, tested through the OFDM ones."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

from neuralphy import channels
from neuralphy.blocks import ofdm_rx, ofdm_tx, packet_tx
from neuralphy.ofdm import FrameFormat, Transmitter
from support.flowgraphs import (
    messages,
    post,
    restart,
    run,
    running,
    sink,
    source,
    tag,
    tags_of,
    through,
    wait_until,
)
from support.packets import noisy, payloads, tagged_stream, traffic, untagged

PACKETS = payloads(7, (20, 200))


def as_pdu(payload, **metadata):
    return pmt.cons(pmt.to_pmt(metadata), pmt.init_u8vector(len(payload), list(payload)))


def values(tags, key):
    return [value for _, name, value in tags if name == key]


def heard_by(receiver):
    packets = []
    receiver.observers.append(packets.extend)
    return packets


@pytest.mark.parametrize("limit", [50, 1 << 20])
def test_tagged_bursts_have_zeros_inside_both_tags(limit):
    data, tags = tagged_stream(PACKETS)
    sender = ofdm_tx(modem="qpsk")
    sender.set_max_noutput_items(limit)
    samples, tags = through(data, sender, dtype=np.complex64, tags=tags)
    bursts = [np.pad(burst, 64) for burst in Transmitter(sender.format).bursts(PACKETS)]
    np.testing.assert_allclose(samples, np.concatenate(bursts), atol=1e-6)
    ends = np.cumsum([len(burst) for burst in bursts]).tolist()
    assert [at for at, key, _ in tags if key == "tx_sob"] == [0, *ends[:-1]]
    assert [at + 1 for at, key, _ in tags if key == "tx_eob"] == ends
    assert values(tags, "packet_length") == [len(burst) for burst in bursts]


def test_after_a_restart_in_mid_packet_the_next_whole_one_is_sent():
    data, tags = tagged_stream(PACKETS)
    sender, receiver, flowgraph = ofdm_tx(bps_payload=3), ofdm_rx(bps_payload=3), gr.top_block()
    heard = heard_by(receiver)
    feed, cut = source(data[:1]), len(PACKETS[0]) + 5
    feed.set_data(data[:cut].tolist(), tags[:2])
    flowgraph.connect(feed, sender, receiver)
    run(flowgraph)
    rest = [tag(old.offset - cut, "packet_length", pmt.to_long(old.value)) for old in tags[2:]]
    feed.set_data(data[cut:].tolist(), rest)
    run(flowgraph)
    assert [packet.payload for packet in heard] == [PACKETS[0], *PACKETS[2:]]
    assert (sender.error, sender.skipped) == (None, len(PACKETS[1]))


@pytest.mark.parametrize("how", ["unlock", "start"])
def test_a_restart_loses_only_the_bursts_that_were_in_the_buffer(how):
    packets = payloads(400, 300)
    sender, receiver, flowgraph = ofdm_tx(), ofdm_rx(), gr.top_block()
    heard = heard_by(receiver)
    flowgraph.connect(sender, receiver)
    with running(flowgraph):
        for packet in packets:
            post(sender, "pdus", as_pdu(packet))
        wait_until(lambda: heard)
        restart(flowgraph, how)
        wait_until(lambda: heard[-1].number == 399)
    assert all(packet.payload == packets[packet.number] for packet in heard)
    assert len(heard) > 400 - 800_000 / sender.format.samples(300)
    assert receiver.counters.failed == 0


def test_a_buffer_keeps_its_size_at_a_second_start():
    # This stock block stops unless a whole burst fits in the buffer before it.
    whole_bursts = blocks.tagged_stream_mux(8, "packet_length")
    sender, end, flowgraph = ofdm_tx(), blocks.null_sink(8), gr.top_block()
    flowgraph.connect(sender, whole_bursts, end)
    for _ in range(2):
        whole_bursts.set_max_output_buffer(0, -1)
        whole_bursts.set_min_output_buffer(0, 1 << 17)
        with running(flowgraph):
            post(sender, "pdus", as_pdu(bytes(3000)))
            wait_until(lambda: end.nitems_read(0) == sender.format.samples(3000) + 128, timeout=10)


@pytest.mark.parametrize(("bound", "value"), [("PACKETS", 50), ("BYTES", 50 * 1000)])
def test_pdus_beyond_the_bound_are_refused_and_counted(bound, value, monkeypatch, capfd):
    monkeypatch.setattr(packet_tx, f"MAX_QUEUED_{bound}", value)
    sender, receiver, flowgraph = ofdm_tx(modem="qpsk"), ofdm_rx(modem="qpsk"), gr.top_block()
    heard, packets = heard_by(receiver), payloads(500, 1000)
    flowgraph.connect(sender, receiver)
    for packet in packets:
        post(sender, "pdus", as_pdu(packet))
    with running(flowgraph):
        wait_until(lambda: len(heard) == 50)
        post(sender, "pdus", as_pdu(b"later"))
        wait_until(lambda: len(heard) == 51)
    assert [packet.payload for packet in heard] == [*packets[:50], b"later"]
    assert sender.refused == 450
    assert 0 < "".join(capfd.readouterr()).count("the queue is full") < 30


def test_a_flood_of_pdus_does_not_pile_up_in_the_schedulers_own_queue():
    sender, flowgraph = ofdm_tx(), gr.top_block()
    flowgraph.connect(sender, blocks.throttle(8, 1e6), blocks.null_sink(8))
    with running(flowgraph):
        for _ in range(120_000):
            post(sender, "pdus", pmt.cons(pmt.PMT_NIL, pmt.make_u8vector(1000, 1)))
        assert sender.nmsgs(pmt.intern("pdus")) < 40_000
    assert sender.refused > 60_000


def test_tags_choose_the_modem_and_code_of_one_packet(capfd):
    data, tags = tagged_stream(payloads(5, 50))
    tags += tag(50, "modem", "gs-64"), tag(50, "code", "ldpc-2/3"), tag(100, "code", "3/4")
    tags += tag(150, "modem", "no such"), tag(200, "code", 7)
    sender, receiver = ofdm_tx(modem="qpsk"), ofdm_rx(modem="qpsk", modems=["gs-64"])
    out, tags = through(data, sender, receiver, dtype=np.uint8, tags=tags)
    assert out.tobytes() == np.delete(data, np.s_[150:200]).tobytes()
    assert values(tags, "rx_modem") == ["qpsk", "gs-64", "qpsk", "qpsk"]
    assert values(tags, "rx_code") == ["none", "ldpc-2/3", "3/4", "none"]
    assert sender.refused == 1
    assert "no such" in "".join(capfd.readouterr())


def test_setters_and_metadata_change_the_mode_while_running():
    sender, receiver, flowgraph = ofdm_tx(modem="qpsk"), ofdm_rx(modem="qpsk"), gr.top_block()
    heard = heard_by(receiver)
    flowgraph.connect(sender, receiver)
    with running(flowgraph):
        post(sender, "pdus", as_pdu(b"first", code="1/2"))
        wait_until(lambda: heard)
        receiver.hold("qam-16")
        sender.set_modem("qam-16")
        sender.set_code("ldpc-1/2")
        post(sender, "pdus", as_pdu(b"second"))
        post(sender, "pdus", as_pdu(b"third", modem="qpsk"))
        wait_until(lambda: len(heard) == 3)
    assert [(packet.mode.modem.name, packet.mode.code_name) for packet in heard] == [
        ("qpsk", "1/2"),
        ("qam-16", "ldpc-1/2"),
        ("qpsk", "ldpc-1/2"),
    ]


@pytest.mark.parametrize("antennas", [2, 8])
def test_each_input_is_an_antenna(antennas):
    # Each packet reaches only one antenna, so none can be left out.
    format, packets = FrameFormat(modem="qpsk", code="1/2"), payloads(antennas, 60)
    slots = traffic(format, packets, idle=400).reshape(antennas, -1)
    receiver, end = ofdm_rx(modem="qpsk", antennas=antennas), sink(np.uint8)
    flowgraph = gr.top_block()
    for port, chosen in enumerate(np.eye(antennas)):
        samples = noisy(np.pad((slots * chosen[:, None]).ravel(), (0, 400)), 25, seed=port)
        flowgraph.connect(source(samples), (receiver, port))
    flowgraph.connect(receiver, end)
    run(flowgraph)
    assert untagged(np.uint8(end.data()), tags_of(end)) == packets


def test_observers_and_a_port_see_failed_frames_too():
    format = FrameFormat(modem="qam-16")
    slots = noisy(traffic(format, payloads(3, 200), idle=300), 30).reshape(3, -1)
    slots[1, -400:] = channels.AWGN(1)(slots[1, -400:], 0)
    receiver, store, flowgraph = ofdm_rx(modem="qam-16"), blocks.message_debug(), gr.top_block()
    frames = []
    receiver.frame_observers.append(frames.extend)
    flowgraph.connect(source(slots.ravel()), receiver)
    flowgraph.msg_connect(receiver, "frames", store, "store")
    run(flowgraph)
    assert [frame.status for frame in frames] == ["delivered", "failed", "delivered"]
    for frame, (metadata, symbols) in zip(frames, messages(store), strict=True):
        assert frame.llrs.shape == (408, 4)
        assert (metadata["status"], metadata["reason"]) == (frame.status, frame.reason)
        assert (metadata["packet_num"], metadata["rx_sample"]) == (frame.number, frame.start)
        np.testing.assert_array_equal(symbols, frame.symbols.ravel())


def test_a_decoder_that_is_set_aside_is_logged(capfd):
    through(np.zeros(9, np.complex64), ofdm_rx(modem="ae-64-amplifier"), dtype=np.uint8)
    assert "".join(capfd.readouterr()).count("decided by distance") == 1
