import numpy as np
import pmt
import pytest
from gnuradio import blocks, channels, gr, pdu

from neuralphy.blocks import ofdm_rx, ofdm_tx
from neuralphy.ofdm import FrameFormat
from support.flowgraphs import (
    messages,
    post,
    run,
    running,
    sink,
    source,
    tag,
    tags_of,
    through,
    wait_until,
)
from support.packets import payloads, tagged_stream, traffic, untagged

PACKETS = payloads(8, (1, 30)) + payloads(1, 60)


def delivered_by(block, samples, key="packet_length"):
    return untagged(*through(samples.astype(np.complex64), block, dtype=np.uint8), key)


def as_pdu(payload, **metadata):
    return pmt.cons(pmt.to_pmt(metadata), pmt.init_u8vector(len(payload), list(payload)))


@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.parametrize("arguments", [{}, {"modem": "gs-64", "code": "2/3"}], ids=["stock", "own"])
def test_a_finite_flowgraph_ends_with_its_last_packet(arguments, limit):
    chain = [
        ofdm_tx(**arguments),
        channels.channel_model(0.002, 0.01, noise_seed=1),
        ofdm_rx(**arguments),
    ]
    if limit:
        for block in chain[::2]:
            block.set_max_noutput_items(limit)
    data, tags = tagged_stream(PACKETS[:4])
    assert untagged(*through(data, *chain, dtype=np.uint8, tags=tags)) == PACKETS[:4]


@pytest.mark.parametrize(("arguments", "largest"), [({}, 4091), ({"modem": "qam-16"}, 65535)])
def test_the_largest_packet_passes_and_a_larger_is_refused(arguments, largest, capfd):
    packets = [*payloads(1, largest), bytes(largest + 1), b"after"]
    sender = ofdm_tx(**arguments)
    # These stock blocks each need a whole burst, or a whole packet, in their buffer.
    whole_bursts = blocks.tagged_stream_mux(gr.sizeof_gr_complex, "packet_length")
    whole_bursts.set_min_output_buffer(0, 1 << 19)
    store, flowgraph = blocks.message_debug(), gr.top_block()
    to_pdus = pdu.tagged_stream_to_pdu(gr.types.byte_t, "packet_length")
    flowgraph.connect(
        source(*tagged_stream(packets)), sender, whole_bursts, ofdm_rx(**arguments), to_pdus
    )
    flowgraph.msg_connect(to_pdus, "pdus", store, "store")
    with running(flowgraph):
        wait_until(lambda: store.num_messages() == 2)
    assert [payload.tobytes() for _, payload in messages(store)] == packets[::2]
    assert sender.refused == 1
    assert f"{largest + 1:,} bytes cannot be sent" in "".join(capfd.readouterr())


def test_after_one_pdu_the_whole_burst_and_its_end_reach_the_sink():
    sender, end, flowgraph = ofdm_tx(modem="qpsk"), sink(np.complex64), gr.top_block()
    flowgraph.connect(sender, end)
    length = sender.format.samples(5) + 128
    with running(flowgraph):
        for message in (
            pmt.intern("no PDU"),
            as_pdu(b""),
            as_pdu(b"hello", tx_time=(3, 0.5), tx_eob=True),
        ):
            post(sender, "pdus", message)
        wait_until(lambda: len(end.data()) == length)
    assert tags_of(end) == [
        (0, "packet_length", length),
        (0, "tx_sob", True),
        (0, "tx_time", (3, 0.5)),
        (length - 1, "tx_eob", True),
    ]


def test_a_flowgraph_of_pdus_alone_ends_and_fills_every_port():
    to_pdus = pdu.tagged_stream_to_pdu(gr.types.byte_t, "packet_length")
    sender, receiver = ofdm_tx(modem="qpsk"), ofdm_rx(modem="qpsk", sample_rate=1e3)
    stores = {port: blocks.message_debug() for port in ("pdus", "symbols", "channel", "counters")}
    flowgraph = gr.top_block()
    flowgraph.connect(source(*tagged_stream(PACKETS)), to_pdus)
    flowgraph.msg_connect(to_pdus, "pdus", sender, "pdus")
    flowgraph.connect(sender, receiver)
    for port, store in stores.items():
        flowgraph.msg_connect(receiver, port, store, "store")
    run(flowgraph)
    pdus, symbols, channel, counters = map(messages, stores.values())
    assert [payload.tobytes() for _, payload in pdus] == PACKETS
    figures = pdus[1][0]
    assert figures["packet_num"] == 1
    assert figures["rx_sample"] == sender.format.samples(len(PACKETS[0])) + 3 * 64
    assert sum(figures["rx_time"]) == pytest.approx(figures["rx_sample"] / 1e3)
    assert figures["snr_db"] > 40
    assert (figures["evm"], figures["carrier_offset"]) == pytest.approx((0, 0), abs=0.01)
    np.testing.assert_allclose(symbols[-1][1] ** 4, -1, atol=0.05)
    assert np.count_nonzero(channel[-1][1]) == 52
    assert (counters[-1]["found"], counters[-1]["delivered"]) == (9, 9)
    assert receiver.summary().startswith("9 found, 9 delivered, 0 failed")


def test_uhds_tags_give_the_time_and_show_a_gap(capfd):
    packets = payloads(3, 96)
    samples = traffic(FrameFormat(), packets)
    cut, resumed = len(samples) // 2, len(samples) // 2 + 300
    tags = [
        tag(0, "rx_time", (5, 0.0)),
        tag(0, "rx_rate", 1e4),
        tag(9, "rx_time", "soon"),
        tag(cut, "rx_time", (5, resumed / 1e4)),
    ]
    receiver = ofdm_rx()
    gapped = np.delete(samples, np.s_[cut:resumed]).astype(np.complex64)
    data, tags = through(gapped, receiver, dtype=np.uint8, tags=tags)
    assert untagged(data, tags) == packets[::2]
    times = [sum(value) for _, key, value in tags if key == "rx_time"]
    assert times == pytest.approx([5, 5 + 2 / 3 * len(samples) / 1e4])
    assert (receiver.counters.gaps, receiver.counters.dropped) == (1, 1)
    assert "ignored the tag rx_time" in "".join(capfd.readouterr())


def test_a_stream_with_no_length_tag_ends_with_a_message_after_its_good_packets():
    sender = ofdm_tx()
    samples, _ = through(
        np.zeros(30, np.uint8), sender, dtype=np.complex64, tags=[tag(0, "packet_length", 10)]
    )
    assert len(samples) == sender.format.samples(10) + 128
    assert "byte 10 starts a packet, but has no 'packet_length' tag" in str(sender.error)


def test_another_modem_is_logged_once(capfd):
    samples = traffic(FrameFormat(modem="gs-64"), payloads(5))
    assert delivered_by(ofdm_rx(modem="qam-64"), samples) == []
    log = "".join(capfd.readouterr())
    assert log.count("sent with gs-64, but this receiver holds qam-64") == 1
