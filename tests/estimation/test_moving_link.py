"""The OFDM receiver on moving channels and with several antennas, on the samples."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

from neuralphy import channels
from neuralphy.blocks import ofdm_rx
from neuralphy.channels.noise import complex_normal
from neuralphy.link import Receiver, Transmitter
from neuralphy.ofdm import FrameFormat
from support import flowgraphs
from support.packets import payloads, wide

LINK_M = FrameFormat(modem="qam-16", code="ldpc-1/2")


def air(format, doppler, snr_db, count=12, size=700, antennas=1, more=""):
    """(antennas, samples). `doppler` is in cycles a symbol: one value, or several in turn."""
    rng, layout = np.random.default_rng(2), format.layout
    bursts = np.array(Transmitter(format).bursts(payloads(count, size)))
    bursts = np.pad(bursts / np.sqrt(np.mean(np.abs(bursts) ** 2)), [(0, 0), (250, 250)])
    rows = []
    for burst, shift in zip(bursts, np.resize(doppler, count), strict=True):
        spread, rate = 1.5 * layout.cp_len / 16, shift / layout.symbol_len
        channel = channels.parse(f"multipath(spread={spread}, doppler={rate}){more}")
        rows.append(channel.bursts(np.tile(burst, (antennas, 1)), rng))
    x = np.hstack(rows)
    x = x * np.exp(2j * np.pi * 0.002 * np.arange(x.shape[1]))
    return (x + 10 ** (-snr_db / 20) * complex_normal(rng, x.shape)).astype(np.complex64)


def heard(format, samples, **options):
    return Receiver(format, antennas=len(samples), **options).process(samples.astype("c8"))


@pytest.mark.parametrize("doppler", [0.001, 0.005, 0.02, 0.04])
@pytest.mark.parametrize("snr_db", [17, 40])
def test_moving_pilots_follow_the_channel(doppler, snr_db):
    packets = heard(LINK_M, air(LINK_M, doppler, snr_db))
    assert [packet.payload for packet in packets] == payloads(12, 700)


def test_link_m_at_its_target_and_without_the_stage():
    samples = air(LINK_M, 0.02, 9.6, 40, 1500)
    assert len(heard(LINK_M, samples)) >= 36
    assert len(heard(LINK_M, samples[:, :113_000], without="doppler")) < 4


@pytest.mark.parametrize(
    ("arguments", "doppler", "size"),
    [
        ({"bps_payload": 2}, 0.01, 96),
        ({"modem": "qam-16", "code": "1/2"}, 0.02, 500),
        ({"modem": "qpsk", "code": "3/4"}, 0.04, 300),
        ({"modem": "qam-16", "code": "ldpc-1/2", **wide(256)}, 0.02, 1500),
    ],
    ids=["stock", "version 1", "fast", "wide"],
)
def test_fixed_pilots_are_followed_by_decisions(arguments, doppler, size):
    format = FrameFormat(**arguments)
    samples = air(format, doppler, 30, 16, size)
    assert len(heard(format, samples, without="decisions")) + 3 < len(heard(format, samples)) >= 15


@pytest.mark.parametrize("code", ["ldpc-1/3", "ldpc-1/2"])
def test_the_channel_moves_during_the_header(code):
    format = FrameFormat(modem="qpsk", code=code)
    receiver = Receiver(format)
    receiver.process(air(format, 0.04, 30, 100, 10))
    assert receiver.counters.failed <= 1
    assert receiver.counters.delivered >= 98


@pytest.mark.parametrize("ppm", [-100, 100])
def test_a_long_frame_with_a_clock_error(ppm):
    format = FrameFormat(modem="qpsk", code="ldpc-1/3")
    assert len(heard(format, air(format, 0.02, 8, 2, 4000, more=f", clock_error({ppm})"))) == 2


def test_still_and_moving_frames_share_a_batch_and_report_their_channels():
    samples = air(LINK_M, [0, 0.02, 0.03], 20, 9, 500)
    together = heard(LINK_M, samples, keep_symbols=True)
    receiver = Receiver(LINK_M)
    apart = [p for part in np.array_split(samples, 50, axis=1) for p in receiver.process(part)]
    assert [p.payload for p in together] == [p.payload for p in apart] == payloads(9, 500)
    assert [p.evm for p in together] == pytest.approx([p.evm for p in apart], rel=0.01)
    for number, packet in enumerate(together):
        assert np.array_equal(packet.response[:, 0], packet.response[:, -1]) == (number % 3 == 0)
        assert packet.carrier_offset == pytest.approx(0.002, abs=0.03 / 80)
        known = packet.known != 0
        errors = (packet.cells[0] - packet.response[0] * packet.known)[known]
        assert np.mean(np.abs(errors) ** 2) == pytest.approx(packet.cell_n0, rel=0.3)
        burst = samples[0, packet.start : packet.start + packet.length]
        assert packet.snr_db == pytest.approx(10 * np.log10(np.var(burst) / 0.01), abs=1.5)


@pytest.mark.parametrize("doppler", [0, 0.02])
@pytest.mark.parametrize(("antennas", "interferer_db"), [(2, 0), (2, 20), (4, 10), (8, 0)])
def test_an_interferer_is_rejected(antennas, interferer_db, doppler):
    samples = air(LINK_M, doppler, 20, 6, 300, antennas)
    jammer = 10 ** (interferer_db / 20) * complex_normal(
        np.random.default_rng(0), samples.shape[1:]
    )
    packets = heard(LINK_M, samples + np.exp(1.1j * np.arange(antennas))[:, None] * jammer)
    assert len(packets) == 6
    assert packets[0].channel.shape == (antennas, 64)


@pytest.mark.parametrize("doppler", [0, 0.02])
@pytest.mark.parametrize(
    "fault",
    [
        lambda y: 0 * y,
        lambda y: 1e-3 * complex_normal(np.random.default_rng(0), y.shape),
        lambda y: y + 30 * complex_normal(np.random.default_rng(0), y.shape),
        lambda y: np.sign(y.real) + 1j * np.sign(y.imag),
    ],
    ids=["silent", "unplugged", "noisy", "saturated"],
)
def test_a_faulty_antenna_is_no_worse_than_none(fault, doppler):
    samples = air(LINK_M, doppler, 25, 6, 300, 2)
    samples[1] = fault(samples[1])
    alone, both = ([packet.evm for packet in heard(LINK_M, y)] for y in (samples[:1], samples))
    assert len(both) == len(alone) == 6
    assert np.mean(both) < 1.05 * np.mean(alone)


def test_the_block_shows_the_estimated_channel():
    samples = air(LINK_M, 0.02, 20, 1)
    [packet] = heard(LINK_M, samples, keep_symbols=True)
    graph, store = gr.top_block(), blocks.message_debug()
    receiver = ofdm_rx(modem="qam-16", code="ldpc-1/2")
    graph.connect(flowgraphs.source(samples[0], repeat=True), receiver)
    graph.msg_connect(receiver, "response", store, "store")
    with flowgraphs.running(graph):
        flowgraphs.wait_until(store.num_messages)
    shown = np.reshape(pmt.f32vector_elements(pmt.cdr(store.get_message(0))), (-1, 64))
    np.testing.assert_allclose(10 ** (shown / 20), np.abs(packet.response[0]), atol=0.01)
