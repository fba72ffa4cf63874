import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf
from gnuradio import gr, uhd

from neuralphy.blocks import ofdm_rx, ofdm_tx
from neuralphy.channels import IQImbalance
from neuralphy.errors import InputError
from neuralphy.ofdm import FrameFormat, Receiver, Transmitter
from neuralphy.radio import loop
from neuralphy.radio.stream import Tuning
from support import flowgraphs
from support.commands import neuralphy, python, start
from support.data import ROOT
from support.usrp import Radios, UsrpSink, UsrpSource, cabled, through_cable

TUNED = "--frequency", 2.45e9, "--rate", 5e6


@pytest.fixture
def transmit(monkeypatch):
    """Runs `neuralphy tx` into a simulated USRP. Gives the result and the USRP."""

    def transmit(*options):
        sinks = []

        def usrp_sink(arguments, stream, length_key):
            assert (arguments, stream.cpu_format) == ("type=b200", "fc32")
            sinks.append(UsrpSink(length_key))
            return sinks[0]

        monkeypatch.setattr(uhd, "usrp_sink", usrp_sink)
        return neuralphy("tx", "sent", "--to", "usrp:type=b200", *TUNED, *options), sinks[0]

    return transmit


@pytest.fixture
def receive(monkeypatch):
    def receive(samples, overflows, *options):
        monkeypatch.setattr(uhd, "usrp_source", lambda *arguments: UsrpSource(samples, overflows))
        return neuralphy("rx", "got", "--from", "usrp", *TUNED, "--timeout", 60, *options)

    return receive


def test_the_simulated_radios_have_their_faults():
    tone = np.full(200_000, 0.5, np.complex64)
    y = Radios(phase_step=0)(tone)
    assert np.array_equal(y * 2048, np.rint(y * 2048))
    assert len(Radios(clock_ppm=0)(tone)) - len(y) == pytest.approx(8, abs=1)
    spectrum = np.abs(np.fft.fft(y[2000:102_000])) / 100_000
    assert np.argsort(spectrum)[-3:].tolist() == [-2000 % 100_000, 0, 2000]
    assert Radios(gain=5)(tone).real.max() == 2047 / 2048


@pytest.mark.parametrize(
    "radios",
    [
        Radios(),
        Radios(gain=0.03, noise=3e-4),
        Radios(gain=2.5),
        Radios(clock_ppm=-40, carrier_offset=-0.07),
        Radios(phase_step=5e-3),
        Radios(imbalance=IQImbalance(0.5, 4), dc=0.2),
    ],
    ids=["usual", "weak", "clipped", "far off", "phase noise", "unbalanced"],
)
@pytest.mark.parametrize(
    ("modem", "code", "sizes"),
    [(None, None, [96, 1, 1500]), ("bpsk", "1/2", [500, 1]), ("qam-64", "2/3", [20_000, 7])],
)
def test_no_packet_is_lost_between_the_radios(radios, modem, code, sizes):
    frame, rng = FrameFormat(bps_payload=2, modem=modem, code=code), np.random.default_rng(1)
    payloads = [rng.bytes(size) for size in sizes] + [bytes(300)] * bool(modem)
    samples = radios(np.concatenate(Transmitter(frame, level=0.2).bursts(payloads)))
    assert [packet.payload for packet in Receiver(frame).process(samples)] == payloads


@pytest.mark.parametrize("length_key", ["", "packet_length"])
def test_the_blocks_keep_the_burst_rules_and_lose_only_the_frame_in_a_gap(length_key):
    payloads = [bytes([number]) * 400 for number in range(6)]
    tags = [flowgraphs.tag(400 * number, "packet_length", 400) for number in range(6)]
    data = flowgraphs.source(np.frombuffer(b"".join(payloads), np.uint8), tags)
    sending, sink = gr.top_block(), UsrpSink(length_key)
    sending.connect(data, ofdm_tx(modem="qam-16", code="3/4"), sink)
    flowgraphs.run(sending)
    assert (len(sink.bursts), sink.faults) == (6, [])

    period = len(sink.bursts[0]) + 300
    gap = 1000 + 2 * period + 700, 1000 + 2 * period + 1501
    receiving, receiver, packets = gr.top_block(), ofdm_rx(modem="qam-16"), []
    receiver.observers.append(packets.extend)
    receiving.connect(UsrpSource(Radios()(sink.air()), [gap]), receiver)
    flowgraphs.run(receiving)
    assert [packet.payload for packet in packets] == payloads[:2] + payloads[3:]
    assert (receiver.counters.gaps, receiver.counters.dropped) == (1, 1)
    assert sum(packets[-1].time) - sum(packets[0].time) == pytest.approx(5e-6 * period, abs=3e-6)


