import dataclasses
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuralphy.channels.multipath import Multipath
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, qam
from neuralphy.ofdm import Counters, FrameFormat, Receiver, Transmitter
from support.packets import noisy, payloads, received, shifted, traffic, wide

STOCK = FrameFormat(bps_payload=2)
CODED = FrameFormat(modem="qam-16", code="1/2")


def in_chunks(receiver, samples, sizes):
    ends = np.cumsum(np.resize(sizes, len(samples) // min(sizes) + 1))
    chunks = np.split(samples, ends[ends < len(samples)])
    return [packet for chunk in chunks for packet in receiver.process(chunk)]


@pytest.mark.parametrize(("format", "snr_db"), [(STOCK, 7.5), (CODED, 7)], ids=["stock", "own"])
@settings(max_examples=4)
@given(sizes=st.lists(st.integers(1, 3000), min_size=1, max_size=4).map(lambda s: [*s, 997]))
def test_chunking_changes_nothing_even_where_packets_are_lost(format, snr_db, sizes):
    clean = shifted(traffic(format, payloads(30, (1, 300)), idle=37), 0.01)
    samples = noisy(clean + 0.2, snr_db)
    whole, pieces = Receiver(format), Receiver(format)
    expected, packets = whole.process(samples), in_chunks(pieces, samples, sizes)
    assert 5 < len(expected) < 30
    assert [(p.payload, p.start) for p in packets] == [(p.payload, p.start) for p in expected]
    assert [p.snr_db for p in packets] == pytest.approx([p.snr_db for p in expected], abs=1e-2)
    assert pieces.counters == whole.counters


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"sync_word2": ()},
        {"modem": "qam-256"},
        wide(1024, 64) | {"modem": "qpsk"},
        wide(8192) | {"modem": "qpsk", "code": "ldpc-1/5"},
    ],
)
def test_the_shortest_frame_comes_out_by_its_last_sample(arguments):
    format = FrameFormat(**arguments)
    samples = traffic(format, [b"x"])
    assert [p.payload for p in in_chunks(Receiver(format), samples, [1 + len(samples) // 300])] == [
        b"x"
    ]


def test_a_frame_that_lacks_its_last_samples_is_finished_from_its_prefix():
    packets, receiver = payloads(2), Receiver(CODED)
    samples = noisy(traffic(CODED, packets), 30)
    assert len(receiver.process(samples[:-12])) == 1
    assert [packet.payload for packet in receiver.finish_early()] == packets[1:]
    assert receiver.process(samples[-12:]) + receiver.flush() == []
    assert receiver.counters == Counters(found=2, delivered=2)


def test_a_frame_that_the_end_cuts_is_dropped():
    receiver = Receiver(STOCK)
    assert receiver.process(traffic(STOCK, payloads(1, 96))[:-200]) + receiver.flush() == []
    assert receiver.counters == Counters(found=1, dropped=1)


@pytest.mark.parametrize("format", [STOCK, CODED], ids=["stock", "own"])
@pytest.mark.parametrize("snr_db", [12, 30])
def test_each_packet_reports_its_figures(format, snr_db):
    samples = noisy(shifted(traffic(format, payloads(20, 200), idle=300), -0.031), snr_db)
    receiver = Receiver(format, sample_rate=1e4)
    receiver.set_time(7, 0.25)
    packets = receiver.process(samples * 50)
    starts = 300 + (300 + format.samples(200)) * np.arange(20)
    assert [packet.number for packet in packets] == list(range(20))
    assert [packet.start for packet in packets] == pytest.approx(starts, abs=1)
    assert {packet.length for packet in packets} == {format.samples(200)}
    assert [sum(packet.time) for packet in packets] == pytest.approx(7.25 + starts / 1e4, abs=2e-4)
    assert [packet.snr_db for packet in packets] == pytest.approx([snr_db] * 20, abs=0.8)
    assert [packet.carrier_offset for packet in packets] == pytest.approx([-0.031] * 20, abs=5e-5)
    # The power lies on 52 of 64 carriers, and stock's payload is stronger than the rest.
    cell_snr_db = snr_db + (1.8 if format.is_stock else 0.9)
    evm_db = 20 * np.log10(np.mean([packet.evm for packet in packets]))
    assert -cell_snr_db - 0.2 < evm_db < -cell_snr_db + 1.5


def test_packets_carry_what_a_learner_needs():
    format = FrameFormat(modem=Constellation(3 * qam(16).points), code="1/2")
    taps = np.array([1, 0.4j, 0.2])
    samples = noisy(np.convolve(traffic(format, payloads(5, 1000)), taps), 12)
    packets = Receiver(format, keep_symbols=True).process(samples)
    assert len(packets) == 5
    response = np.abs(np.fft.fftshift(np.fft.fft(taps, 64)))[format.layout.used] * (64 / 52) ** 0.5
    for packet in packets:
        errors = np.abs(packet.symbols - format.modem.modulate(packet.labels)) ** 2
        assert np.mean(errors / packet.noise) == pytest.approx(1, rel=0.4)
        assert np.mean(format.modem.decide(packet.symbols) != packet.labels) > 0.02
        misses = [
            np.mean((np.abs(estimate[format.layout.used]) - response) ** 2)
            for estimate in (packet.ls, packet.channel, packet.measured)
        ]
        assert misses[0] == pytest.approx(packet.n0 / 2, rel=0.5)
        assert max(misses[1:]) < misses[0] / 2


def test_the_demapper_can_be_replaced_by_one_of_the_same_shape():
    receiver, samples = Receiver(CODED), traffic(CODED, payloads(3))
    receiver.demapper = Constellation(np.roll(CODED.modem.points, 1, axis=0))
    assert receiver.process(samples) == []
    receiver.demapper = CODED.modem
    assert len(receiver.process(samples)) == 3
    with pytest.raises(InputError, match="M = 64"):
        receiver.demapper = qam(64)


@pytest.mark.parametrize("sample_rate", [None, 1e6])
def test_a_gap_costs_the_frame_that_it_breaks_and_no_other(sample_rate):
    packets = payloads(5, 1000)
    samples, length = noisy(traffic(STOCK, packets), 30), STOCK.samples(1000)
    cut, resumed = length + 500, 2 * length - 100
    receiver = Receiver(STOCK, sample_rate=sample_rate)
    receiver.set_time(100, 0.0)
    out = receiver.process(samples[:cut])
    receiver.set_time(100, resumed / 1e6)
    out += receiver.process(samples[resumed:])
    assert [packet.payload for packet in out] == packets[:1] + packets[2:]
    assert receiver.counters == Counters(found=5, delivered=4, dropped=1, gaps=1)
    if sample_rate:
        assert out[1].time == (100, pytest.approx(2 * length / 1e6))


def test_a_time_that_follows_on_is_no_gap():
    receiver, samples = Receiver(STOCK, sample_rate=1e3), traffic(STOCK, payloads(1, 96))
    receiver.set_time(1, 0.75)
    receiver.process(samples[:500])
    receiver.set_time(2, 0.25)
    assert len(receiver.process(samples[500:])) == 1
    assert receiver.counters.gaps == 0


def test_link_l_loses_under_a_tenth_at_8_db_and_nothing_wrong_comes_out():
    packets = payloads(300, 96)
    samples = shifted(traffic(STOCK, packets, idle=500), 0.002)
    assert len(received(STOCK, noisy(samples, 8))) > 270
    receiver = Receiver(STOCK)
    assert {packet.payload for packet in receiver.process(noisy(samples, 5))} <= set(packets)
    assert receiver.counters.found > 260, "frames are found well below where they can be read"


def test_detection_does_not_limit_bpsk_at_rate_one_half():
    format = FrameFormat(modem="bpsk", code="1/2")
    receiver = Receiver(format)
    receiver.process(noisy(shifted(traffic(format, payloads(200, 96), idle=300), 0.05), -1))
    assert receiver.counters.found >= 198
    assert 120 < receiver.counters.delivered < 195


def test_the_learned_estimator_beats_least_squares_under_fading():
    rows = traffic(CODED, payloads(150, 96), idle=100).reshape(150, -1)
    responses = Multipath(["TDL-A"], spread_ns=(100, 100)).responses(rows.shape[1], 150)
    faded = np.fft.ifft(np.fft.fft(np.roll(rows, -50, axis=1)) * np.fft.ifftshift(responses, 1))
    samples = noisy(faded.reshape(-1), 10)
    learned, plain = (len(received(CODED, samples, estimator=name)) for name in ("learned", "ls"))
    assert learned > plain + 5


def test_memory_stays_flat():
    receiver = Receiver(STOCK, sample_rate=1e6)
    samples = np.concatenate(Transmitter(STOCK).bursts(payloads(100, 8)))
    held = []
    tracemalloc.start()
    for turn in range(40):
        receiver.set_time(turn, 0.0)
        receiver.process(samples)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert dataclasses.astuple(receiver.counters) == (4000, 4000, 0, 0, 0, 39)
    assert held[-1] - held[19] < 2000 * 8, "under 8 bytes a packet"


@pytest.mark.parametrize("samples", [np.ones(9), np.ones((3, 3), complex), "text"])
def test_samples_must_be_a_complex_vector(samples):
    with pytest.raises(InputError, match="must be a complex vector"):
        Receiver(STOCK).process(samples)


@pytest.mark.parametrize("size", [100, 101, 102])
def test_feedback_helps_however_the_last_label_is_filled(size):
    format = FrameFormat(modem="qam-64")
    samples = noisy(traffic(format, payloads(150, size), idle=200), 21.5)
    assert len(received(format, samples)) >= len(received(format, samples, without="feedback"))
