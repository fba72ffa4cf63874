"""Every frame that is found gives a result, and the modem and code can change with each packet."""

import itertools

import numpy as np
import pytest

import neuralphy
from neuralphy import single_carrier
from neuralphy.coding import CODES
from neuralphy.errors import InputError
from neuralphy.link import STAGES, Counters, Receiver, Transmitter
from neuralphy.modem import Constellation, Modem, qam
from neuralphy.ofdm import FrameFormat
from support.packets import noisy, payloads, received, traffic

each_waveform = pytest.mark.parametrize(
    "waveform", [FrameFormat, single_carrier.FrameFormat], ids=["ofdm", "single carrier"]
)


def test_ofdm_names_the_links_own_classes():
    assert (neuralphy.ofdm.Transmitter, neuralphy.ofdm.Receiver) == (Transmitter, Receiver)


@each_waveform
def test_each_frame_says_where_it_was_and_how_it_ended(waveform):
    format = waveform(modem="qam-16", code="ldpc-1/2")
    good, spoilt, cut = (traffic(format, [packet], idle=300) for packet in payloads(3, 400))
    foreign = traffic(waveform(modem="qpsk", code="1/2"), [b"x"], idle=300)
    spoilt[len(spoilt) // 2 :] *= np.random.default_rng(0).choice([1, -1], -(-len(spoilt) // 2))
    parts = [good, spoilt, foreign, cut[:-800]]
    receiver = Receiver(format)
    assert len(receiver.process(noisy(np.concatenate(parts), 25))) == 1
    frames = receiver.frames
    assert receiver.flush() == []
    frames += receiver.frames

    assert [frame.status for frame in frames] == ["delivered", "failed", "foreign", "dropped"]
    for frame, cause in zip(frames, ["", "CRC", "qpsk", "ended"], strict=True):
        assert cause in frame.reason
    starts = 300 + np.cumsum([0, *map(len, parts[:-1])])
    assert [frame.start for frame in frames] == pytest.approx(starts, abs=4)
    assert receiver.counters == Counters(4, 1, 1, 1, 1)
    failed = frames[1]
    assert failed.llrs.shape == (len(failed.symbols), 4) == (len(failed.noise), 4)
    assert failed.channel.shape == (64,)
    assert frames[0].llrs is None, "packets are light unless symbols are kept"


@pytest.mark.parametrize("code", ["none", "2/3", "ldpc-1/5", "ldpc-3/4"])
def test_a_frames_cells_are_its_channel_times_what_was_sent(code):
    format = FrameFormat(modem="qam-16", code=code)
    samples = noisy(np.convolve(traffic(format, payloads(4, (50, 90))), [1, 0.5j]), 30)
    packets = Receiver(format, keep_symbols=True).process(samples)
    assert len(packets) == 4
    for packet in packets:
        sent = packet.known.copy()
        assert not sent.flat[packet.places].any()
        sent.flat[packet.places] = packet.mode.points[packet.labels, 0]
        assert len(sent) * 80 == packet.length
        errors = np.abs(packet.cells - packet.response * sent)[..., format.layout.used] ** 2
        assert errors.mean() == pytest.approx(packet.cell_n0, rel=0.5)
        assert np.array_equal((packet.llrs > 0) @ [8, 4, 2, 1], packet.labels)


@each_waveform
def test_the_modem_and_code_change_with_each_packet(waveform):
    modems = ["bpsk", "gs-64", "ae-7-4"]
    choices = list(itertools.product(modems, CODES))
    format, packets = waveform(modem="bpsk", code="1/2"), payloads(len(choices), (1, 60))
    together, singly = Transmitter(format), Transmitter(format)
    bursts = together.bursts(packets, [together.mode_for(*choice) for choice in choices])
    for burst, packet, (singly.modem, singly.code) in zip(bursts, packets, choices, strict=True):
        np.testing.assert_allclose(burst, singly.burst(packet), atol=1e-6)
    out = Receiver(format, modems=modems[1:]).process(noisy(5 * np.concatenate(bursts), 45))
    assert [packet.payload for packet in out] == packets
    assert [(packet.mode.modem.name, packet.mode.code_name) for packet in out] == choices


def test_the_stock_frame_has_one_mode():
    with pytest.raises(InputError, match="names no modem or code"):
        Transmitter(FrameFormat()).code = "1/2"


class Counting(Modem):
    """A user's own decoder."""

    kind, calls = "modem.counting", 0

    def _decide(self, y):
        self.calls += 1
        return Constellation(self.points).decide(y)

    def _llr(self, y, n0, out):
        self.calls += 1
        Constellation(self.points).llr(y, n0, out)

    def parts(self):
        return {}, {}

    @classmethod
    def from_parts(cls, tensors, config):
        return cls(qam(16).points)


@each_waveform
@pytest.mark.parametrize("code", ["none", "ldpc-1/2"])
def test_a_users_decoder_runs(waveform, code):
    modem, packets = Counting(qam(16).points), payloads(3)
    format = waveform(modem=modem, code=code)
    assert received(format, traffic(format, packets)) == packets
    assert modem.calls


def test_our_decoder_for_another_channel_gives_way_on_ofdm_and_the_receiver_says_so():
    receiver = Receiver(FrameFormat(modem="ae-64-amplifier"))
    assert type(receiver.demapper) is Constellation
    assert "decided by distance" in receiver.notices[0]
    assert Receiver(FrameFormat(modem="gs-64")).notices == []


@each_waveform
@pytest.mark.parametrize("without", [*STAGES, list(STAGES)], ids=[*STAGES, "all"])
def test_a_clean_frame_needs_no_stage(waveform, without):
    format, packets = waveform(modem="qpsk", code="ldpc-1/2"), payloads(2, 30)
    assert received(format, noisy(traffic(format, packets, 200), 30), without=without) == packets


def test_an_unknown_stage_is_refused_with_the_list():
    with pytest.raises(InputError, match="dc, tone"):
        Receiver(FrameFormat(), without="tones")


def test_headers_that_promise_long_frames_cost_bounded_work(monkeypatch):
    format = FrameFormat(modem="qpsk", code="1/2")
    head = traffic(format, payloads(1, 2000))[:560]
    receiver, read = Receiver(format), []
    payload = receiver.demodulator.payload

    def counting(history, frames, header):
        read.extend(frames.end - frames.start)
        return payload(history, frames, header)

    monkeypatch.setattr(receiver.demodulator, "payload", counting)
    samples = noisy(np.pad(np.tile(head, 300), (0, 30_000)), 30)
    assert receiver.process(samples) == []
    assert receiver.counters == Counters(found=300, failed=300)
    assert sum(read) < 3 * len(samples), "reading each would take 40 times the samples"


@each_waveform
def test_wherever_the_samples_end_no_frame_is_invented(waveform):
    format = waveform(modem="qam-16", code="ldpc-1/2")
    samples = noisy(traffic(format, payloads(6, 600), idle=100), 20)
    length = len(samples) // 6
    for end in range(length + 900, len(samples), 997):
        receiver = Receiver(format)
        receiver.process(samples[:end])
        receiver.flush()
        assert receiver.counters.found <= -(-end // length)
        assert receiver.counters.dropped <= 1


def test_setting_a_modem_reads_its_file_again(tmp_path):
    transmitter, path = Transmitter(FrameFormat(modem="qpsk")), tmp_path / "m.safetensors"
    for m in 16, 64:
        qam(m).save(path, force=True)
        transmitter.modem = path
        assert transmitter.modem.m == m