def test_the_simulated_sink_reports_broken_burst_rules():
    tags = [flowgraphs.tag(10, "length", 50), flowgraphs.tag(30, "length", 500)]
    flowgraph, sink = gr.top_block(), UsrpSink("length")
    flowgraph.connect(flowgraphs.source(np.ones(100, np.complex64), tags), sink)
    flowgraphs.run(flowgraph)
    assert sink.faults == ["tG", "tP", "U"]


def test_a_file_crosses_two_usrps_at_the_lowest_gain(sent, transmit, receive):
    result, usrp = transmit()
    assert (result.code, usrp.faults) == (0, [])
    assert (usrp.gain, usrp.frequency, usrp.rate) == (0, 2.45e9, 5e6)
    assert usrp.oscillator - usrp.frequency > 5e6 / 2
    assert receive(Radios()(usrp.air()), []).code == 0
    assert Path("got").read_bytes() == sent


def test_an_overflow_costs_its_frame_and_is_kept_in_the_recording(sent, transmit, receive):
    samples = Radios()(transmit()[1].air())
    live = receive(samples, [(35_000, 38_000)], "--record", "air")
    sigmf.sigmffile.fromfile("air").validate()
    gap = json.loads(Path("air.sigmf-meta").read_text())["captures"][1]
    assert (gap["core:sample_start"], gap["core:global_index"]) == (35_000, 38_000)
    for result in live, neuralphy("rx", "got", "--from", "air"):
        assert result.code == 1
        assert "1 dropped, 1 gaps" in result.err
        assert result.err.endswith("Missing bytes: 2016 to 3023")


def test_a_second_pass_makes_up_for_an_overflow(sent, transmit, receive):
    result, usrp = transmit("--repeat", 2, "--gain", 31.5, "--antenna", "TX/RX")
    assert (result.code, usrp.gain, usrp.antenna) == (0, 31.5, "TX/RX")
    assert receive(Radios()(usrp.air()), [(35_000, 70_000)]).code == 0
    assert Path("got").read_bytes() == sent


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--frequency", 2450], "frequency runs from 7e+07 to 6e+09 Hz"),
        (["--gain", 95], "gain runs from 0 to 89.75 dB"),
        (["--rate", 3e6], "nearest rate is 3030303.03"),
        (["--antenna", "TX"], "antennas are TX/RX; not TX"),
        (["--rate", 3e6], "master_clock_rate"),
        (["--rate", 1e8], "refused the rate 100000000: ValueError: the master clock"),
    ],
)
def test_a_setting_that_uhd_would_change_is_refused(sent, transmit, options, message):
    result, usrp = transmit(*options)
    assert message in result.err
    assert (result.code, usrp.bursts) == (1, [])


@pytest.mark.parametrize(
    ("clock", "link"), [(245.76e6, ["--rate", 1e6]), (250e6, ["--waveform", "wifi"])]
)
def test_the_host_resamples_once_a_clock_is_named(sent, monkeypatch, clock, link):
    sink = UsrpSink("packet_len")
    for kind in UsrpSink, UsrpSource:
        monkeypatch.setattr(kind, "clock", clock)
    monkeypatch.setattr(uhd, "usrp_sink", lambda *_: sink)
    radios = Radios(carrier_offset=0.002)
    monkeypatch.setattr(uhd, "usrp_source", lambda *_: UsrpSource(radios(sink.air())))
    link, named = [*link, "--frequency", 2.437e9], f"usrp:master_clock_rate={clock}"
    assert "master_clock_rate" in neuralphy("tx", "sent", "--to", "usrp", *link).err
    assert neuralphy("tx", "sent", "--to", named, *link).code == 0
    assert sink.faults == []
    assert 1 < sink.rate / (20e6 if "wifi" in link else 1e6) < 1.25
    assert neuralphy("rx", "got", "--from", named, *link, "--timeout", 60).code == 0
    assert Path("got").read_bytes() == sent


@pytest.mark.parametrize(
    ("clock", "bandwidth", "offset"), [(60e6, 56e6, 12e6), (40e6, 56e6, 0), (100e6, 30e6, 0)]
)
def test_wifi_is_beside_the_oscillator_where_there_is_room(
    sent, transmit, monkeypatch, clock, bandwidth, offset
):
    monkeypatch.setattr(UsrpSink, "clock", clock)
    monkeypatch.setattr(UsrpSink, "bandwidth", bandwidth)
    usrp = transmit("--waveform", "wifi", "--rate", 20e6)[1]
    assert (usrp.frequency, usrp.oscillator) == (2.45e9, 2.45e9 + offset)


def test_a_b210s_two_channels_are_tuned_and_combined(sent, transmit, monkeypatch):
    air = transmit()[1].air()
    samples = np.stack([Radios(gain=gain, phase_step=0)(air) for gain in (1e-5, 0.3)])
    samples[0] = np.roll(samples[0], 5000)  # The first antenna has nothing but noise.
    tuned = []

    def usrp_source(arguments, stream):
        source = UsrpSource(samples, channels=len(stream.channels))
        source.set_center_freq = lambda request, channel: tuned.append((float(request), channel))
        return source

    monkeypatch.setattr(uhd, "usrp_source", usrp_source)
    assert neuralphy("rx", "got", "--from", "usrp", *TUNED, "--antennas", 2).code == 0
    assert (Path("got").read_bytes(), tuned) == (sent, [(2.45e9, 0), (2.45e9, 1)])


