import numpy as np
import pmt
from gnuradio import blocks as stock
from gnuradio import channels, gr

from neuralphy import blocks, wifi
from support.data import shared_file
from support.flowgraphs import run, source
from support.packets import payloads, tagged_stream


def pdus_of(*chain):
    flowgraph, store = gr.top_block(), stock.message_debug()
    flowgraph.connect(*chain)
    flowgraph.msg_connect(chain[-1], "pdus", store, "store")
    run(flowgraph)
    return [pmt.to_python(store.get_message(i)) for i in range(store.num_messages())]


def test_psdus_cross_a_narrow_channel_at_the_rate_that_was_set():
    packets = list(map(wifi.with_fcs, payloads(10)))
    sender, receiver = blocks.wifi_tx(3, 10e6), blocks.wifi_rx(10e6)
    sender.set_rate(24)
    air = channels.channel_model(noise_voltage=0.005, frequency_offset=0.01)
    pdus = pdus_of(source(*tagged_stream(packets)), sender, air, receiver)
    assert [data.tobytes() for _, data in pdus] == packets
    assert {(figures["rx_modem"], figures["rx_code"]) for figures, _ in pdus} == {("qam-64", "2/3")}


def test_the_block_hears_the_real_frames():
    samples = np.fromfile(shared_file("wifi_frames.sigmf-data"), "<i2").astype("f4").view("c8")
    assert len(pdus_of(source(samples), blocks.wifi_rx())) == 130