def test_the_manuals_gain_closes_the_link_and_a_silent_one_is_explained(sent, transmit, receive):
    manual = (ROOT / "docs/on-the-air.md").read_text()
    gain = re.search(r"--to usrp.* --gain (\d+)", manual)[1]
    usrp = transmit("--gain", gain)[1]
    assert receive(through_cable(usrp), []).code == 0

    wrong_port = receive(through_cable(usrp, 60, "TX/RX"), [], "--wait", 0.5, "--force")
    for words in "no frame was found", "dBFS", "No signal", "listens on RX2", "--gain of 38 dB":
        assert words in wrong_port.err
    assert receive(through_cable(usrp, 40, "TX/RX"), [], "--antenna", "TX/RX", "--force").code == 0


def test_standard_output_has_the_data_and_no_log(sent, transmit):
    np.save("air", Radios()(transmit("--repeat", 2)[1].air()))
    program = """
        import numpy as np
        from gnuradio import uhd
        from support.usrp import UsrpSource
        uhd.usrp_source = lambda *_: UsrpSource(np.load("air.npy"), [(35_000, 38_000)])
    """
    with start("rx", "-", "--from", "usrp", "--freq", 9e8, "--timeout", 60, after=program) as rx:
        out, err = rx.communicate(timeout=60)
    assert (rx.returncode, out) == (0, sent)
    assert b"overflows occurred" in err


def test_a_radio_that_cannot_start_is_named(sent):
    program = """
        from gnuradio import uhd
        from neuralphy.radio.hardware import flowgraph
        from support.usrp import UsrpSink
        UsrpSink.fails_to_start, flowgraph.START_SECONDS = True, 0.5
        uhd.usrp_sink = lambda arguments, stream, key: UsrpSink(key)
    """
    with start("tx", "sent", "--to", "usrp", "--freq", 9e8, after=program) as tx:
        err = tx.communicate(timeout=60)[1].decode()
    assert tx.returncode == 1
    assert "did not start streaming" in err
    assert "the device does not answer" in err


@pytest.mark.parametrize("snr_db", [40, 3])
def test_a_loop_returns_what_was_sent_and_no_earlier_burst(monkeypatch, snr_db):
    sinks, tuning = cabled(monkeypatch, noise=0.1 * 10 ** (-snr_db / 20)), Tuning(9e8)
    rng = np.random.default_rng(0)
    with loop.radio_loop("usrp", "usrp", tuning, tuning) as link:
        for size in 50_000, 3000:
            x = 0.2 * np.exp(2j * np.pi * rng.random(size))
            y = link(x)
            assert y.shape == x.shape
            y = y * np.exp(-2j * np.pi * Radios.carrier_offset * np.arange(size))
            assert max(abs(np.vdot(x, np.roll(y, k))) for k in range(-3, 4)) > 0.01 * size
    assert max(np.abs(burst.view("f4")).max() for burst in sinks[0].bursts) <= 0.2001


def test_a_dead_loop_is_named(monkeypatch):
    cabled(monkeypatch, np.zeros_like)
    monkeypatch.setattr(loop, "PATIENCE", 0.3)
    with (
        pytest.raises(InputError, match="heard nothing"),
        loop.radio_loop("usrp", "usrp", Tuning(9e8), Tuning(9e8)) as link,
    ):
        link(np.full(1000, 0.1))


@pytest.mark.parametrize(
    "arguments", ["tx sent --to usrp:serial=absent", "rx got --from usrp:serial=absent"]
)
def test_a_missing_radio_is_named(sent, arguments):
    # UHD's search broadcasts, so it gets a network of its own. The serial rules out USB radios.
    isolated = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("UHD's search needs an empty network namespace")
    command = [*isolated, sys.executable, "-m", "neuralphy", *arguments.split(), "--freq", "9e8"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: no USRP could be opened")
    assert not Path("got").exists()


def test_the_usrp_examples_work_on_simulated_radios(tmp_path):
    examples = sorted((ROOT / "examples").rglob("usrp_*.grc"))
    assert python("-m", "neuralphy", "grcc", "-o", tmp_path, *examples, cwd=tmp_path).code == 0
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT / "tests"), *sys.path]),
        "QT_QPA_PLATFORM": "offscreen",
        "XDG_CONFIG_HOME": str(tmp_path),
    }
    script = Path(__file__).with_name("run_usrp_examples.py")
    result = python(script, *(example.stem for example in examples), cwd=tmp_path, env=environment)
    assert result.code == 0, result.err
    assert float(result.out.rpartition("GMI ")[2]) > 5.5
